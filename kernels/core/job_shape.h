#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/error.h"
#include "kernels/core/grouping.h"
#include "kernels/core/key_type.h"
#include "kernels/core/rows.h"
#include "kernels/core/sizes.h"
#include "kernels/core/where.h"

namespace sortwire {

inline constexpr uint64_t kLongestRowForU32 = uint64_t{1} << 32;

// The sizes of a key column's text, and of the bitmap that says which of its keys are valid, and not null.
struct KeyExtent {
  uint64_t text_bytes = 0;
  uint64_t validity_bytes = 0;
};

constexpr uint64_t bitmap_bytes(uint64_t bits) { return bits / 8 + (bits % 8 != 0 ? 1 : 0); }
constexpr bool bit_at(const uint8_t* bitmap, uint64_t i) { return (bitmap[i / 8] >> i % 8 & 1) != 0; }

// Types, counts and options: all that routing and memory needs depend on. Columns are numbered with the key
// columns first, then the value columns.
struct JobShape {
  std::vector<KeyOrder> keys;
  std::vector<uint64_t> value_widths;
  RowShape rows;
  Selection selection = {};
  bool returns_keys = false;
  // It is absent when indices are not wanted.
  std::optional<IndexType> index_type;
  // There is one for each key column if any has text or nulls, and otherwise none.
  std::vector<KeyExtent> extents = {};
  // A top-k may have it.
  std::shared_ptr<const Where> where = {};
  Grouping groups = {};
  // With it, each key's rank takes the place of the indices. Ranks are in the order of the input.
  std::optional<Ties> ties = {};

  // A plain job has no text and no nulls.
  bool is_plain() const { return extents.empty(); }
  bool is_text(size_t column) const { return is_key(column) && keys[column].type == KeyType::kText; }
  bool has_nulls(size_t column) const {
    return column < extents.size() && extents[column].validity_bytes != 0;
  }
  // All the key columns must be there.
  KeyExtent& extent_of(size_t column) {
    extents.resize(keys.size());
    return extents[column];
  }

  size_t column_count() const { return keys.size() + value_widths.size(); }
  bool is_key(size_t column) const { return column < keys.size(); }
  // The key columns that have a direction come first.
  size_t order_count() const {
    size_t count = keys.size();
    while (count > 0 && keys[count - 1].direction == Direction::kNone) --count;
    return count;
  }
  bool returns(size_t column) const {
    return !is_key(column) || (returns_keys && keys[column].direction != Direction::kNone);
  }
  uint64_t width(size_t column) const {
    return is_key(column) ? width_of(keys[column].type) : value_widths[column - keys.size()];
  }
  uint64_t index_width() const { return index_type ? width_of(*index_type) : 0; }

  uint32_t revision() const {
    return where || reads_ties() ? 3 : std::max(selection.revision(), is_plain() ? 0U : 1U);
  }

  bool has_groups() const { return groups.columns != 0; }
  // Such a job is a sort, and then a step that finds which keys tie.
  bool reads_ties() const { return has_groups() || ties; }
  bool has_distinct_keys() const { return has_groups() && !selection.k; }
  // Whether only the job itself can tell its ResultSizes.
  bool reports_sizes() const { return has_groups() && !groups.count; }
  uint64_t max_group_count() const { return groups.count.value_or(rows.length); }

  bool has_unused_slots() const { return (selection.has_lengths || where) && !has_groups(); }

  bool has_result_offsets() const { return selection.k && (rows.is_ragged || selection.has_row_k); }
  // An unused slot takes the greatest index.
  bool suits_u32_indices() const {
    constexpr uint64_t kLongestRowForF32 = uint64_t{1} << 23;
    if (ties) return rows.length <= (ties == Ties::kAverage ? kLongestRowForF32 : kLongestRowForU32 - 2);
    return rows.length <= kLongestRowForU32 - (selection.has_lengths || where ? 1 : 0);
  }
  uint64_t result_length() const { return has_groups() ? rows.length : selection.kept_of(rows.length); }

  // It is exact for a full sort, and for equal rows with one k and no groups.
  uint64_t max_result_count() const { return rows.most_kept(result_length()); }

  // Bytes that one element takes in all input columns, and that one result takes in all outputs.
  uint64_t input_width() const {
    uint64_t bytes = 0;
    for (size_t i = 0; i < column_count(); ++i) bytes = checked_add(bytes, width(i));
    return bytes;
  }
  uint64_t result_width() const {
    uint64_t bytes = index_width();
    for (size_t i = 0; i < column_count(); ++i) bytes = checked_add(bytes, returns(i) ? width(i) : 0);
    return bytes;
  }
};

inline void check_index_type(const JobShape& shape) {
  if (shape.index_type == IndexType::kU32 && !shape.suits_u32_indices()) {
    throw InvalidArgument("a row of ", shape.rows.length, " keys is too long for ",
                          shape.ties ? "ranks of 32 bits" : "u32 indices", "; set index_type to i64");
  }
}

inline uint64_t count_elements(uint64_t bytes, uint64_t width, const std::string& name) {
  if (width == 0 || bytes % width != 0)
    throw InvalidArgument(name, " has ", bytes, " bytes; expected a multiple of its elements' width, ",
                          width);
  return bytes / width;
}

inline void check_element_count(uint64_t count, uint64_t expected, const std::string& name) {
  if (count != expected)
    throw InvalidArgument(name, " has ", count, " elements; expected ", expected, ", as in keys[0]");
}

// Gives a column a bitmap of that size, which may be longer than it need be.
inline void set_validity_bytes(JobShape& shape, size_t column, uint64_t bytes) {
  if (const uint64_t count = shape.rows.extent(); bytes < bitmap_bytes(count)) {
    throw InvalidArgument("keys[", column, "].validity has ", bytes,
                          " bytes; expected a bit for each of the ", count, " keys, so ", bitmap_bytes(count),
                          " or more");
  }
  if (bytes != 0) shape.extent_of(column).validity_bytes = bytes;
}

inline uint64_t count_texts(uint64_t offset_count, size_t column) {
  if (offset_count == 0)
    throw InvalidArgument("keys[", column,
                          "].text_offsets is empty; expected one entry more than there are keys");
  return offset_count - 1;
}

// Gives a shape that has its rows the selection of a request, whose row_k and lengths have so many entries.
inline void set_selection(JobShape& shape, Selection selection, uint64_t row_k_count, uint64_t length_count) {
  RowShape& rows = shape.rows;
  const auto check_count = [&](uint64_t count, const char* name) {
    // Only such an array can tell how many rows of length 0 there are.
    if (!rows.is_ragged && rows.count == 0 && rows.length == 0) rows.count = count;
    if (count != rows.count)
      throw InvalidArgument(name, " has ", count, " entries; expected one for each of the ", rows.count,
                            " rows");
  };
  if (selection.has_row_k) {
    selection.k = selection.k.value_or(UINT64_MAX);
    check_count(row_k_count, "row_k");
  }
  if (selection.has_lengths) {
    if (rows.is_ragged) throw InvalidArgument("lengths is for rows of equal length, not for ragged rows");
    if (selection.has_row_k && length_count != rows.count)
      throw InvalidArgument("lengths has ", length_count, " entries, but row_k has ", rows.count);
    check_count(length_count, "lengths");
  }
  shape.selection = selection;
}

}  // namespace sortwire
