// The shared memory that a Block and a Placement take. Free of CUDA, like routing.h.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/workload.h"

namespace sortwire::cuda {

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

// Of a block that only sorts. An odd number of 16-byte vectors for each thread meets no bank conflict.
constexpr unsigned sorting_bins(unsigned keys_per_thread) { return keys_per_thread + 4; }

constexpr uint64_t sorting_bytes(unsigned threads, unsigned keys_per_thread, size_t key_width,
                                 size_t index_width) {
  return kExchangeBytes + bin_room(threads, sorting_bins(keys_per_thread)) * sizeof(uint32_t) +
         placed_bytes(uint64_t{threads} * keys_per_thread, key_width, index_width);
}

}  // namespace sortwire::cuda
