#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "client/cpp/buffer.h"

namespace sortwire::client {

// The buffers of calls that have ended, kept for a few seconds in case another call can use them.
class IdleBuffers {
 public:
  // Returns one of at least this size, which is not zeroed. If there is none, those that are too small are
  // closed.
  std::unique_ptr<Buffer> take(uint64_t size, v1::BufferKind kind);
  void keep(std::unique_ptr<Buffer> buffer);
  // Returns whether there were any.
  bool close_all();

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::unique_ptr<Buffer> buffer;
    Clock::time_point since;
  };

  bool close_if(const std::function<bool(const Entry&)>& is_unwanted);

  std::mutex mutex_;
  // The smallest comes first.
  std::list<Entry> entries_;
  std::jthread closer_;
};

}  // namespace sortwire::client
