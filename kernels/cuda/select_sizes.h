// How much a selecting block holds, and the shape of a tournament. Free of CUDA, like routing.h.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/workload.h"

namespace sortwire::cuda {

inline constexpr unsigned kMostThreads = 1024;
inline constexpr unsigned kBinsPerThread = 8;
inline constexpr unsigned kPlacedPerThread = 4;
inline constexpr unsigned kMostPlaced = kMostThreads * kPlacedPerThread;
inline constexpr unsigned kExchangeBytes = 1024;

// The words that a block's bins take, with a spare one after them.
constexpr unsigned bin_room(unsigned threads) { return threads * kBinsPerThread + 4; }

constexpr unsigned held_per_thread(size_t key_width) { return key_width == 8 ? 16 : 32; }
constexpr uint64_t block_select_row_limit(size_t key_width) {
  return kMostThreads * held_per_thread(key_width);
}

// A group is at least one 16-byte load, and at most a warp's round.
constexpr unsigned least_group_bits(size_t key_width) { return key_width == 1 ? 4 : key_width == 2 ? 3 : 2; }
inline constexpr unsigned kMostGroupBits = 5;

// The groups that make the level above this many entries about as long as the best `reach` groups are.
inline unsigned balanced_group_bits(uint64_t entries, uint64_t reach, size_t key_width) {
  const auto bits = static_cast<unsigned>(std::bit_width(entries / reach) + 1) / 2;
  return std::clamp(bits, least_group_bits(key_width), kMostGroupBits);
}

// A few groups too many cost less than another round of counting.
constexpr uint64_t spare_groups(uint64_t reach) { return reach / 8 + 8; }

constexpr bool level_above_pays(uint64_t entries, uint64_t reach) {
  return entries > 16384 && entries >= 32 * reach;
}

// For each level of a tournament, the keys being the first: an entry stands for 2^shift keys.
struct LevelShifts {
  static constexpr unsigned kMostLevels = 8;

  unsigned shifts[kMostLevels] = {};
  unsigned top = 0;

  void add_level(unsigned group_bits) {
    shifts[top + 1] = shifts[top] + group_bits;
    ++top;
  }
  // Of the groups of a level below the top.
  constexpr unsigned group_bits(unsigned level) const { return shifts[level + 1] - shifts[level]; }
  constexpr uint64_t entries(uint64_t length, unsigned level) const {
    return ((length - 1) >> shifts[level]) + 1;
  }
};

// A block that selects from rows by way of as many levels as it needs.
struct SelectSizes {
  LevelShifts levels;
  // The most that the block holds at any level.
  unsigned held = 0;
  unsigned threads = 0;
  // The positions that each of its lists has room for.
  unsigned list_room = 0;
  uint64_t shared_bytes = 0;

  // Whether levels can bring the work down to what a block holds.
  static bool is_within_reach(const Workload& work) {
    const uint64_t limit = block_select_row_limit(work.key_width);
    return work.row_length <= limit ||
           (work.row_length <= UINT32_MAX &&
            work.reach() << std::max(3U, least_group_bits(work.key_width)) <= limit);
  }

  SelectSizes(const Workload& work, const DeviceLimits& device) {
    const uint64_t limit = block_select_row_limit(work.key_width);
    const uint64_t reach = work.reach();
    unsigned widest_bits = 0;
    uint64_t entries = work.row_length;
    for (; entries > limit || level_above_pays(entries, reach);
         entries = levels.entries(work.row_length, levels.top)) {
      const unsigned bits = std::min<unsigned>(balanced_group_bits(entries, reach, work.key_width),
                                               std::bit_width(limit / reach) - 1);
      levels.add_level(bits);
      widest_bits = std::max(widest_bits, bits);
    }
    const uint64_t most_held = std::max(entries, reach << widest_bits);
    const uint64_t placed = work.is_unsorted ? 0 : work.k;
    threads =
        std::bit_ceil(std::max({uint64_t{kWarpSize}, divide_up(most_held, held_per_thread(work.key_width)),
                                divide_up(placed, kPlacedPerThread)}));
    // With few rows, more threads finish each one sooner.
    while (threads < 256 && 16 * threads < most_held &&
           2 * threads * work.row_count <= device.multiprocessors * kMostThreads) {
      threads *= 2;
    }
    const uint64_t most_groups = std::min(reach + spare_groups(reach),
                                          uint64_t{threads} * held_per_thread(work.key_width) >> widest_bits);
    list_room = levels.top == 0 ? work.k : most_groups;
    held = std::max<uint64_t>(entries, list_room << widest_bits);
    shared_bytes = kExchangeBytes + bin_room(threads) * sizeof(uint32_t) + list_bytes() +
                   placed * (work.key_width == 8 ? 16 : 8);
  }

  // Levels take turns with two lists.
  constexpr uint64_t list_bytes() const {
    return round_up((levels.top == 0 ? 1 : 2) * list_room * sizeof(uint32_t), 16);
  }
};

}  // namespace sortwire::cuda
