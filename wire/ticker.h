#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace sortwire {

// Calls function(tick) several times within a timeout, until the thread is destroyed. Adding up these ticks,
// in place of reading a clock, leaves out any time for which the process itself was paused.
template <typename Function>
std::jthread start_ticker(std::chrono::milliseconds shortest_timeout, Function function) {
  const auto tick = std::min(shortest_timeout / 8, std::chrono::milliseconds(1000));
  return std::jthread([=](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); })) function(tick);
  });
}

}  // namespace sortwire
