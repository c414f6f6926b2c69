#include "client/cpp/pending_operations.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "kernels/core/error.h"
#include "wire/busy_poll.h"
#include "wire/headers.h"
#include "wire/runtime.h"

namespace sortwire::client {
namespace {

using Clock = std::chrono::system_clock;

constexpr std::chrono::milliseconds kTimeToEnd(100);

}  // namespace

PendingOperations::PendingOperations(const CallContext& context)
    : context_(context),
      limit_(context.has_deadline() ? context.deadline + kTimeToEnd : context.deadline),
      on_stop_(context.stop, [this] { state_->grpc_context.TryCancel(); }) {
  state_->grpc_context.set_deadline(context.deadline);
  if (context.longest_wait)
    state_->grpc_context.AddMetadata(wire::kLongestWaitKey, std::to_string(context.longest_wait->count()));
}

Clock::time_point PendingOperations::limit() {
  if (context_.can_be_cancelled && context_.stop.stop_requested())
    limit_ = std::min(limit_, Clock::now() + kTimeToEnd);
  return limit_;
}

PendingOperations::~PendingOperations() {
  if (!any_under_way()) return;
  state_->grpc_context.TryCancel();
  if (!state_->drain(context_.may_be_abandoned() ? std::min(limit_, Clock::now() + kTimeToEnd) : limit_))
    std::thread([state = state_] { state->drain(Clock::time_point::max()); }).detach();
}

void* PendingOperations::await(std::chrono::microseconds busy_time) {
  static const unsigned most_busy = std::thread::hardware_concurrency() / 4;
  static std::atomic<unsigned> busy = 0;
  void* tag = nullptr;
  bool is_ok = false;
  bool has_ended = false;
  if (busy_time.count() > 0) {
    has_ended =
        ++busy <= most_busy && busy_poll(busy_time, [&] { return wire::poll(state_->queue, &tag, &is_ok); });
    --busy;
  }
  while (!has_ended) {
    if (Clock::now() >= limit()) {
      if (context_.stop.stop_requested()) throw Cancelled("the call was cancelled");
      throw DeadlineExceeded("the deadline passed, and the server has stopped reading");
    }
    // No event tells of a cancellation that a stuck write holds up.
    const Clock::time_point until =
        context_.can_be_cancelled ? std::min(limit_, Clock::now() + kTimeToEnd) : limit_;
    has_ended = state_->queue.AsyncNext(&tag, &is_ok, until) == grpc::CompletionQueue::GOT_EVENT;
  }
  --state_->under_way;
  return is_ok ? tag : nullptr;
}

bool PendingOperations::State::drain(Clock::time_point limit) {
  void* tag = nullptr;
  bool is_ok = false;
  while (under_way > 0 && queue.AsyncNext(&tag, &is_ok, limit) == grpc::CompletionQueue::GOT_EVENT)
    --under_way;
  return under_way == 0;
}

}  // namespace sortwire::client
