#include "server/rpc/buffer_calls.h"

#include <algorithm>

#include "proto/payload.h"

namespace sortwire::server {

WriteBufferCall::WriteBufferCall(const BufferTable& buffers, grpc::ByteBuffer& response) : buffers_(buffers) {
  response = wire::serialize(v1::WriteBufferResponse());
  StartRead(&incoming_);
}

void WriteBufferCall::OnReadDone(bool has_message) {
  if (!has_message) return Finish(grpc::Status::OK);
  const std::exception_ptr error = error_of([&] {
    v1::WriteBufferRequest message;
    const wire::Payload data(incoming_, wire::kWriteBufferData, message);
    data.copy_to(buffers_.find(message.buffer_id(), message.offset(), data.size(), "data").bytes.data());
  });
  error ? Finish(final_status(error)) : StartRead(&incoming_);
}

ReadBufferCall::ReadBufferCall(const BufferTable& buffers, grpc::ByteBuffer request) {
  const std::exception_ptr error = error_of([&] {
    v1::ReadBufferRequest message;
    wire::parse(request, message);
    const v1::BufferRange& range = message.range();
    unsent_ = buffers.find(range.buffer_id(), range.offset(), range.length(), "range");
    write_next();
  });
  if (error) finish(error);
}

void ReadBufferCall::OnWriteDone(bool was_sent) {
  const std::exception_ptr error = error_of([&] {
    if (!was_sent) throw Cancelled("the client went away");
    write_next();
  });
  if (error) finish(error);
}

void ReadBufferCall::write_next() {
  if (unsent_.bytes.empty()) return finish(nullptr);
  const std::span data = unsent_.bytes.first(std::min(unsent_.bytes.size(), wire::kChunkBytes));
  unsent_.bytes = unsent_.bytes.subspan(data.size());
  outgoing_ = wire::serialize(v1::ReadBufferResponse(), wire::kReadBufferData, data, unsent_.buffer);
  StartWrite(&outgoing_);
}

void ReadBufferCall::finish(const std::exception_ptr& error) {
  // Before the client hears, so that closing the buffer next frees it at once.
  outgoing_.Clear();
  unsent_ = {};
  Finish(final_status(error));
}

}  // namespace sortwire::server
