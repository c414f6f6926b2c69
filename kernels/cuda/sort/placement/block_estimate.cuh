// Estimates where a code ranks among a block's, from a coarse histogram of them. The codes are taken to be
// even within each of its pieces.
#pragma once

#include <cstdint>

#include "kernels/cuda/sort/placement/placement.cuh"
#include "kernels/cuda/sort/placement/scale.cuh"

namespace sortwire::cuda {

template <typename Code>
class BlockEstimate {
 public:
  // Padding must repeat a real code. `pieces` may be the memory that a Placement will use.
  template <unsigned kKeys>
  __device__ BlockEstimate(Block& block, const ThreadItems<kKeys>& items, const Code (&codes)[kKeys],
                           uint32_t* pieces, unsigned bin_count)
      : scale_(prepare(block, items, codes, pieces), piece_count()),
        pieces_(pieces),
        bins_per_key_((bin_count << 16) / items.count) {
    items.for_each_item([&](unsigned i) {
      const unsigned piece = scale_(codes[i]).piece;
      atomicAdd(&pieces[items.is_real(i) ? piece : piece_count()], 1U);
    });
    __syncthreads();
    add_up_bins<kPiecesEach>(block, pieces);
    __syncthreads();
  }

  __device__ unsigned bin_of(Code code) const {
    const PlaceOnScale place = scale_(code);
    const BinSpan span{pieces_[place.piece]};
    return __umulhi((span.begin() << 16) + (place.fraction >> 16) * span.count(), bins_per_key_);
  }

 private:
  static constexpr unsigned kPiecesEach = 4;

  __device__ static unsigned piece_count() { return kPiecesEach * blockDim.x; }

  template <unsigned kKeys>
  __device__ static Range<Code> prepare(Block& block, const ThreadItems<kKeys>& items,
                                        const Code (&codes)[kKeys], uint32_t* pieces) {
    Block::clear_own_bins<kPiecesEach>(pieces);
    Range<Code> range{~Code{0}, 0};
    items.for_each_item(
        [&](unsigned i) { range = {lesser(range.low, codes[i]), greater(range.high, codes[i])}; });
    return block.widest(range);
  }

  Scale<Code> scale_;
  const uint32_t* pieces_;
  // It has 16 bits after the point.
  uint32_t bins_per_key_;
};

}  // namespace sortwire::cuda
