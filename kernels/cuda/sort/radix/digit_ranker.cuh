// One stable counting-sort pass over the keys of a block, as both radix sorts need it.
//
// Each warp holds a stretch of the keys and goes through it 32 at a time, twice. The first time it counts
// digits. A scan turns the counts into the position of each warp's first key of each digit. The second time,
// every key takes the next position of its digit.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/block_sizes.h"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// One instruction picks a byte, where a shift and a mask take two.
template <typename Bits>
__device__ unsigned digit_of(Bits code, unsigned place) {
  if constexpr (sizeof(Bits) <= 4) return __byte_perm(code, 0, 0x4440 | place);
  return __byte_perm(static_cast<uint32_t>(code), static_cast<uint32_t>(uint64_t{code} >> 32), place) %
         kRadix;
}

// Bit i is set if digit i of `bits` is not zero.
template <typename Bits>
__device__ unsigned nonzero_places(Bits bits) {
  unsigned places = 0;
#pragma unroll
  for (unsigned place = 0; place < sizeof(Bits); ++place)
    places |= digit_of(bits, place) != 0 ? 1U << place : 0;
  return places;
}

// The lanes whose `value` agrees with this lane's in the bit `mask`. From the C++, nvcc makes six
// instructions for each bit of a digit; from the assembly, fewer than three.
__device__ inline unsigned lanes_with_same_bit(unsigned value, unsigned mask) {
#ifdef __CUDA_ARCH__
  unsigned lanes;
  asm volatile(
      "{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0; vote.sync.ballot.b32 %0, is_set, -1;"
      "  @!is_set not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(value & mask));
  return lanes;
#else
  const unsigned lanes = __ballot_sync(kAllLanes, (value & mask) != 0);
  return (value & mask) != 0 ? lanes : ~lanes;
#endif
}

// One vote for each bit is much faster than the match instruction, which loops over the distinct values.
__device__ inline unsigned lanes_with_same_digit(unsigned digit) {
  unsigned lanes = kAllLanes;
  // It takes a half at a time. Given all eight bits, ptxas wants more predicate registers than there are, and
  // gives up.
#pragma unroll
  for (const unsigned half : {digit, digit >> 4}) {
#pragma unroll
    for (unsigned bit = 0; bit < 4; ++bit) lanes &= lanes_with_same_bit(half, 1U << bit);
  }
  return lanes;
}

struct DigitSpan {
  uint32_t begin;
  uint32_t count;
};

// It lives in shared memory.
template <unsigned kThreads>
class DigitRanker {
 public:
  __device__ void clear() {
    __syncwarp();
    auto* counters = reinterpret_cast<Vector<uint32_t, 4>*>(counters_[warp_id()]);
#pragma unroll
    for (unsigned i = 0; i < kRadix / 4; i += kWarpSize) counters[i + lane_id()] = {};
    __syncwarp();
  }

  __device__ void count(unsigned digit) { atomicAdd(&counters_[warp_id()][digit], 1U); }

  // The whole block calls this. If it has kRadix threads or more, thread d is told the span of digit d.
  __device__ DigitSpan scan() {
    using Counts = Vector<uint32_t, kDigitsPerThread>;
    const auto counts_of = [&](unsigned warp) -> Counts& {
      return reinterpret_cast<Counts*>(counters_[warp])[threadIdx.x];
    };
    __syncthreads();
    Counts totals{};
    uint32_t count = 0;
    if (threadIdx.x < kScanThreads) {
#pragma unroll
      for (unsigned warp = 0; warp < kWarps; ++warp) add(totals, counts_of(warp));
#pragma unroll
      for (const uint32_t total : totals.values) count += total;
    }
    const uint32_t begin = BlockScan(count, warp_totals_).before();
    if (threadIdx.x < kScanThreads) {
      Counts next{begin};
#pragma unroll
      for (unsigned i = 1; i < kDigitsPerThread; ++i)
        next.values[i] = next.values[i - 1] + totals.values[i - 1];
#pragma unroll
      for (unsigned warp = 0; warp < kWarps; ++warp) {
        const Counts counts = counts_of(warp);
        counts_of(warp) = next;
        add(next, counts);
      }
    }
    __syncthreads();
    return {begin, count};
  }

  // The whole warp calls this, for the keys that it counted and in their order.
  __device__ uint32_t take_position(unsigned digit) {
    const unsigned alike = lanes_with_same_digit(digit);
    uint32_t& next_position = counters_[warp_id()][digit];
    const uint32_t position = next_position + count_earlier(alike);
    __syncwarp();
    const bool is_last_alike = alike >> lane_id() == 1;
    if (is_last_alike) next_position = position + 1;
    __syncwarp();
    return position;
  }

 private:
  static constexpr unsigned kWarps = kThreads / kWarpSize;
  static constexpr unsigned kScanThreads = lesser(kThreads, kRadix);
  static constexpr unsigned kDigitsPerThread = kRadix / kScanThreads;

  template <typename Counts>
  __device__ static void add(Counts& sums, const Counts counts) {
#pragma unroll
    for (unsigned i = 0; i < kDigitsPerThread; ++i) sums.values[i] += counts.values[i];
  }

  alignas(16) uint32_t counters_[kWarps][kRadix];
  uint32_t warp_totals_[kScanThreads / kWarpSize];
};

}  // namespace sortwire::cuda
