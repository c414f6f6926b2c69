#include "server/rpc/event_loop.h"

#include <grpcpp/alarm.h>

#include <algorithm>

#include "kernels/cpu/parallel.h"
#include "wire/busy_poll.h"
#include "wire/runtime.h"

namespace sortwire::server {
namespace {

void take_step(void* tag, bool is_ok) {
  const std::unique_ptr<EventLoop::Step> step(static_cast<EventLoop::Step*>(tag));
  (*step)(is_ok);
}

}  // namespace

EventLoop::EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, std::chrono::microseconds busy_time)
    : queue_(std::move(queue)), policy_(static_cast<int>(cpu::thread_count()), busy_time) {}

void EventLoop::start() {
  const int count = policy_.most_threads();
  awake_ = count;
  for (int i = 0; i < count; ++i) threads_.emplace_back([this] { serve(); });
}

void EventLoop::start_polling_slowly() {
  threads_.emplace_back([this] {
    void* tag = nullptr;
    bool is_ok = false;
    while (const auto status = queue_->AsyncNext(&tag, &is_ok, gpr_inf_past(GPR_CLOCK_MONOTONIC))) {
      status == grpc::CompletionQueue::GOT_EVENT ? take_step(tag, is_ok)
                                                 : std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
}

void EventLoop::stop() {
  {
    std::unique_lock lock(mutex_);
    no_calls_.wait(lock, [&] { return call_count_ == 0; });
  }
  queue_->Shutdown();
  // Each thread must wake to see that.
  for (size_t i = 0; i < threads_.size(); ++i) change_load(Load::kNone, Load::kShortSteps);
  threads_.clear();
}

void EventLoop::post(std::function<void()> function, std::chrono::milliseconds delay) {
  const auto alarm = std::make_shared<grpc::Alarm>();
  alarm->Set(queue(),
             gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_millis(delay.count(), GPR_TIMESPAN)),
             new Step([alarm, function = std::move(function)](bool /*is_ok*/) { function(); }));
}

void EventLoop::count_calls(int change) {
  const std::lock_guard lock(mutex_);
  call_count_ += change;
  if (call_count_ == 0) no_calls_.notify_one();
}

void EventLoop::change_load(Load from, Load to) {
  const std::lock_guard lock(mutex_);
  policy_.add(from, -1);
  policy_.add(to, 1);
  const int wanted = policy_.threads_wanted();
  if (wanted >= awake_) all_were_needed_ = Clock::now();
  for (; awake_ < wanted && !resting_.empty(); ++awake_) {
    resting_.back().set_value();
    resting_.pop_back();
  }
}

void EventLoop::serve() {
  while (true) {
    const std::chrono::microseconds limit = rest_unless_needed();
    void* tag = nullptr;
    bool is_ok = false;
    const bool has_event = busy_poll(limit, [&] { return wire::poll(*queue_, &tag, &is_ok); });
    if (!has_event && !queue_->Next(&tag, &is_ok)) return;
    take_step(tag, is_ok);
  }
}

std::chrono::microseconds EventLoop::rest_unless_needed() {
  // Demand jumps about from one call to the next, and waking a thread is slow.
  constexpr std::chrono::milliseconds kPatience(20);
  std::unique_lock lock(mutex_);
  if (awake_ > std::max(policy_.threads_wanted(), 1) && Clock::now() - all_were_needed_ >= kPatience) {
    --awake_;
    const std::future<void> alarm = resting_.emplace_back().get_future();
    lock.unlock();
    alarm.wait();
    lock.lock();
  }
  return policy_.polling_time(awake_);
}

}  // namespace sortwire::server
