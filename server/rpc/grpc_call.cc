#include "server/rpc/grpc_call.h"

#include <grpc/grpc_security.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "server/rpc/call_log.h"
#include "wire/limits.h"
#include "wire/status.h"

namespace sortwire::server {
namespace {

// All the peers of a Unix socket have one name, but each connection has an authentication context of its own.
uintptr_t connection_of(grpc::ServerContext& context) {
  grpc_auth_context* const identity = grpc_call_auth_context(context.c_call());
  const auto id = reinterpret_cast<uintptr_t>(identity);
  grpc_auth_context_release(identity);
  return id;
}

}  // namespace

GrpcCall::GrpcCall(EventLoop& loop, Resources& resources)
    : loop_(loop), resources_(resources), demand_(loop), patience_(resources.settings.idle_timeout) {}

void GrpcCall::accept(grpc::AsyncGenericService& service, EventLoop& loop, Resources& resources,
                      const OnArrival& on_arrival) {
  const auto call = std::make_shared<GrpcCall>(loop, resources);
  // The end may be reported while the arrival is still being handled, so whichever is later does its work.
  const std::shared_ptr<void> ending(call.get(), [call](void*) {
    if (!call->request_id_.empty()) call->on_end();
  });
  auto* on_end = new EventLoop::Step([ending](bool /*is_ok*/) {});
  auto* arrival = new EventLoop::Step([call, ending, on_end, &service, &on_arrival](bool has_arrived) {
    // A call that never starts never ends.
    if (!has_arrived) return delete on_end;
    call->arrival_ = Clock::now();
    call->request_id_ = request_id_of(call->context_);
    call->context_.AddTrailingMetadata(wire::kRequestIdKey, call->request_id_);
    call->resources_.metrics.call_began();
    on_arrival(call);
    accept(service, call->loop_, call->resources_, on_arrival);
  });
  call->context_.AsyncNotifyWhenDone(on_end);
  service.RequestCall(&call->context_, &call->stream_, loop.queue(), loop.queue(), arrival);
}

template <typename Function>
void* GrpcCall::then(const Function& function) {
  return new EventLoop::Step([self = shared_from_this(), function](bool is_ok) { function(is_ok); });
}

void GrpcCall::post(std::function<void()> function) {
  loop_.post([self = shared_from_this(), function = std::move(function)] { function(); });
}

void GrpcCall::enter(CallTable& table, std::string client, Load load) {
  record_.client = std::move(client);
  const CallTable::Owners owners = {std::hash<std::string>()(record_.client), connection_of(context_)};
  table.make_room(owners);
  const std::lock_guard lock(mutex_);
  entry_.emplace(table, weak_from_this(), owners, load != Load::kNone);
  demand_.set(load_ = load);
}

void GrpcCall::set_waiting(bool is_waiting) {
  const std::lock_guard lock(mutex_);
  if (status_ || !entry_) return;
  entry_->set_state(is_waiting ? CallTable::State::kArriving : CallTable::State::kServed);
  demand_.set(is_waiting ? Load::kNone : load_);
}

std::chrono::milliseconds GrpcCall::longest_wait() const {
  const std::string_view text = header_of(context_, wire::kLongestWaitKey);
  uint32_t milliseconds = UINT32_MAX;
  std::from_chars(text.data(), text.data() + text.size(), milliseconds);
  return std::chrono::milliseconds(milliseconds);
}

void GrpcCall::evict() {
  abort(std::make_exception_ptr(Unavailable(
      "the server is short of memory, and ended this call because it was slow, or its client held more than "
      "its share; retry shortly")));
}

void GrpcCall::read(OnRead on_read) {
  const std::lock_guard lock(mutex_);
  if (status_) return post([on_read = std::move(on_read)] { on_read(nullptr); });
  on_read_ = std::move(on_read);
  stream_.Read(&incoming_, then([this](bool has_message) { end_read(has_message); }));
}

void GrpcCall::end_read(bool has_message) {
  grpc::ByteBuffer message;
  message.Swap(&incoming_);
  if (has_message && message.Length() > wire::kMaxMessageBytes) {
    cut_off(std::make_exception_ptr(TooLarge("a message has ", message.Length(), " bytes, and the limit is ",
                                             wire::kMaxMessageBytes,
                                             "; send a larger job through StreamSort, in chunks of 1 MiB")));
    has_message = false;
  }
  std::unique_lock lock(mutex_);
  const OnRead waiting = std::exchange(on_read_, nullptr);
  if (has_message) {
    earn_patience(message.Length());
    record_.received_bytes += message.Length();
  }
  if (entry_ && !status_) entry_->set_state(CallTable::State::kServed);
  lock.unlock();
  if (waiting) waiting(has_message ? &message : nullptr);
}

void GrpcCall::write(const grpc::ByteBuffer& message, OnWritten on_written) {
  const std::lock_guard lock(mutex_);
  if (status_) return post([on_written = std::move(on_written)] { on_written(false); });
  on_written_ = std::move(on_written);
  is_writing_ = true;
  record_.sent_bytes += message.Length();
  stream_.Write(message, then([this, bytes = message.Length()](bool was_sent) {
                  std::unique_lock writing(mutex_);
                  const OnWritten waiting = std::exchange(on_written_, nullptr);
                  is_writing_ = false;
                  earn_patience(bytes);
                  if (status_) send_status();
                  writing.unlock();
                  if (waiting) waiting(was_sent);
                }));
}

void GrpcCall::finish(const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (status_) return;
  set_status(wire::Ending::of(error));
  if (!is_writing_) send_status();
}

void GrpcCall::reply(const grpc::ByteBuffer& only_message) {
  const std::lock_guard lock(mutex_);
  if (status_) return;
  set_status({});
  record_.sent_bytes += only_message.Length();
  // The budget no longer covers it, and the client may be slow to take it.
  if (entry_ && only_message.Length() > 64 * kKiB) entry_->set_state(CallTable::State::kReplying);
  if (!must_linger())
    return stream_.WriteAndFinish(only_message, {}, grpc::Status::OK, then([](bool /*is_ok*/) {}));
  stream_.Write(only_message, then([this](bool /*was_sent*/) {
                  const std::lock_guard written(mutex_);
                  send_status();
                }));
}

void GrpcCall::set_status(const wire::Ending& ending) {
  status_ = ending.status;
  for (const auto& [key, value] : ending.trailers(context_)) context_.AddTrailingMetadata(key, value);
  patience_ = resources_.settings.idle_timeout;
  // This comes before the client hears, so that its next call finds room.
  if (entry_) entry_->set_state(CallTable::State::kOver);
}

// After a GOAWAY, gRPC closes the socket as soon as its last call has a status. A client that is still
// acknowledging the result would then find it closed, and fail the call.
bool GrpcCall::must_linger() const {
  return resources_.state.is(ServerState::Flag::kLeaving) && status_ && status_->ok();
}

void GrpcCall::send_status() {
  const auto send = [this, self = shared_from_this(), status = status_.value_or(grpc::Status::CANCELLED)] {
    stream_.Finish(status, then([](bool /*is_ok*/) {}));
  };
  constexpr std::chrono::milliseconds kTimeToAcknowledge{250};
  must_linger() ? loop_.post(send, kTimeToAcknowledge) : send();
}

void GrpcCall::cut_off(const std::exception_ptr& error) {
  std::unique_lock lock(mutex_);
  if (status_) return;
  wire::Ending ending = wire::Ending::of(error);
  ending.was_cut_off = is_cut_off_ = true;
  set_status(ending);
  if (!is_writing_) send_status();
  fail_operations(std::move(lock));
}

void GrpcCall::abort(const std::exception_ptr& error) {
  std::unique_lock lock(mutex_);
  // No status would get past a write that is stuck.
  const bool is_stuck = status_ || is_writing_;
  if (entry_) entry_->set_state(CallTable::State::kOver);
  lock.unlock();
  cut_off(error);
  if (is_stuck) context_.TryCancel();
}

// gRPC does not end a write to a full socket, even when its call has ended.
void GrpcCall::fail_operations(std::unique_lock<std::mutex> lock) {
  const OnRead on_read = std::exchange(on_read_, nullptr);
  const OnWritten on_written = std::exchange(on_written_, nullptr);
  lock.unlock();
  stop_.request_stop();
  if (on_read) on_read(nullptr);
  if (on_written) on_written(false);
}

void GrpcCall::on_end() {
  std::unique_lock lock(mutex_);
  if (!status_ || (context_.IsCancelled() && !is_cut_off_)) {
    // The client's clock runs a little ahead of the deadline that it sent.
    const bool is_late =
        std::chrono::system_clock::now() + std::chrono::milliseconds(20) >= context_.deadline();
    status_.emplace(is_late ? grpc::DEADLINE_EXCEEDED : grpc::CANCELLED, "");
  }
  const grpc::Status status = *status_;
  entry_.reset();
  demand_.set(Load::kNone);
  record_.time = Clock::now() - arrival_;
  const CallRecord record = record_;
  fail_operations(std::move(lock));
  resources_.metrics.call_ended(record, wire::name_of(status.error_code()));
  log_call(context_, request_id_, record, status);
}

void GrpcCall::earn_patience(uint64_t bytes) {
  if (expects_heartbeats_) return void(patience_ = resources_.settings.lease_timeout);
  using Seconds = std::chrono::duration<double>;
  const double mebibytes = static_cast<double>(bytes) / kMiB;
  const Seconds most = resources_.settings.idle_timeout;
  patience_ = std::min(most, patience_ + most * mebibytes);
  lag_ = std::max(Seconds(0), lag_.load() - Seconds(mebibytes));
}

void GrpcCall::expect_heartbeats() {
  const std::lock_guard lock(mutex_);
  expects_heartbeats_ = true;
  earn_patience(0);
}

void GrpcCall::watch(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  const bool awaits_client = status_ || ((on_read_ || on_written_) && work_.use_count() == 1);
  if (awaits_client) {
    patience_ -= time;
    lag_ = lag_.load() + time;
  }
  if (patience_.count() >= 0) return;
  const Settings& settings = resources_.settings;
  const std::string reason =
      expects_heartbeats_
          ? concat("no heartbeat came for ", settings.lease_timeout.count(), " ms, so the buffers are closed")
          : concat("the client was too slow: this server waits ", settings.idle_timeout.count(),
                   " ms for a message, or for 1 MiB of small ones; see its --idle-timeout");
  lock.unlock();
  abort(std::make_exception_ptr(DeadlineExceeded(reason)));
}

void GrpcCall::set_load(Load load) {
  const std::lock_guard lock(mutex_);
  if (!status_) demand_.set(load_ = load);
}

// The kernel closes a TCP connection that takes no data for the keepalive's timeout. A Unix socket stays.
bool GrpcCall::may_borrow() const { return !context_.peer().starts_with("unix"); }

}  // namespace sortwire::server
