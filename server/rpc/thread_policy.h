// How many of the event loop's threads are awake, and how long they look for work before they sleep.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

namespace sortwire::server {

enum class Load {
  // It waits for something else.
  kNone,
  kShortSteps,
  // Another thread must serve the other calls during its step.
  kLongSteps,
  // It keeps one thread reading its socket, and another copying.
  kBulk,
};

// Threads that sleep inside gRPC take turns at the sockets, and each must wake the next. So where cores can
// be spared for polling, a few threads that stay awake serve more calls than one thread for each call does.
class ThreadPolicy {
 public:
  ThreadPolicy(int cores, std::chrono::microseconds busy_time) : cores_(cores), busy_time_(busy_time) {}

  void add(Load load, int calls) { counts_.at(static_cast<size_t>(load)) += calls; }

  // There are more than the cores, so that one is free for a small call while long steps keep the others
  // busy.
  int most_threads() const { return std::min(3 * cores_, 48); }

  int threads_wanted() const {
    return std::min(count_of(Load::kShortSteps), share_of_cores(4)) + 2 * count_of(Load::kLongSteps) +
           std::min(2 * count_of(Load::kBulk), share_of_cores(3));
  }

  std::chrono::microseconds polling_time(int threads_awake) const {
    if (threads_awake > std::max(1, cores_ / 2)) return {};
    // A job's worker would otherwise have to wake a thread in order to reply.
    return (threads_wanted() > 0 ? 10 : 1) * busy_time_;
  }

 private:
  int count_of(Load load) const { return counts_.at(static_cast<size_t>(load)); }

  int share_of_cores(int cores_per_thread) const {
    return busy_time_.count() > 0 ? std::max(2, cores_ / cores_per_thread) : most_threads();
  }

  int cores_;
  std::chrono::microseconds busy_time_;
  std::array<int, 4> counts_{};
};

}  // namespace sortwire::server
