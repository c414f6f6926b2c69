#pragma once

#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// A thread's items are its share of a block's keys, at most kKeys. Each warp has a stretch of the keys, and
// its lanes take them in turn. Fewer keys make fewer items, so a block that is not full costs only what it
// holds. Items come in pairs, which can overlap.
template <unsigned kKeys>
struct ThreadItems {
  unsigned count;
  unsigned per_thread;
  unsigned first;
  // So many of this thread's items are keys, and not padding. It may be below 0.
  int real_count;

  __device__ ThreadItems(unsigned key_count, unsigned threads)
      : count(key_count),
        per_thread(round_up(divide_up(count, threads), 2)),
        first(warp_id() * kWarpSize * per_thread + lane_id()),
        real_count(
            lesser(static_cast<int>(count + kWarpSize - 1 - first) >> 5, static_cast<int>(per_thread))) {}

  __device__ unsigned position(unsigned item) const { return first + item * kWarpSize; }
  __device__ bool is_real(unsigned item) const {
    int known = real_count;
#ifdef __CUDA_ARCH__
    // Comparing again costs less than the compiler's way to remember so many answers.
    asm volatile("" : "+r"(known));
#endif
    return static_cast<int>(item) < known;
  }

  // Longer steps overlap more, but may take more padding.
  template <unsigned kStep = 2, typename Function>
  __device__ void for_each_item(const Function& function) const {
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if (i % kStep == 0 && i >= per_thread) break;
      function(i);
    }
  }

  // No branch comes between the loads, so all are in flight at once.
  template <typename T>
  __device__ void load(const T* source, T (&values)[kKeys]) const {
    source = source + first;
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) values[i] = is_real(i) ? source[i * kWarpSize] : T{};
  }
};

}  // namespace sortwire::cuda
