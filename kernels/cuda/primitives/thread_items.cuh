#pragma once

#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// A thread's share of a block's keys, at most kKeys. Each warp has a run of them, and goes through it in
// rounds of one key for each lane. Fewer keys take fewer rounds, so a block that is not full costs only what
// it holds. Rounds come in pairs, which can overlap.
template <unsigned kKeys>
struct Share {
  unsigned count;
  unsigned rounds;
  unsigned first;
  // How many rounds give this thread a key, and not padding. Below 0 for none.
  int real_rounds;

  __device__ Share(unsigned key_count, unsigned threads)
      : count(key_count),
        rounds(round_up(divide_up(count, threads), 2)),
        first(warp_id() * kWarpSize * rounds + lane_id()),
        real_rounds(lesser(static_cast<int>(count + kWarpSize - 1 - first) >> 5, static_cast<int>(rounds))) {}

  __device__ unsigned position(unsigned round) const { return first + round * kWarpSize; }
  __device__ bool is_real(unsigned round) const {
    int known = real_rounds;
#ifdef __CUDA_ARCH__
    // Comparing again costs less than the compiler's way to remember so many answers.
    asm volatile("" : "+r"(known));
#endif
    return static_cast<int>(round) < known;
  }

  // Longer steps overlap more, but may take rounds of padding.
  template <unsigned kStep = 2, typename Function>
  __device__ void for_each_round(const Function& function) const {
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if (i % kStep == 0 && i >= rounds) break;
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
