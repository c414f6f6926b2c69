// What the threads of a block do together: sums, and a histogram. The block's size is any number of
// warps, and known only at run time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/primitives/block_sizes.h"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

template <typename T>
struct Range {
  T low;
  T high;
};

// Every thread makes the same calls. Shared memory holds the block's exchanges, its bins, and then the rest.
class Block {
 public:
  __device__ static unsigned bin_count() { return kBinsPerThread * blockDim.x; }
  __device__ static uint32_t* bins() { return reinterpret_cast<uint32_t*>(&shared_memory<Exchanges>() + 1); }

  // A thread owns kCount bins in a row.
  template <unsigned kCount>
  __device__ static void read_own_bins(uint32_t (&counts)[kCount], const uint32_t* bins = Block::bins()) {
#pragma unroll
    for (unsigned i = 0; i < kCount; i += 4) {
      const auto four = *reinterpret_cast<const Vector<uint32_t, 4>*>(bins + threadIdx.x * kCount + i);
#pragma unroll
      for (unsigned j = 0; j < 4; ++j) counts[i + j] = four.values[j];
    }
  }

  template <unsigned kCount = kBinsPerThread>
  __device__ static void clear_own_bins(uint32_t* bins = Block::bins()) {
#pragma unroll
    for (unsigned i = 0; i < kCount; i += 4)
      *reinterpret_cast<Vector<uint32_t, 4>*>(bins + threadIdx.x * kCount + i) = {};
  }

  // Each of the rest passes one barrier.
  __device__ uint32_t total(uint32_t value) { return warp_sum(gather(warp_sum(value))); }
  __device__ uint32_t any_bits(uint32_t bits) { return warp_or(gather(warp_or(bits))); }

  template <typename T>
  __device__ Sums<T> sum(T value) {
    const BlockScan scan(value, *next_exchange<T[kWarpSize]>(), warp_count());
    return {scan.before(), scan.total()};
  }

  template <typename T>
  __device__ Range<T> widest(Range<T> range) {
    auto* ranges = next_exchange<Range<T>>();
    range = {warp_min(range.low), warp_max(range.high)};
    if (lane_id() == 0) ranges[warp_id()] = range;
    __syncthreads();
    range = ranges[lesser(lane_id(), warp_count() - 1)];
    return {warp_min(range.low), warp_max(range.high)};
  }

  // Returns what the one thread that is the source has made.
  template <typename Make>
  __device__ auto broadcast(bool is_source, const Make& make) {
    auto* value = next_exchange<decltype(make())>();
    if (is_source) *value = make();
    __syncthreads();
    return *value;
  }

 private:
  // The two are used in turn, so that one barrier both publishes an exchange and frees the one before it.
  struct Exchanges {
    Vector<std::byte, 16> slots[2][kWarpSize];
  };
  static_assert(sizeof(Exchanges) == kExchangeBytes);

  __device__ static unsigned warp_count() { return blockDim.x / kWarpSize; }

  // Lane i learns what warp i has, or 0.
  __device__ uint32_t gather(uint32_t of_warp) {
    auto* values = next_exchange<uint32_t>();
    if (lane_id() == 0) values[warp_id()] = of_warp;
    __syncthreads();
    return lane_id() < warp_count() ? values[lane_id()] : 0;
  }

  template <typename T>
  __device__ T* next_exchange() {
    turn_ ^= 1;
    return reinterpret_cast<T*>(shared_memory<Exchanges>().slots[turn_]);
  }

  unsigned turn_ = 0;
};

}  // namespace sortwire::cuda
