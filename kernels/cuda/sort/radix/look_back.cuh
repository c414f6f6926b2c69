// Tells a tile where its keys of one digit go, while the tiles before it are still running ("decoupled
// look-back", Merrill and Garland 2016). A tile publishes its own count at once, and the end of its keys when
// it knows that. To learn it, it adds up counts backwards until it meets a published end.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/block_sizes.h"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// A word holds a two-bit tag under its value. Words start as zero, and a pass leaves every one tagged as an
// end. The tags advance by two with each pass, so the last pass's "end" is this one's "not yet", and nothing
// is cleared in between.
template <typename Word>
class LookBack {
 public:
  __device__ LookBack(Word* words, uint32_t tile, unsigned digit, unsigned passes_done)
      : word_(words + uint64_t{tile} * kRadix + digit), first_tag_(2 * passes_done) {}

  __device__ void publish_count(Word count) const { publish(count, kCount); }
  __device__ void publish_end(Word end) const { publish(end, kEnd); }

  // The row's first tile always publishes an end, so the walk stops within the row.
  __device__ Word find_begin(uint32_t earlier_tiles) const {
    Word begin = 0;
    for (uint32_t distance = 1;;) {
      Word window[kWindow];
#pragma unroll
      for (unsigned i = 0; i < kWindow; ++i)
        window[i] = *(word_ - uint64_t{lesser(distance + i, earlier_tiles)} * kRadix);
#pragma unroll
      for (const Word word : window) {
        const unsigned state = (static_cast<unsigned>(word) - first_tag_) % 4;
        if (state == kNotYet) break;
        begin += word / 4;
        if (state == kEnd) return begin;
        ++distance;
      }
    }
  }

 private:
  enum State : unsigned { kNotYet, kCount, kEnd };
  // So many tiles are read at once, to pay the latency of device memory fewer times.
  static constexpr unsigned kWindow = 4;

  __device__ void publish(Word value, State state) const { *word_ = value * 4 + (first_tag_ + state) % 4; }

  volatile Word* word_;
  unsigned first_tag_;
};

}  // namespace sortwire::cuda
