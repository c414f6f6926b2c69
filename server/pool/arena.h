// Lends ranges of one allocation to the workers of a device. What is not lent is a cache, of inputs that
// later jobs may read again. A lease that needs the room takes it, from the copies that were least recently
// used.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "server/pool/device.h"

namespace sortwire::server {

class Arena {
 public:
  static constexpr uint64_t kAlignment = 256;

  // An input's place in the cache.
  struct Place {
    std::byte* data;
    // If it is not a hit, the worker must copy the input there.
    bool is_hit;
  };

  class Lease {
   public:
    // Waits for room. Waiting callers are served one at a time, so small ones cannot starve a large one. The
    // bytes include those of the inputs, each rounded up to the alignment.
    Lease(Arena& arena, uint64_t bytes, std::span<const CacheableInput> inputs = {});
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // It has room for all but the inputs that have a place.
    DeviceSpan memory() const { return memory_; }
    std::optional<Place> place_of(ArrayId id) const;
    // Call it once the inputs are in their places. Returns a report of just the cache's part in the job.
    Report keep_inputs();

   private:
    friend class Arena;

    Arena& arena_;
    const std::span<const CacheableInput> inputs_;
    DeviceSpan memory_;
    std::map<ArrayId, Place> places_;
    // The starts of the ranges that it uses.
    std::vector<std::byte*> held_;
  };

  explicit Arena(DeviceSpan memory);

  uint64_t size() const { return memory_.size; }
  // Adds its sizes and counts.
  void describe(DeviceStatus& status) const;
  bool has(const CacheableInput& input) const;

 private:
  struct Range {
    uint64_t size;
    // It has no original if the range is a lease's own memory.
    CacheableInput copied = {};
    bool is_filled = false;
    unsigned user_count = 1;
    uint64_t last_use = 0;

    bool is_fresh_copy() const { return copied.original && !copied.original->has_changed; }
    bool serves(const CacheableInput& input) const;
  };

  bool try_grant(Lease& lease, uint64_t bytes);
  void give_back(Lease& lease);
  void drop_useless();
  std::byte* make_room(uint64_t bytes, bool is_for_copy);
  std::byte* find_gap(uint64_t bytes, bool is_for_copy, uint64_t oldest_kept) const;

  const DeviceSpan memory_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::byte*, Range> ranges_;
  uint64_t tickets_issued_ = 0;
  uint64_t tickets_served_ = 0;
  uint64_t hit_count_ = 0;
  uint64_t miss_count_ = 0;
};

}  // namespace sortwire::server
