#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/block.cuh"

namespace sortwire::cuda {

struct PlaceOnScale {
  uint32_t piece;
  // It is the part of the piece, out of 2^32.
  uint32_t fraction;
};

// Cuts a range of codes into equal pieces, of which the last one or two may be unused.
template <typename Code>
class Scale {
 public:
  __device__ Scale(Range<Code> range, unsigned pieces) : low_(range.low) {
    Code span = (range.high - range.low) | 1;
    if constexpr (sizeof(Code) == 8) {
      shift_ = 64 - bits_in(span);
      span = span << shift_ >> 32;
    }
    const float factor = static_cast<float>(pieces - 1) * 0x1p32F / static_cast<float>(span);
    factor_ = static_cast<uint32_t>(lesser(factor, 0x1.fffffep31F));
  }

  __device__ PlaceOnScale operator()(Code code) const {
    if constexpr (sizeof(Code) == 4) {
      return {__umulhi(code - low_, factor_), (code - low_) * factor_};
    } else {
      const Code offset = (code - low_) << shift_;
      const uint64_t place = (offset >> 32) * factor_ + __umulhi(static_cast<uint32_t>(offset), factor_);
      return {static_cast<uint32_t>(place >> 32), static_cast<uint32_t>(place)};
    }
  }

 private:
  Code low_;
  unsigned shift_ = 0;
  uint32_t factor_;
};

}  // namespace sortwire::cuda
