#pragma once

#include <cstdint>

#include "kernels/cuda/sort/placement/bucket_sizes.h"
#include "kernels/cuda/sort/placement/scale.cuh"

namespace sortwire::cuda {

// The codes of a row's sample, on either side of zero. Most of a float's codes lie between the two, unused.
template <typename Bits>
struct Sides {
  Range<Bits> below;
  Range<Bits> above;

  // Numbers the codes of both from 0. Any other code gets the number of the nearest.
  __device__ Bits operator()(Bits code) const {
    return lesser(greater(code, below.low), below.high) - below.low +
           (lesser(greater(code, above.low), above.high) - above.low);
  }
};

// Estimates a code's rank in a row, out of 2^32. Estimates never fall as codes rise.
template <typename Bits>
struct RankTable {
  Sides<Bits> sides;
  Scale<Bits> scale;
  Regions regions;
  // The estimate at the start of each piece of the scale, and after the last.
  uint32_t piece_count;
  const uint32_t* ranks;

  __device__ PlaceOnScale place_of(Bits code) const { return scale(sides(code)); }

  __device__ uint32_t operator()(Bits code, const uint32_t* copy) const {
    const PlaceOnScale place = place_of(code);
    copy += place.piece;
    return copy[0] + __umulhi(place.fraction, copy[1] - copy[0]);
  }
  __device__ uint32_t operator()(Bits code) const { return (*this)(code, in_device_memory(ranks)); }

  __device__ uint32_t bucket_of(uint32_t estimate) const {
    return __umulhi(estimate, regions.bucket_count());
  }

  // Keys that are all over the range need a copy, since device memory is slow for them even when it is
  // cached.
  __device__ void copy_to(uint32_t* copy) const {
#pragma unroll 4
    for (unsigned i = threadIdx.x; i <= piece_count; i += blockDim.x) copy[i] = ranks[i];
  }
};

}  // namespace sortwire::cuda
