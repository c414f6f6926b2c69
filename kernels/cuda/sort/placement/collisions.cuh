#pragma once

#include <cuda_runtime.h>

namespace sortwire::cuda {

// Finds crowding at little cost, before any key has moved, from whether two of a thread's first kCount values
// are equal. If each of a row's keys equals m others, about kPairs * m / (items of a thread) of its threads
// see that.
template <unsigned kCount>
struct Collisions {
  static constexpr unsigned kPairs = kCount * (kCount - 1) / 2;

  // The real values come first.
  template <typename T, unsigned kKeys, typename IsReal>
  __device__ static bool among(const T (&values)[kKeys], const IsReal& is_real) {
    bool any = false;
#pragma unroll
    for (unsigned i = 1; i < kCount; ++i) {
      bool repeats = false;
#pragma unroll
      for (unsigned j = 0; j < i; ++j) repeats |= values[i] == values[j];
      any |= repeats & is_real(i);
    }
    return any;
  }
};

}  // namespace sortwire::cuda
