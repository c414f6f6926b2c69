// A strip is a thread's few consecutive keys, in any of a job's key columns. A set of them is a mask, with a
// bit for each. Columns are described at run time, so one kernel can read any number, of any types.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/core/key_codec.h"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// A kernel either tests the column against its ranges, or orders by it.
struct StripColumn {
  const std::byte* keys;
  const uint8_t* validity;
  uint32_t width;
  NullOrder nulls;
  const BitRange* ranges;
  uint64_t range_count;
  // It is the KeyCodec for keys of this width.
  alignas(uint64_t) std::byte codec[sizeof(KeyCodec<uint64_t>)];

  template <typename Function>
  __device__ void with_bits(const Function& function) const {
    if (width == 4) return function(uint32_t{});
    if (width == 8) return function(uint64_t{});
    width == 2 ? function(uint16_t{}) : function(uint8_t{});
  }
};

template <unsigned kLength>
struct Strip {
  uint64_t position;
  // The last strip of a row may be short, and those after it are empty.
  unsigned count;

  __device__ unsigned all() const { return (1U << count) - 1; }

  __device__ unsigned valid_in(const StripColumn& column) const {
    const uint8_t* bytes = in_device_memory(column.validity) + position / 8;
    const unsigned skipped = position % 8;
    unsigned bits = 0;
#pragma unroll
    for (unsigned i = 0; i < divide_up(kLength + 7, 8); ++i)
      bits |= count != 0 && 8 * i < skipped + count ? bytes[i] << 8 * i : 0;
    return bits >> skipped;
  }

  // The keys outside the mask may be anything. With an empty one, nothing is read.
  template <typename Bits>
  __device__ void load(const StripColumn& column, unsigned mask, Code<Bits> (&keys)[kLength]) const {
    constexpr unsigned kBytes = kLength * sizeof(Bits);
    constexpr unsigned kPieceBytes = kBytes < 16 ? kBytes : 16;
    using Piece = Vector<Code<Bits>, kPieceBytes / sizeof(Code<Bits>)>;
    const Bits* source = in_device_memory(reinterpret_cast<const Bits*>(column.keys)) + position;
    if (mask == 0 || count != kLength || !is_aligned<Piece>(source)) {
#pragma unroll
      for (unsigned i = 0; i < kLength; ++i) keys[i] = (mask >> i & 1) != 0 ? source[i] : 0;
      return;
    }
    Piece pieces[kBytes / kPieceBytes];
#pragma unroll
    for (unsigned i = 0; i < kBytes / kPieceBytes; ++i) pieces[i] = reinterpret_cast<const Piece*>(source)[i];
#pragma unroll
    for (unsigned i = 0; i < kLength; ++i) {
      const unsigned byte = i * sizeof(Bits);
      const Code<Bits> word = pieces[byte / kPieceBytes].values[byte % kPieceBytes / sizeof(Code<Bits>)];
      keys[i] = word >> 8 * (byte % sizeof(Code<Bits>)) & KeyCodec<Bits>::kLastCode;
    }
  }

  template <typename Bits>
  __device__ void load_codes(const StripColumn& column, unsigned mask, Code<Bits> (&codes)[kLength]) const {
    load<Bits>(column, mask, codes);
    const auto codec = *reinterpret_cast<const KeyCodec<Bits>*>(column.codec);
    if (codec.is_identity()) return;
#pragma unroll
    for (Code<Bits>& code : codes) code = codec.encode_in(code);
  }

  // Returns those of the mask that meet the column's conditions.
  __device__ unsigned passing(const StripColumn& column, unsigned mask) const {
    constexpr uint64_t kMostTriedInTurn = 8;
    if (column.validity != nullptr) mask &= valid_in(column);
    if (mask == 0) return 0;
    unsigned found = 0;
    column.with_bits([&]<typename Bits>(Bits) {
      Code<Bits> keys[kLength];
      load<Bits>(column, mask, keys);
      const BitRange* ranges = in_device_memory(column.ranges);
      if (column.range_count > kMostTriedInTurn) {
#pragma unroll
        for (unsigned i = 0; i < kLength; ++i)
          found |= any_range_has(ranges, column.range_count, keys[i]) ? 1U << i : 0;
        return;
      }
#pragma unroll 1
      for (unsigned range = 0; range < column.range_count; ++range) {
        const auto low = static_cast<Code<Bits>>(ranges[range].low);
        const auto span = static_cast<Code<Bits>>(ranges[range].high) - low;
#pragma unroll
        for (unsigned i = 0; i < kLength; ++i) {
          if (keys[i] - low <= span) found |= 1U << i;
        }
      }
    });
    return mask & found;
  }
};

}  // namespace sortwire::cuda
