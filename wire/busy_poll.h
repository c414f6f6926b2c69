#pragma once

#include <chrono>
#include <thread>

namespace sortwire {

// Waking a sleeping core takes 0.1 ms or more in a virtual machine, and a call has several threads to wake.
// So one that expects work soon asks for it again and again, for up to `limit`. Returns whether it came.
template <typename Predicate>
bool busy_poll(std::chrono::microseconds limit, const Predicate& has_come) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point end = Clock::now() + limit; Clock::now() < end; std::this_thread::yield()) {
    if (has_come()) return true;
  }
  return false;
}

}  // namespace sortwire
