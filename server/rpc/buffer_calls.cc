#include "server/rpc/buffer_calls.h"

#include <algorithm>

#include "wire/limits.h"

namespace sortwire::server {

BufferRange write_buffer(const BufferTable& buffers, const v1::WriteBufferRequest& message,
                         const wire::Payload& data) {
  BufferRange range = buffers.find(message.buffer_id(), message.offset(), data.size(), "data");
  range.buffer->write(range.bytes, [&] { data.copy_to(range.bytes.data()); });
  return range;
}

void WriteBufferCall::start() {
  call_->read(then([this](grpc::ByteBuffer* received) {
    const std::exception_ptr error = received == nullptr ? nullptr : error_of([&] { accept(*received); });
    if (received != nullptr && !error) return;
    reservation_.reset();
    error ? call_->finish(error) : call_->reply(wire::serialize(v1::WriteBufferResponse()));
  }));
}

void WriteBufferCall::accept(const grpc::ByteBuffer& received) {
  v1::WriteBufferRequest message;
  const wire::Payload data(received, message);
  const BufferRange range = write_buffer(resources_.buffers, message, data);
  if (reservation_) return start();
  // It is a small job, for which there is room however full the buffers are.
  const uint64_t bytes = std::min(
      {wire::kMaxMessageBytes, range.buffer->bytes().size() / 2, resources_.admission.limits().memory / 16});
  reserve({bytes}, [this](std::shared_ptr<Admission::Reservation> reservation) {
    reservation_ = std::move(reservation);
    start();
  });
}

void ReadBufferCall::start() {
  read_request<v1::ReadBufferRequest>([this](const v1::ReadBufferRequest& request, auto& /*payload*/) {
    const v1::BufferRange& range = request.range();
    unsent_ = resources_.buffers.find(range.buffer_id(), range.offset(), range.length(), "range");
    write_next();
  });
}

void ReadBufferCall::write_next() {
  if (unsent_.bytes.empty()) return finish(nullptr);
  unsent_.buffer->note_use();
  const std::span data = unsent_.bytes.first(std::min(unsent_.bytes.size(), wire::kChunkBytes));
  unsent_.bytes = unsent_.bytes.subspan(data.size());
  const wire::Lender lender = call_->may_borrow() ? unsent_.buffer : nullptr;
  call_->write(wire::serialize(v1::ReadBufferResponse(), wire::kReadBufferData, data, lender),
               then([this](bool was_sent) {
                 const std::exception_ptr error = error_of([&] {
                   if (!was_sent) throw Cancelled("the client went away");
                   write_next();
                 });
                 if (error) finish(error);
               }));
}

void ReadBufferCall::finish(const std::exception_ptr& error) {
  unsent_ = {};  // This comes before the client hears, so that closing the buffer next frees it at once.
  call_->finish(error);
}

}  // namespace sortwire::server
