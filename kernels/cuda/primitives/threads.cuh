// What the threads of a warp or a block do together.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/primitives/workload.h"

namespace sortwire::cuda {

inline constexpr unsigned kAllLanes = 0xffff'ffff;
// The emulator takes the same paths as a GPU that has them.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr bool kHasWarpReductions = false;
#else
inline constexpr bool kHasWarpReductions = true;
#endif
using Uint128 = unsigned __int128;

// A key or its code, as a register holds it.
template <typename Bits>
using Code = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;

template <typename T, unsigned kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T values[kCount];
};

// The sum over the earlier threads, and over all.
template <typename T>
struct Sums {
  T before;
  T total;
};

__device__ inline void assume([[maybe_unused]] bool fact) {
#ifdef __CUDA_ARCH__
  __builtin_assume(fact);
#endif
}

// Tells the compiler where a pointer points. Loads through one that might be to any memory are slower.
template <typename T>
__device__ T* in_device_memory(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

// Keeps a pointer in registers. Otherwise the compiler may work it out again, in 64 bits, for every access.
template <typename T>
__device__ T* kept_in_registers(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
#endif
  return in_device_memory(pointer);
}

// A load that the compiler neither drops nor moves: out of a loop, or into a branch where it could not
// overlap others.
template <typename T>
__device__ T load_now(const T* address) {
  return *static_cast<const volatile T*>(address);
}

// Reads data that is not needed again soon, so that it is the first to leave the cache.
template <typename T>
__device__ T load_once(const T* address) {
#ifdef __CUDA_ARCH__
  return std::bit_cast<T>(__ldcs(reinterpret_cast<const uint4*>(address)));
#else
  return *address;
#endif
}

template <typename Aligned>
__device__ bool is_aligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % alignof(Aligned) == 0;
}

template <typename T>
__device__ T& shared_memory() {
  extern __shared__ Vector<std::byte, 16> dynamic_shared_memory[];
  return *reinterpret_cast<T*>(dynamic_shared_memory);
}

__device__ inline unsigned lane_id() { return threadIdx.x % kWarpSize; }
__device__ inline unsigned warp_id() { return threadIdx.x / kWarpSize; }
__device__ inline uint64_t grid_thread_id() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline uint64_t grid_thread_count() { return uint64_t{gridDim.x} * blockDim.x; }

// Unlike std::min it takes values, which device code needs in order to pass a constant.
template <typename T>
constexpr T lesser(T a, std::type_identity_t<T> b) {
  return b < a ? b : a;
}

template <typename T>
constexpr T greater(T a, std::type_identity_t<T> b) {
  return a < b ? b : a;
}

// It is std::bit_width, which device code lacks.
template <typename T>
__device__ unsigned bits_in(T value) {
  if constexpr (sizeof(T) == 8) return 64 - __clzll(static_cast<int64_t>(value));
  return 32 - __clz(static_cast<int>(value));
}

template <typename T>
__device__ unsigned count_below(const T* values, unsigned count, std::type_identity_t<T> value) {
  unsigned below = 0;
#pragma unroll 2
  for (unsigned i = 0; i < count; ++i) below += values[i] < value ? 1 : 0;
  return below;
}

template <typename Function>
__device__ void for_each_bit(unsigned bits, const Function& function) {
  for (; bits != 0; bits &= bits - 1) function(static_cast<unsigned>(__ffs(static_cast<int>(bits))) - 1);
}

template <typename T>
__device__ T read_lane(T value, unsigned lane) {
  if constexpr (sizeof(T) <= 4) {
    return static_cast<T>(__shfl_sync(kAllLanes, static_cast<uint32_t>(value), static_cast<int>(lane)));
  } else if constexpr (sizeof(T) == 8) {
    return __shfl_sync(kAllLanes, value, static_cast<int>(lane));
  } else {
    // The top 32 bits of an Entry of a 64-bit code are zero.
    return T{read_lane(static_cast<uint32_t>(value >> 64), lane)} << 64 |
           read_lane(static_cast<uint64_t>(value), lane);
  }
}

// CUDA's 64-bit atomics are declared for `unsigned long long`, which is not uint64_t on Linux.
__device__ inline uint32_t atomic_add(uint32_t* target, uint32_t amount) { return atomicAdd(target, amount); }
__device__ inline uint64_t atomic_add(uint64_t* target, uint64_t amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(target), amount);
}

__device__ inline void atomic_max(uint32_t* target, uint32_t value) { atomicMax(target, value); }
__device__ inline void atomic_max(uint64_t* target, uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(target), static_cast<unsigned long long>(value));
}

__device__ inline void atomic_or(uint64_t* target, uint64_t bits) {
  atomicOr(reinterpret_cast<unsigned long long*>(target), static_cast<unsigned long long>(bits));
}

// One atomic addition for the whole warp. Every lane learns the old value.
template <typename T>
__device__ T add_for_warp(T* target, std::type_identity_t<T> amount) {
  return read_lane(lane_id() == 0 ? atomic_add(target, amount) : 0, 0);
}

__device__ inline bool any_lane(bool vote) { return __ballot_sync(kAllLanes, vote) != 0; }

__device__ inline unsigned count_earlier(unsigned lanes) { return __popc(lanes & ((1U << lane_id()) - 1)); }

__device__ inline unsigned warp_or(unsigned bits) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kAllLanes, bits);
#else
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2)
    bits |= read_lane(bits, lane_id() ^ distance);
  return bits;
#endif
}

__device__ inline uint32_t warp_min(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2)
    value = lesser(value, read_lane(value, lane_id() ^ distance));
  return value;
#endif
}

__device__ inline uint64_t warp_min(uint64_t value) {
  const uint32_t high = warp_min(static_cast<uint32_t>(value >> 32));
  return uint64_t{high} << 32 | warp_min(value >> 32 == high ? static_cast<uint32_t>(value) : UINT32_MAX);
}

template <typename T>
__device__ T warp_max(T value) {
  return ~warp_min(~value);
}

// Bit i of lane j becomes bit j of lane i, by swapping ever smaller squares across the diagonal.
__device__ inline unsigned transpose_bits(unsigned bits) {
#pragma unroll
  for (unsigned side = kWarpSize / 2; side > 0; side /= 2) {
    const unsigned low_halves = kAllLanes / ((1U << side) + 1);
    const bool is_upper = (lane_id() & side) != 0;
    const unsigned theirs = read_lane(bits, lane_id() ^ side);
    const unsigned kept = is_upper ? ~low_halves : low_halves;
    bits = (bits & kept) | ((is_upper ? theirs >> side : theirs << side) & ~kept);
  }
  return bits;
}

template <typename T>
__device__ T warp_inclusive_sum(T value) {
#pragma unroll
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
    const T earlier = __shfl_up_sync(kAllLanes, value, distance);
    if (lane_id() >= distance) value += earlier;
  }
  return value;
}

template <typename T>
__device__ T warp_sum(T value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 4) return __reduce_add_sync(kAllLanes, value);
  if constexpr (sizeof(T) == 8) {
    // The sum of 32 pieces of 22 bits fits 32 bits.
    const auto sum_at = [&](unsigned bit) {
      return T{warp_sum(static_cast<uint32_t>(value >> bit) % (1U << 22))} << bit;
    };
    return sum_at(0) + sum_at(22) + sum_at(44);
  }
#endif
  return read_lane(warp_inclusive_sum(value), kWarpSize - 1);
}

// The prefix sum of `value` over a block's first kWarps warps. The whole block makes one, and passes a
// barrier before `warp_totals` is used again.
template <unsigned kWarps, typename T>
class BlockScan {
 public:
  // Only a caller that wants the total need say how many warps there are.
  __device__ BlockScan(T value, T (&warp_totals)[kWarps], unsigned warps = warp_id()) {
    // A test that might part a warp would make every exchange below slower.
    const bool takes_part = kWarps == kWarpSize || warp_id() < kWarps;
    if (takes_part) {
      before_ = warp_inclusive_sum(value);
      if (lane_id() == kWarpSize - 1) warp_totals[warp_id()] = before_;
    }
    __syncthreads();
    before_ -= value;
    if (!takes_part) return;
    theirs_ = lane_id() < warps ? warp_totals[lane_id()] : 0;
    before_ += warp_sum(lane_id() < warp_id() ? theirs_ : 0);
  }

  __device__ T before() const { return before_; }
  __device__ T total() const { return warp_sum(theirs_); }

 private:
  T before_ = 0;
  // Lane i has the total of warp i.
  T theirs_ = 0;
};

}  // namespace sortwire::cuda
