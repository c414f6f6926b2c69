// How much a selecting block holds. Host code includes it too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/primitives/block_sizes.h"
#include "kernels/cuda/primitives/workload.h"
#include "kernels/cuda/select/levels.h"

namespace sortwire::cuda {

// Up to this many results are compared with each other sooner than they are placed.
inline constexpr unsigned kFewSorted = 64;
inline constexpr unsigned kPlacedPerThread = 4;
inline constexpr unsigned kMostPlaced = kMostThreads * kPlacedPerThread;

constexpr unsigned held_per_thread(size_t key_width) { return key_width == 8 ? 16 : 32; }
constexpr uint64_t block_select_row_limit(size_t key_width) {
  return kMostThreads * held_per_thread(key_width);
}

// Whether levels can bring a row down to what a block holds. Groups of fewer than 8 would take too many
// levels.
inline bool suits_one_block(const Workload& work) {
  const uint64_t limit = block_select_row_limit(work.key_width);
  const uint64_t least_held = work.reach() << std::max(3U, least_group_bits(work.key_width));
  return work.row_length <= limit || (work.row_length <= UINT32_MAX && least_held <= limit);
}

inline Levels levels_for_one_block(const Workload& work) {
  const uint64_t limit = block_select_row_limit(work.key_width);
  const unsigned most_bits = std::bit_width(limit / work.reach()) - 1;
  Levels levels;
  while (true) {
    const uint64_t entries = levels.entries(work.row_length, levels.top);
    if (entries <= limit && !level_above_pays(entries, work.reach())) return levels;
    levels.add(std::min(balanced_group_bits(entries, work.reach(), work.key_width), most_bits));
  }
}

// It takes as few as will do, since each warp repeats the block's sums. But with few rows, more finish each
// one sooner.
inline unsigned threads_to_hold(uint64_t held, const Workload& work, const DeviceLimits& device) {
  const uint64_t least = std::max(divide_up(held, held_per_thread(work.key_width)),
                                  divide_up(work.sorted_count(), kPlacedPerThread));
  uint64_t threads = round_up(least, kWarpSize);
  while (threads < 256 && 16 * threads < held &&
         2 * threads * work.row_count <= device.multiprocessors * kMostThreads)
    threads *= 2;
  return threads;
}

// The sizes of a block that selects from rows by way of as many levels as it needs.
struct SelectSizes {
  Levels levels;
  unsigned held = 0;
  unsigned threads = 0;
  unsigned list_room = 0;
  uint64_t shared_bytes = 0;

  SelectSizes(const Workload& work, const DeviceLimits& device) : levels(levels_for_one_block(work)) {
    const uint64_t top_entries = levels.entries(work.row_length, levels.top);
    const unsigned group_bits = levels.most_group_bits();
    threads = threads_to_hold(std::max(top_entries, work.reach() << group_bits), work, device);
    const uint64_t most_groups = threads * held_per_thread(work.key_width) >> group_bits;
    list_room = levels.top == 0 ? work.k : std::min(work.reach() + spare_groups(work.reach()), most_groups);
    held = std::max<uint64_t>(top_entries, list_room << group_bits);
    shared_bytes = kExchangeBytes + bin_room(threads) * sizeof(uint32_t) + list_bytes() +
                   std::max(placed_bytes(work.sorted_count(), work.key_width, sizeof(uint32_t)),
                            std::min<uint64_t>(work.sorted_count(), kFewSorted) * 16);
  }

  // Levels take turns with two lists.
  constexpr uint64_t list_bytes() const {
    return round_up((levels.top == 0 ? 1 : 2) * uint64_t{list_room} * sizeof(uint32_t), 16);
  }
};

}  // namespace sortwire::cuda
