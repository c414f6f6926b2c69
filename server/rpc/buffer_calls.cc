#include "server/rpc/buffer_calls.h"

#include <algorithm>

#include "proto/limits.h"
#include "proto/payload.h"

namespace sortwire::server {

void WriteBufferCall::read_next() {
  stream.Read(&incoming_, then([this](bool has_message) { on_read(has_message); }));
}

void WriteBufferCall::on_read(bool has_message) {
  const std::exception_ptr error = error_of([&] {
    if (!has_message)
      return stream.Finish(wire::serialize(v1::WriteBufferResponse()), grpc::Status::OK, last_step());
    v1::WriteBufferRequest message;
    const wire::Payload data(incoming_, wire::kWriteBufferData, message);
    data.copy_to(
        resources_.buffers.find(message.buffer_id(), message.offset(), data.size(), "data").bytes.data());
    read_next();
  });
  if (error) stream.FinishWithError(final_status(error), last_step());
}

void ReadBufferCall::start() {
  const std::exception_ptr error = error_of([&] {
    v1::ReadBufferRequest message;
    wire::parse(request, message);
    const v1::BufferRange& range = message.range();
    unsent_ = resources_.buffers.find(range.buffer_id(), range.offset(), range.length(), "range");
  });
  error ? finish(error) : write_next(true);
}

void ReadBufferCall::write_next(bool is_connected) {
  if (unsent_.bytes.empty()) return finish(nullptr);
  const std::exception_ptr error = error_of([&] {
    if (!is_connected) throw Cancelled("the client went away");
    resources_.last_read = std::chrono::steady_clock::now();
    const std::span data = unsent_.bytes.first(std::min(unsent_.bytes.size(), wire::kChunkBytes));
    unsent_.bytes = unsent_.bytes.subspan(data.size());
    stream.Write(wire::serialize(v1::ReadBufferResponse(), wire::kReadBufferData, data, unsent_.buffer),
                 then([this](bool was_sent) { write_next(was_sent); }));
  });
  if (error) finish(error);
}

void ReadBufferCall::finish(const std::exception_ptr& error) {
  unsent_ = {};  // Before the client hears, so that closing the buffer next frees it at once.
  stream.Finish(final_status(error), last_step());
}

}  // namespace sortwire::server
