// How a job's elements divide into rows, and where each row's result goes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/core/error.h"
#include "kernels/core/selection.h"
#include "kernels/core/sizes.h"

namespace sortwire {

struct RowShape {
  uint64_t count = 0;
  // Ragged rows are no longer than this.
  uint64_t length = 0;
  uint64_t element_count = 0;
  // Elements from the start of one equal row to the start of the next, in the input.
  uint64_t stride = 0;
  bool is_ragged = false;

  static RowShape equal(uint64_t count, uint64_t length) {
    return {count, length, checked_multiply(count, length), length, false};
  }
  static RowShape ragged(uint64_t count, uint64_t longest, uint64_t element_count) {
    return {count, longest, element_count, 0, true};
  }

  static RowShape dividing(uint64_t element_count, uint64_t length) {
    if (element_count == 0) return equal(0, length);
    if (length == 0 || element_count % length != 0) {
      throw InvalidArgument("row_length is ", length, "; expected it to divide the number of keys, ",
                            element_count);
    }
    return equal(element_count / length, length);
  }

  // Elements from the first of the input to its last, gaps between rows included.
  uint64_t extent() const { return is_ragged || count == 0 ? element_count : (count - 1) * stride + length; }

  // A bound on the elements that remain if no row keeps more than `kept`.
  uint64_t most_kept(uint64_t kept) const {
    return kept != 0 && count > element_count / kept ? element_count : count * kept;
  }
};

struct Row {
  uint64_t begin = 0;
  // The lengths leave out the keys that do not count, and the slots that are unused.
  uint64_t length = 0;
  uint64_t result_begin = 0;
  uint64_t result_length = 0;
  uint64_t number = 0;
};

// Finds rows. It is a plain value, usable in a GPU kernel when its pointers are the device's.
struct RowLayout {
  RowShape shape;
  const uint64_t* offsets = nullptr;
  // Every row's result has this length. With result offsets, it is a bound on the longest.
  uint64_t result_length = 0;
  const uint64_t* result_offsets = nullptr;
  Selection selection = {};
  // How many keys of each row count, once `dropped` is taken off.
  const int64_t* lengths = nullptr;
  uint64_t dropped = 0;
  // A dry run has no pointers to tell that from.
  bool has_result_offsets = false;

  // Finds a row as if there were no offsets and no lengths.
  constexpr Row regular(uint64_t i) const {
    return {i * shape.stride, shape.length, i * result_length, result_length, i};
  }

  // Finds a row as if there were no lengths.
  constexpr Row padded(uint64_t i) const {
    Row row = regular(i);
    if (offsets != nullptr) {
      row.begin = offsets[i];
      row.length = offsets[i + 1] - row.begin;
    }
    if (result_offsets != nullptr) {
      row.result_begin = result_offsets[i];
      row.result_length = result_offsets[i + 1] - row.result_begin;
    }
    return row;
  }

  constexpr Row operator[](uint64_t i) const {
    Row row = padded(i);
    if (lengths != nullptr) {
      row.length = count_within<uint64_t>(std::max<int64_t>(lengths[i], 0), dropped, row.length);
      row.result_length = count_within(row.length, selection.start, row.result_length);
    }
    return row;
  }

  // The slots that a row takes in a top-k's result. The result offsets are the sums of these.
  constexpr uint64_t slot_count(uint64_t i, const uint64_t* row_k) const {
    const uint64_t length = offsets == nullptr ? shape.length : offsets[i + 1] - offsets[i];
    const uint64_t count = count_within(length, selection.start, result_length);
    return selection.has_row_k ? std::min(count, row_k[i]) : count;
  }

  // Where a row would begin if there were no gaps between rows.
  constexpr uint64_t packed_begin(const Row& row) const {
    return shape.is_ragged ? row.begin : row.number * shape.length;
  }
};

inline uint64_t check_row_offsets(std::span<const uint64_t> offsets, uint64_t element_count) {
  if (offsets.empty())
    throw InvalidArgument("row_offsets is empty; expected one entry more than there are rows");
  if (offsets.front() != 0) throw InvalidArgument("row_offsets[0] is ", offsets.front(), "; expected 0");
  uint64_t longest = 0;
  for (size_t i = 1; i < offsets.size(); ++i) {
    if (offsets[i] < offsets[i - 1]) {
      throw InvalidArgument("row_offsets[", i, "] is ", offsets[i], ", less than row_offsets[", i - 1,
                            "] = ", offsets[i - 1], "; offsets must not decrease");
    }
    longest = std::max(longest, offsets[i] - offsets[i - 1]);
  }
  if (offsets.back() != element_count) {
    throw InvalidArgument("row_offsets[", offsets.size() - 1, "] is ", offsets.back(),
                          "; expected the last offset to be the number of keys, ", element_count);
  }
  return longest;
}

}  // namespace sortwire
