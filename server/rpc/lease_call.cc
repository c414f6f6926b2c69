#include "server/rpc/lease_call.h"

#include <google/protobuf/util/time_util.h>

#include <thread>

namespace sortwire::server {
namespace {

bool is_heartbeat(grpc::ByteBuffer& received) {
  v1::OpenBufferRequest message;
  return !error_of([&] { wire::parse(received, message); }) && message.has_heartbeat();
}

}  // namespace

void LeaseCall::start() {
  read_request<v1::OpenBufferRequest>([this](const v1::OpenBufferRequest& request) { open(request); });
}

void LeaseCall::open(const v1::OpenBufferRequest& request) {
  if (!request.has_open()) throw InvalidArgument("the call's first message is not open");
  const v1::BufferSpec& spec = request.open();
  const uint64_t size = spec.size_bytes();
  if (size == 0) throw InvalidArgument("open.size_bytes is 0; expected 1 or more");
  if (!v1::BufferKind_IsValid(spec.kind()))
    throw InvalidArgument("open.kind is ", spec.kind(),
                          "; expected BUFFER_KIND_REMOTE or BUFFER_KIND_SHARED");
  const BufferKind kind = spec.kind() == v1::BUFFER_KIND_SHARED ? BufferKind::kShared : BufferKind::kRemote;
  if (kind == BufferKind::kShared && resources_.settings.shared_socket.empty())
    throw InvalidArgument("open.kind is BUFFER_KIND_SHARED, but this server has no --shared-socket");

  // The server's shutdown waits for the call, and so for the thread. A lease has its own limit on silence.
  std::thread([=, this, self = shared_from_this(), work = call_->at_work(),
               reservation = resources_.admission.reserve_buffer(size)]() mutable {
    // The buffer is gone before the client hears, so that its next call finds the memory free.
    call_->finish(error_of([&] { hold(kind, size, std::move(reservation)); }));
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
      google::protobuf::util::TimeUtil::MillisecondsToDuration(resources_.settings.lease_timeout.count() / 4);
  while (exchange(message, entry.buffer())) message.mutable_heartbeat();
}

// Sends the message, and waits for a heartbeat. Returns false when the client has closed its side.
bool LeaseCall::exchange(const v1::OpenBufferResponse& message, Buffer& buffer) {
  std::unique_lock lock(mutex_);
  write(message);
  heard_ = Heard::kNothing;
  call_->read(then([this](grpc::ByteBuffer* received) {
    const std::lock_guard hearing(mutex_);
    heard_ = Heard::kEnd;
    if (received != nullptr) heard_ = is_heartbeat(*received) ? Heard::kHeartbeat : Heard::kSomethingElse;
    has_heard_.notify_one();
  }));
  const std::stop_token exiting = resources_.exiting.get_token();
  const std::chrono::milliseconds timeout = resources_.settings.lease_timeout;
  has_heard_.wait_for(lock, exiting, timeout, [&] { return heard_ != Heard::kNothing; });
  if (exiting.stop_requested()) {
    buffer.leave_pages_to_client();
    throw Unavailable("the server is shutting down");
  }
  if (heard_ == Heard::kNothing)
    throw DeadlineExceeded("no heartbeat came for ", timeout.count(), " ms, so the buffer is closed");
  if (heard_ == Heard::kSomethingElse)
    throw InvalidArgument("a message after open is not a heartbeat; a call holds one buffer");
  return heard_ == Heard::kHeartbeat;
}

// Needs the lock. Heartbeats that come while a write is under way share one answer.
void LeaseCall::write(const v1::OpenBufferResponse& message) {
  owes_heartbeat_ = std::exchange(is_writing_, true);
  if (owes_heartbeat_) return;
  call_->write(wire::serialize(message), then([this](bool /*was_sent*/) {
                 const std::lock_guard lock(mutex_);
                 is_writing_ = false;
                 v1::OpenBufferResponse answer;
                 answer.mutable_heartbeat();
                 if (owes_heartbeat_) write(answer);
               }));
}

}  // namespace sortwire::server
