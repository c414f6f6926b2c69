#include "client/cpp/lease.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "kernels/core/error.h"
#include "proto/status.h"

namespace sortwire::client {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kLongestIdle = 5s;
constexpr std::chrono::milliseconds kTimeToClose = 2s;

}  // namespace

Lease::Lease(const Connection& connection, const v1::BufferSpec& spec, const Scope& scope)
    : connection_(connection) {
  std::future<v1::BufferLease> terms = opened_.get_future();
  holder_ = std::async(std::launch::async, [this, spec] { hold(spec); });
  // The call outlasts the scope, which so bounds only the wait for it.
  const std::stop_callback on_stop(scope.stop, [this] { context_.TryCancel(); });
  if (terms.wait_until(scope.deadline) == std::future_status::timeout) {
    context_.TryCancel();
    throw DeadlineExceeded("the deadline passed while the server was opening a buffer");
  }
  terms_ = terms.get();
}

Lease::~Lease() {
  {
    const std::lock_guard lock(mutex_);
    is_open_ = false;
  }
  closing_.notify_one();
  if (holder_.wait_for(kTimeToClose) == std::future_status::timeout) context_.TryCancel();
}

void Lease::hold(const v1::BufferSpec& spec) {
  connection_.authorize(context_);
  const auto stream = connection_.stub().OpenBuffer(&context_);
  v1::OpenBufferRequest request;
  v1::OpenBufferResponse response;
  *request.mutable_open() = spec;
  const bool has_opened = stream->Write(request) && stream->Read(&response);
  if (has_opened) {
    const std::chrono::milliseconds interval(
        google::protobuf::util::TimeUtil::DurationToMilliseconds(response.lease().heartbeat_interval()));
    opened_.set_value(response.lease());
    request.mutable_heartbeat();
    while (await_next_heartbeat(std::min(interval, kLongestIdle / 2)) && stream->Write(request) &&
           stream->Read(&response)) {
    }
  }
  {
    const std::lock_guard lock(mutex_);
    is_open_ = false;
  }
  stream->WritesDone();
  const grpc::Status status = stream->Finish();
  if (has_opened) return;
  try {
    wire::throw_unless_ok(status, context_);
    throw Error("the server ended the call without opening a buffer");
  } catch (...) {
    opened_.set_exception(std::current_exception());
  }
}

// Returns whether the lease is still wanted.
bool Lease::await_next_heartbeat(std::chrono::milliseconds interval) {
  std::unique_lock lock(mutex_);
  closing_.wait_for(lock, interval, [&] { return !is_open_; });
  if (idle_since_ && Clock::now() - *idle_since_ >= kLongestIdle) is_open_ = false;
  return is_open_;
}

bool Lease::is_open() const {
  const std::lock_guard lock(mutex_);
  return is_open_;
}

void Lease::begin_idling() {
  const std::lock_guard lock(mutex_);
  idle_since_ = Clock::now();
}

bool Lease::end_idling() {
  const std::lock_guard lock(mutex_);
  idle_since_.reset();
  return is_open_;
}

}  // namespace sortwire::client
