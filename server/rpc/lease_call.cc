#include "server/rpc/lease_call.h"

#include <google/protobuf/util/time_util.h>

#include <thread>

#include "server/rpc/buffer_calls.h"
#include "wire/status.h"

namespace sortwire::server {
namespace {

v1::OpenBufferResponse answer_or_refusal(const std::function<v1::OpenBufferResponse()>& step) {
  v1::OpenBufferResponse response;
  if (const std::exception_ptr error = error_of([&] { response = step(); })) {
    const grpc::Status status = wire::Ending::of(error).status;
    response.mutable_refusal()->set_code(status.error_code());
    response.mutable_refusal()->set_message(status.error_message());
  }
  return response;
}

}  // namespace

void LeaseCall::start() {
  call_->expect_heartbeats();
  read_next();
}

void LeaseCall::read_next() {
  call_->read(then([this](grpc::ByteBuffer* received) {
    const std::exception_ptr error = error_of([&] {
      if (received == nullptr && !has_begun_) throw InvalidArgument("the call ended before its request");
      if (received == nullptr) return end(nullptr);
      accept(*received);
    });
    if (error) end(error);
  }));
}

void LeaseCall::accept(const grpc::ByteBuffer& received) {
  v1::OpenBufferRequest request;
  const wire::Payload data(received, request);
  const bool is_first = !std::exchange(has_begun_, true);
  if (request.has_add())
    return on_own_thread([this, request] { answer(answer_or_refusal([&] { return open(request.add()); })); });
  if (is_first) {
    if (!request.has_open()) throw InvalidArgument("the call's first message is not open or add");
    return on_own_thread([this, request] { answer(open(request.open())); });
  }
  if (request.has_remove()) return on_own_thread([this, request] { answer(remove(request.remove())); });
  if (request.has_write() || request.has_seal())
    return answer(answer_or_refusal([&] { return change(request, data); }));
  if (!request.has_heartbeat())
    throw InvalidArgument(
        "a message after the first is not a heartbeat, an add, a write, a seal or a remove");
  v1::OpenBufferResponse response;
  response.mutable_heartbeat();
  answer(response);
  read_next();
}

// The server's shutdown waits for the call, and so for the thread.
void LeaseCall::on_own_thread(std::function<void()> step) {
  std::thread([this, self = shared_from_this(), step = std::move(step)] {
    if (const std::exception_ptr error = error_of(step)) end(error);
  }).detach();
}

// The buffers are gone before the client hears, so that its next call finds the memory free.
void LeaseCall::end(const std::exception_ptr& error) {
  const auto release = [this, error] {
    entries_.clear();
    call_->finish(error);
  };
  if (entries_.empty() || error_of([&] { on_own_thread(release); })) release();
}

v1::OpenBufferResponse LeaseCall::open(const v1::BufferSpec& spec) {
  const uint64_t size = spec.size_bytes();
  if (size == 0) throw InvalidArgument("open.size_bytes is 0; expected 1 or more");
  if (!v1::BufferKind_IsValid(spec.kind()))
    throw InvalidArgument("open.kind is ", spec.kind(),
                          "; expected BUFFER_KIND_REMOTE or BUFFER_KIND_SHARED");
  const BufferKind kind = spec.kind() == v1::BUFFER_KIND_SHARED ? BufferKind::kShared : BufferKind::kRemote;
  if (kind == BufferKind::kShared && resources_.settings.shared_socket.empty())
    throw InvalidArgument("open.kind is BUFFER_KIND_SHARED, but this server has no --shared-socket");
  if (const size_t length = spec.name().size(); length != 0 && (length < 32 || length > 128))
    throw InvalidArgument("open.name has ", length, " bytes; expected a random secret of 32 to 128");
  resources_.buffers.check_name_is_free(spec.name());
  if (resources_.state.is(ServerState::Flag::kLeaving)) throw Unavailable("the server is shutting down");

  const auto entry = std::make_shared<BufferTable::Entry>(resources_.buffers, call_->client());
  const auto buffer =
      std::make_shared<Buffer>(kind, size, resources_.admission.reserve_buffer(size, entry), resources_.pool);
  v1::OpenBufferResponse response;
  v1::BufferLease& lease = *response.mutable_lease();
  lease.set_buffer_id(buffer->id());
  lease.set_name(spec.name());
  lease.set_ticket(entry->open(buffer, spec.name()));
  entries_.emplace(buffer->id(), entry);
  *lease.mutable_heartbeat_interval() =
      google::protobuf::util::TimeUtil::MillisecondsToDuration(resources_.settings.lease_timeout.count() / 4);
  return response;
}

v1::OpenBufferResponse LeaseCall::change(const v1::OpenBufferRequest& request, const wire::Payload& data) {
  const auto entry = entries_.find(request.has_seal() ? request.seal() : request.write().buffer_id());
  if (entry == entries_.end()) throw NotFound("the message names no buffer that this call holds");
  if (request.has_seal()) entry->second->seal();
  if (request.has_write()) write_buffer(resources_.buffers, request.write(), data);
  v1::OpenBufferResponse response;
  response.mutable_changed();
  return response;
}

v1::OpenBufferResponse LeaseCall::remove(const std::string& id) {
  if (entries_.erase(id) == 0) throw NotFound("remove names no buffer that this call holds");
  v1::OpenBufferResponse response;
  response.mutable_removed();
  return response;
}

// Heartbeats that come while a write is under way share one answer, so a client need not read those. After
// any other answer, the next request is read only once it has left.
void LeaseCall::answer(const v1::OpenBufferResponse& response) {
  const std::lock_guard lock(mutex_);
  if (response.has_heartbeat() && answers_.size() > 1) return;
  answers_.push_back(response);
  if (answers_.size() == 1) write_first();
}

// It needs the lock.
void LeaseCall::write_first() {
  call_->write(wire::serialize(answers_.front()), then([this](bool /*was_sent*/) {
                 const std::lock_guard lock(mutex_);
                 if (!answers_.front().has_heartbeat()) read_next();
                 answers_.pop_front();
                 if (!answers_.empty()) write_first();
               }));
}

}  // namespace sortwire::server
