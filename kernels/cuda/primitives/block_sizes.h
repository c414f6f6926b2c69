// What a block can hold, and the shared memory that it takes. Host code includes it too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/primitives/workload.h"

namespace sortwire::cuda {

inline constexpr unsigned kRadixBits = 8;
inline constexpr unsigned kRadix = 1U << kRadixBits;

inline constexpr uint64_t kWarpRowLimit = 512;

inline constexpr unsigned kMostThreads = 1024;
inline constexpr unsigned kBinsPerThread = 8;
inline constexpr unsigned kExchangeBytes = 1024;

// The words that a block's bins take, with a spare one for each lane after them.
constexpr unsigned bin_room(unsigned threads, unsigned bins_per_thread = kBinsPerThread) {
  return threads * bins_per_thread + kWarpSize;
}

// Placement reads up to this many codes past the last one.
inline constexpr unsigned kPlacementWindow = 4;

// Each key takes its code, and 16 bits for its bin. Its index has 16 bits or 32.
constexpr uint64_t placed_bytes(uint64_t count, size_t key_width, size_t index_width) {
  return (count + kPlacementWindow) * (std::max<size_t>(key_width, 4) + index_width + 2);
}

// A block that only sorts has this many bins for each thread. An odd number of 16-byte vectors for each
// thread meets no bank conflict. More than 16 keys leave room for few bins.
constexpr unsigned sorting_bins(unsigned keys_per_thread) {
  return keys_per_thread > 16 ? 8 : keys_per_thread | 4;
}

constexpr uint64_t bin_bytes(unsigned threads, unsigned keys_per_thread) {
  return kExchangeBytes + bin_room(threads, sorting_bins(keys_per_thread)) * sizeof(uint32_t);
}

constexpr uint64_t sorting_bytes(unsigned threads, unsigned keys_per_thread, size_t key_width) {
  return bin_bytes(threads, keys_per_thread) +
         placed_bytes(uint64_t{threads} * keys_per_thread, key_width, sizeof(uint16_t));
}

constexpr unsigned block_sort_keys_per_thread(size_t key_width) { return key_width == 8 ? 8 : 16; }

// The longest row that fits: a key and a 16-bit index for each element, and counters for each warp.
constexpr uint64_t block_sort_row_limit(size_t key_width, const DeviceLimits& device) {
  const uint64_t keys_per_thread = block_sort_keys_per_thread(key_width);
  const uint64_t bytes_per_thread = keys_per_thread * (key_width + 2) + kRadix * sizeof(uint32_t) / kWarpSize;
  uint64_t threads = 1024;
  while (threads * bytes_per_thread + 2 * kExchangeBytes > device.shared_bytes_per_block) threads /= 2;
  return threads * keys_per_thread;
}

// Whether the least block that holds such rows has room for their values too.
constexpr bool block_sort_has_room_for_values(const Workload& work, const DeviceLimits& device) {
  const unsigned each = block_sort_keys_per_thread(work.key_width);
  unsigned threads = 512;
  while (threads < kMostThreads && uint64_t{threads} * each < work.row_length) threads *= 2;
  return work.row_length <= uint64_t{threads} * each &&
         sorting_bytes(threads, each, work.key_width) + work.row_length * work.value_width <=
             device.shared_bytes_per_block;
}

// A block that cannot have more threads gives each more keys. That is slower, but beats leaving the block.
constexpr unsigned overfull_keys_per_thread(size_t key_width) {
  return block_sort_keys_per_thread(key_width) * 3 / 2;
}

// Narrow keys take so few passes that a few rows of them are done sooner by the whole device.
constexpr bool suits_an_overfull_block(const Workload& work, const DeviceLimits& device) {
  const unsigned each = overfull_keys_per_thread(work.key_width);
  return work.row_length <= uint64_t{kMostThreads} * each &&
         sorting_bytes(kMostThreads, each, work.key_width) <= device.shared_bytes_per_block &&
         (work.key_width > 2 || 4 * work.row_count >= device.multiprocessors);
}

}  // namespace sortwire::cuda
