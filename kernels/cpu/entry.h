// A key's code above its index, in one number. No two entries of a row are equal, so sorting them is stable
// by any method.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace sortwire::cpu {

// It holds codes of up to 32 bits. Positive doubles order as their bits do, and x86 has faster vector
// instructions for comparing them than for 64-bit integers.
using NarrowEntry = double;
using WideEntry = unsigned __int128;

inline constexpr unsigned kNarrowIndexBits = 30;
inline constexpr uint64_t kLongestNarrowRow = uint64_t{1} << kNarrowIndexBits;
// Keeps the bits clear of the subnormals below, and of infinity and the NaNs above.
inline constexpr uint64_t kNarrowBias = uint64_t{1} << 61;

template <typename Entry>
constexpr Entry pack(uint64_t code, uint64_t index) {
  if constexpr (std::is_same_v<Entry, NarrowEntry>) {
    return std::bit_cast<NarrowEntry>(kNarrowBias + (code << kNarrowIndexBits | index));
  } else {
    return WideEntry{code} << 64 | index;
  }
}

// No entry is greater.
template <typename Entry>
inline constexpr Entry kPastAll =
    std::is_same_v<Entry, NarrowEntry> ? pack<Entry>(UINT32_MAX, kLongestNarrowRow - 1)
                                       : pack<Entry>(UINT64_MAX, UINT64_MAX);

constexpr uint64_t code_of(NarrowEntry entry) {
  return (std::bit_cast<uint64_t>(entry) - kNarrowBias) >> kNarrowIndexBits;
}
constexpr uint64_t code_of(WideEntry entry) { return static_cast<uint64_t>(entry >> 64); }
constexpr uint64_t index_of(NarrowEntry entry) { return std::bit_cast<uint64_t>(entry) % kLongestNarrowRow; }
constexpr uint64_t index_of(WideEntry entry) { return static_cast<uint64_t>(entry); }

}  // namespace sortwire::cpu
