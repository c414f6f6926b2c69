#include "server/rpc/lease_call.h"

#include <google/protobuf/util/time_util.h>

#include <thread>

namespace sortwire::server {

void LeaseCall::start() {
  stream.Read(&incoming_, then([this](bool /*has_message*/) {
    if (const std::exception_ptr error = error_of([&] { open(); })) finish(error);
  }));
}

void LeaseCall::open() {
  if (!incoming_.has_open()) throw InvalidArgument("the call's first message is not open");
  const v1::BufferSpec& spec = incoming_.open();
  const uint64_t size = spec.size_bytes();
  if (size == 0) throw InvalidArgument("open.size_bytes is 0; expected 1 or more");
  if (!v1::BufferKind_IsValid(spec.kind()))
    throw InvalidArgument("open.kind is ", spec.kind(),
                          "; expected BUFFER_KIND_REMOTE or BUFFER_KIND_SHARED");
  const BufferKind kind = spec.kind() == v1::BUFFER_KIND_SHARED ? BufferKind::kShared : BufferKind::kRemote;
  if (kind == BufferKind::kShared && resources_.shared_socket.empty())
    throw InvalidArgument("open.kind is BUFFER_KIND_SHARED, but this server has no --shared-socket");

  // The server's shutdown waits for the call, and so for the thread.
  std::thread([=, this, self = shared_from_this(),
               reservation = resources_.admission.reserve_buffer(size)]() mutable {
    // The buffer is gone before the client hears, so that its next call finds the memory free.
    finish(error_of([&] { hold(kind, size, std::move(reservation)); }));
  }).detach();
}

void LeaseCall::hold(BufferKind kind, uint64_t size, Admission::Reservation reservation) {
  const BufferTable::Entry entry(
      resources_.buffers, std::make_shared<Buffer>(kind, size, std::move(reservation), resources_.pool));
  v1::OpenBufferResponse message;
  v1::BufferLease& lease = *message.mutable_lease();
  lease.set_buffer_id(entry.buffer().id());
  lease.set_ticket(entry.ticket());
  *lease.mutable_heartbeat_interval() =
      google::protobuf::util::TimeUtil::MillisecondsToDuration(resources_.lease_timeout.count() / 4);
  while (exchange(message, entry.buffer())) message.mutable_heartbeat();
}

// Sends the message, and waits for a heartbeat. Returns false when the client has closed its side.
bool LeaseCall::exchange(const v1::OpenBufferResponse& message, Buffer& buffer) {
  std::unique_lock lock(mutex_);
  write(message);
  has_message_.reset();
  stream.Read(&incoming_, then([this](bool has_message) {
    const std::lock_guard hearing(mutex_);
    has_message_ = has_message;
    heard_.notify_one();
  }));
  const std::stop_token exiting = resources_.exiting.get_token();
  heard_.wait_for(lock, exiting, resources_.lease_timeout, [&] { return has_message_.has_value(); });
  if (exiting.stop_requested()) {
    buffer.leave_pages_to_client();
    throw Unavailable("the server is shutting down");
  }
  if (!has_message_)
    throw DeadlineExceeded("no heartbeat came for ", resources_.lease_timeout.count(),
                           " ms, so the buffer is closed");
  if (*has_message_ && !incoming_.has_heartbeat())
    throw InvalidArgument("a message after open is not a heartbeat; a call holds one buffer");
  return *has_message_;
}

// Needs the lock. Heartbeats that come while a write is under way share one answer.
void LeaseCall::write(const v1::OpenBufferResponse& message) {
  owes_heartbeat_ = std::exchange(is_writing_, true);
  if (owes_heartbeat_) return;
  stream.Write(message, then([this](bool /*was_sent*/) {
                 const std::lock_guard lock(mutex_);
                 is_writing_ = false;
                 v1::OpenBufferResponse answer;
                 answer.mutable_heartbeat();
                 if (owes_heartbeat_) write(answer);
               }));
}

void LeaseCall::finish(const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  owes_heartbeat_ = false;
  stream.Finish(final_status(error), last_step());
}

}  // namespace sortwire::server
