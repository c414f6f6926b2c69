// The shape of a tournament: how many levels it has, and how large their groups are.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace sortwire::cuda {

// Level 0 is the keys. An entry of level i stands for 2^shifts[i] of them.
struct Levels {
  static constexpr unsigned kMost = 8;

  unsigned shifts[kMost] = {};
  unsigned top = 0;

  void add(unsigned group_bits) {
    shifts[top + 1] = shifts[top] + group_bits;
    ++top;
  }

  // The level must be below the top.
  constexpr unsigned group_bits(unsigned level) const { return shifts[level + 1] - shifts[level]; }
  constexpr uint64_t entries(uint64_t row_length, unsigned level) const {
    return ((row_length - 1) >> shifts[level]) + 1;
  }

  unsigned most_group_bits() const {
    unsigned most = 0;
    for (unsigned level = 0; level < top; ++level) most = std::max(most, group_bits(level));
    return most;
  }
};

constexpr bool level_above_pays(uint64_t entries, uint64_t reach) {
  return entries > 16384 && entries >= 32 * reach;
}

// A group is at least one 16-byte load, and at most a key for each lane.
constexpr unsigned least_group_bits(size_t key_width) { return key_width == 1 ? 4 : key_width == 2 ? 3 : 2; }
inline constexpr unsigned kMostGroupBits = 5;

// The groups that make the level above this many entries about as long as the best `reach` groups are.
inline unsigned balanced_group_bits(uint64_t entries, uint64_t reach, size_t key_width) {
  const auto bits = static_cast<unsigned>(std::bit_width(entries / reach) + 1) / 2;
  return std::clamp(bits, least_group_bits(key_width), kMostGroupBits);
}

// A few groups too many cost less than another pass of counting.
constexpr uint64_t spare_groups(uint64_t reach) { return reach / 8 + 8; }

}  // namespace sortwire::cuda
