// A key's code in the upper half of an integer and its index in the lower. No two entries of a row are equal,
// so sorting them is stable by any method.
#pragma once

#include <cstdint>
#include <type_traits>

namespace sortwire::cpu {

// The narrow entry is signed, because AVX2 has no unsigned comparison of 64 bits.
using NarrowEntry = int64_t;
using WideEntry = unsigned __int128;

template <typename Entry>
inline constexpr bool kIsNarrow = std::is_same_v<Entry, NarrowEntry>;
inline constexpr uint64_t kSignOfHalf = uint64_t{1} << 31;

template <typename Entry>
constexpr Entry pack(uint64_t code, uint64_t index) {
  if constexpr (kIsNarrow<Entry>) return static_cast<Entry>((code ^ kSignOfHalf) << 32 | index);
  return static_cast<Entry>(WideEntry{code} << 64 | index);
}

constexpr uint64_t code_of(NarrowEntry entry) { return static_cast<uint64_t>(entry) >> 32 ^ kSignOfHalf; }
constexpr uint64_t code_of(WideEntry entry) { return static_cast<uint64_t>(entry >> 64); }
constexpr uint64_t index_of(NarrowEntry entry) { return static_cast<uint32_t>(entry); }
constexpr uint64_t index_of(WideEntry entry) { return static_cast<uint64_t>(entry); }

}  // namespace sortwire::cpu
