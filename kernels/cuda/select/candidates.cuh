#pragma once

#include <cstdint>

#include "kernels/core/key_codec.h"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// The keys of a row that may still be selected, numbered in the order of the row: all of them, or those of
// some groups.
template <typename Bits, typename Count>
struct Candidates {
  const Bits* keys;
  KeyCodec<Bits> codec = {};
  Count count = 0;
  const uint32_t* groups = nullptr;
  // A group has 2^group_bits keys, and no more than a warp has lanes. It is 0 if there are no groups.
  unsigned group_bits = 0;

  // Narrows all of a row's keys to those of the listed groups. The list rises, so only its last group can be
  // short.
  __device__ Candidates in_groups(const uint32_t* listed, Count listed_count, unsigned bits) const {
    const Count last_begin = Count{listed[listed_count - 1]} << bits;
    return {keys, codec, ((listed_count - 1) << bits) + lesser(count - last_begin, 1U << bits), listed, bits};
  }

  __device__ Count position(Count number) const {
    if (group_bits == 0) return number;
    return Count{groups[number >> group_bits]} << group_bits | (number & ((1U << group_bits) - 1));
  }
};

}  // namespace sortwire::cuda
