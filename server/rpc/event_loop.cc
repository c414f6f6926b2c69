#include "server/rpc/event_loop.h"

#include <algorithm>

#include "kernels/core/busy_poll.h"
#include "kernels/cpu/parallel.h"
#include "proto/runtime.h"

namespace sortwire::server {
namespace {

void take_step(void* tag, bool is_ok) {
  const std::unique_ptr<EventLoop::Step> step(static_cast<EventLoop::Step*>(tag));
  (*step)(is_ok);
}

}  // namespace

void EventLoop::start(std::chrono::microseconds busy_time) {
  // More than the cores, so that one is free for a small call while bulk keeps the others busy.
  const int count = std::min(3 * static_cast<int>(cpu::thread_count()), 48);
  awake_ = count;
  for (int i = 0; i < count; ++i) threads_.emplace_back([this, busy_time] { serve(busy_time); });
}

void EventLoop::start_at_leisure() {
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
  change_demand(static_cast<int>(threads_.size()), 0);
  threads_.clear();
}

void EventLoop::change_demand(int threads, int calls) {
  const std::lock_guard lock(mutex_);
  call_count_ += calls;
  if (call_count_ == 0) no_calls_.notify_one();
  demand_ += threads;
  if (demand_ >= awake_) all_were_needed_ = Clock::now();
  for (; awake_ < demand_ && !resting_.empty(); ++awake_) {
    resting_.back().set_value();
    resting_.pop_back();
  }
}

void EventLoop::serve(std::chrono::microseconds busy_time) {
  while (true) {
    rest_unless_needed();
    void* tag = nullptr;
    bool is_ok = false;
    // A lone job's lane would otherwise have to wake this thread in order to reply.
    const auto limit = awake_ > 1 ? std::chrono::microseconds(0) : (demand_ > 0 ? 10 : 1) * busy_time;
    const bool has_event = busy_poll(limit, [&] { return wire::poll(*queue_, &tag, &is_ok); });
    if (!has_event && !queue_->Next(&tag, &is_ok)) return;
    take_step(tag, is_ok);
  }
}

void EventLoop::rest_unless_needed() {
  // Demand jumps about from one call to the next, and waking a thread is slow.
  constexpr std::chrono::milliseconds kPatience(20);
  std::unique_lock lock(mutex_);
  if (awake_ <= std::max<int>(demand_, 1) || Clock::now() - all_were_needed_ < kPatience) return;
  --awake_;
  const std::future<void> alarm = resting_.emplace_back().get_future();
  lock.unlock();
  alarm.wait();
}

}  // namespace sortwire::server
