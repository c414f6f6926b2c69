// How many of the event loop's threads are awake, and how long they look for work before they sleep.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

namespace sortwire::server {

// What a call asks of the event loop.
enum class Load {
  // It waits for something else.
  kNone,
  kShortSteps,
  // Another thread must serve the other calls during its step.
  kLongSteps,
  // It keeps one thread reading its socket, and another copying.
  kBulk,
};

// Threads that sleep inside gRPC take turns at the sockets, and each must wake the next. Beside bulk, a small
// call waits for several such turns. So where cores can be spared for polling, bulk gets a few threads that
// stay awake.
class ThreadPolicy {
 public:
  ThreadPolicy(int cores, std::chrono::microseconds busy_time) : cores_(cores), busy_time_(busy_time) {}

  void add(Load load, int calls) { counts_.at(static_cast<size_t>(load)) += calls; }

  // More than the cores, so that one is free for a small call while long steps keep the others busy.
  int most_threads() const { return std::min(3 * cores_, 48); }

  int threads_wanted() const {
    const int most_for_bulk = busy_time_.count() > 0 ? std::max(2, cores_ / 3) : most_threads();
    return count_of(Load::kShortSteps) + 2 * count_of(Load::kLongSteps) +
           std::min(2 * count_of(Load::kBulk), most_for_bulk);
  }

  std::chrono::microseconds polling_time(int threads_awake) const {
    const int most_polling = count_of(Load::kBulk) > 0 ? std::max(1, cores_ / 2) : 1;
    if (threads_awake > most_polling) return {};
    // A job's lane would otherwise have to wake a thread in order to reply.
    return (threads_wanted() > 0 ? 10 : 1) * busy_time_;
  }

 private:
  int count_of(Load load) const { return counts_.at(static_cast<size_t>(load)); }

  int cores_;
  std::chrono::microseconds busy_time_;
  std::array<int, 4> counts_{};
};

}  // namespace sortwire::server
