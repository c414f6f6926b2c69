#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/block_sizes.h"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// A code above an index. No two keys have the same.
template <typename Code>
__device__ auto number_of(Code code, uint32_t index) {
  return std::conditional_t<sizeof(Code) == 8, Uint128, uint64_t>{code} << 32 | index;
}

template <typename Code, typename Index>
class PlacedKeys {
 public:
  struct alignas(8) Key {
    // The index, or a 16-bit index above the bin.
    uint32_t tag;
    Code code;

    __device__ uint32_t index() const { return sizeof(Index) == 2 ? tag >> 16 : tag; }
    __device__ bool operator<(const Key& other) const {
      return number_of(code, tag) < number_of(other.code, other.tag);
    }
  };

  __device__ PlacedKeys(void* memory, unsigned count)
      : words_(static_cast<uint64_t*>(memory)),
        tags_(reinterpret_cast<uint32_t*>(words_ + count + kPlacementWindow)),
        bins_(reinterpret_cast<uint16_t*>(tags_ + (sizeof(Code) == 8 ? count + kPlacementWindow : 0))) {}

  __device__ void set(unsigned place, Code code, uint32_t index, unsigned bin) const {
    const uint32_t tag = sizeof(Index) == 2 ? index << 16 | bin : index;
    if constexpr (sizeof(Code) == 4) {
      words_[place] = number_of(code, tag);
    } else {
      words_[place] = code;
      tags_[place] = tag;
    }
    if constexpr (sizeof(Index) == 4) bins_[place] = static_cast<uint16_t>(bin);
  }

  __device__ Key operator[](unsigned place) const {
    const uint64_t word = words_[place];
    if constexpr (sizeof(Code) == 4) return {static_cast<uint32_t>(word), static_cast<Code>(word >> 32)};
    return {tags_[place], static_cast<Code>(word)};
  }

  __device__ unsigned bin_of(unsigned place, Key key) const {
    return sizeof(Index) == 2 ? key.tag & 0xffff : bins_[place];
  }

  // It is aligned to 8 bytes.
  __device__ void* end(unsigned count) const {
    return words_ + divide_up(static_cast<unsigned>(placed_bytes(count, sizeof(Code), sizeof(Index))), 8);
  }

 private:
  uint64_t* words_;
  uint32_t* tags_;
  uint16_t* bins_;
};

}  // namespace sortwire::cuda
