// Lends ranges of one allocation to the workers of a device.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "kernels/core/job.h"

namespace sortwire::server {

class Arena {
 public:
  class Lease {
   public:
    // Waits for room. Waiting callers are served one at a time, so small ones cannot starve a large one.
    Lease(Arena& arena, uint64_t bytes) : arena_(arena), memory_(arena.acquire(bytes)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { arena_.release(memory_); }

    DeviceSpan memory() const { return memory_; }

   private:
    Arena& arena_;
    DeviceSpan memory_;
  };

  explicit Arena(DeviceSpan memory) : memory_(memory) {}

  uint64_t size() const { return memory_.size; }
  uint64_t bytes_in_use() const;

 private:
  DeviceSpan acquire(uint64_t bytes);
  void release(DeviceSpan range);
  std::byte* find_gap(uint64_t bytes) const;

  const DeviceSpan memory_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  // The size of each range that is lent, by its start.
  std::map<std::byte*, uint64_t> lent_;
  uint64_t tickets_issued_ = 0;
  uint64_t tickets_served_ = 0;
};

}  // namespace sortwire::server
