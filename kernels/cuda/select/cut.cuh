// A radix select, which finds where a rank cuts a row. It counts the codes of a range into bins, and narrows
// the range to the bin that holds the rank, until the rank falls between two bins or within one code.
#pragma once

#include <limits>

#include "kernels/core/key_codec.h"
#include "kernels/cuda/primitives/block.cuh"

namespace sortwire::cuda {

// Before the cut come all the codes below `low`, and the first `wanted` of those from low to low + span.
// The span may begin as a guess, if no code is below `low`.
template <typename Bits, typename Count>
struct Cut {
  using Code = cuda::Code<Bits>;
  static constexpr Count kAll = std::numeric_limits<Count>::max();

  Code low;
  Code span;
  Count wanted;
  // How many codes that range holds, once it has been counted.
  Count counted = 0;

  // Only ties are left then, and their positions order them.
  __device__ bool is_found() const { return span == 0; }

  // A bin holds the codes that agree in all but this many bits.
  __device__ unsigned shift() const {
    const unsigned least = bits_in(span >> (bits_in(Block::bin_count()) - 1));
    return ((low + span) >> least) - (low >> least) < Block::bin_count() ? least : least + 1;
  }

  // Each thread brings the counts of its own bins. The cut may let `slack` more keys through than it should.
  __device__ Cut narrowed(Block& block, const Count (&counts)[kBinsPerThread], Count slack) const {
    Count total = 0;
#pragma unroll
    for (const Count count : counts) total += count;
    const Sums<Count> sums = block.sum(total);
    const Count before = sums.before;
    if (sums.total < wanted) return {low, KeyCodec<Bits>::kLastCode - low, wanted};
    return block.broadcast(before < wanted && wanted <= before + total, [&] {
      unsigned bin = threadIdx.x * kBinsPerThread;
      Count rest = wanted - before;
      Count within = counts[0];
#pragma unroll
      for (unsigned i = 1; i < kBinsPerThread; ++i) {
        if (rest <= within) break;
        rest -= within;
        within = counts[i];
        ++bin;
      }
      const unsigned bits = shift();
      const Code first = ((low >> bits) + bin) << bits;
      const Code rest_of_bin = (Code{1} << bits) - 1;
      return within - rest <= slack ? Cut{first + rest_of_bin, 0, kAll}
                                    : Cut{first, rest_of_bin, rest, within};
    });
  }
};

}  // namespace sortwire::cuda
