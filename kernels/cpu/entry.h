// A key's code in the upper half of an integer and its index in the lower. No two entries of a row are equal,
// so sorting them is stable by any method.
#pragma once

#include <cstdint>

namespace sortwire::cpu {

template <typename Entry>
inline constexpr unsigned kHalfBits = 4 * sizeof(Entry);

template <typename Entry>
constexpr Entry pack(uint64_t code, uint64_t index) {
  return Entry{code} << kHalfBits<Entry> | index;
}

template <typename Entry>
constexpr uint64_t code_of(Entry entry) {
  return static_cast<uint64_t>(entry >> kHalfBits<Entry>);
}

template <typename Entry>
constexpr uint64_t index_of(Entry entry) {
  return static_cast<uint64_t>(entry & ((Entry{1} << kHalfBits<Entry>)-1));
}

}  // namespace sortwire::cpu
