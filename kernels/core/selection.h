// Which entries of each sorted row a job keeps. Every API decodes its request into one Selection, which then
// travels whole to the kernels.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>

namespace sortwire {

// How many of `length` things are left if the first `start` are skipped and at most `most` are kept.
template <std::unsigned_integral T>
constexpr T count_within(T length, std::type_identity_t<T> start, std::type_identity_t<T> most) {
  return std::min(length - std::min(length, start), most);
}

// The default is a full sort.
struct Selection {
  // A top-k has one. If it has a k for each row too, this is a bound on them all.
  std::optional<uint64_t> k = {};
  uint64_t start = 0;
  // Whether a top-k's entries stay in the order of the input.
  bool is_unsorted = false;
  bool has_row_k = false;
  // Whether each equal row has a length, past which its keys do not count.
  bool has_lengths = false;

  constexpr uint64_t kept_of(uint64_t length) const {
    return count_within(length, start, k.value_or(length));
  }
  // Whether the result is the beginning of the sorted row.
  constexpr bool is_prefix() const { return start == 0 && !is_unsorted; }
  uint32_t revision() const { return is_prefix() && !has_lengths ? 0 : 1; }
};

}  // namespace sortwire
