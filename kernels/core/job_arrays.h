// The one list of a job's arrays. Whatever checks, counts, copies or sends them loops over it, so a new array
// needs only its line here, its pointer in Job, and its field in each API.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/core/job_shape.h"

namespace sortwire {

// They are numbered as in the protocol, which has no need of the last.
enum class ArrayKind : int {
  kRowOffsets = 1,
  kRowK,
  kKeys,
  kValues,
  kIndices,
  kLengths,
  kTextOffsets,
  kValidity,
  kGroupOffsets,
  kRanks,
  kSizes
};

struct ArrayId {
  ArrayKind kind;
  // It counts within its kind.
  uint32_t column = 0;
  bool is_result = false;

  static ArrayId of_column(const JobShape& shape, size_t column, bool is_result = false) {
    if (shape.is_key(column)) return {ArrayKind::kKeys, static_cast<uint32_t>(column), is_result};
    return {ArrayKind::kValues, static_cast<uint32_t>(column - shape.keys.size()), is_result};
  }

  bool is_column() const { return kind == ArrayKind::kKeys || kind == ArrayKind::kValues; }
  // Whether it has an entry for each row, and not for each key.
  bool describes_rows() const {
    return kind == ArrayKind::kRowOffsets || kind == ArrayKind::kRowK || kind == ArrayKind::kLengths;
  }
  // Whether it goes with a key column's data.
  bool describes_keys() const { return kind == ArrayKind::kTextOffsets || kind == ArrayKind::kValidity; }
  // Whether other arrays are read by its values, which must then not change once they are checked.
  bool holds_counts() const { return describes_rows() || kind == ArrayKind::kTextOffsets; }
  // Returns a column's number among all the job's columns.
  size_t number(const JobShape& shape) const {
    return kind == ArrayKind::kValues ? shape.keys.size() + column : column;
  }

  // It is named as a request spells it: "keys[0]", "row_offsets".
  std::string name() const {
    const std::string subscript =
        is_column() || describes_keys() || column != 0 ? '[' + std::to_string(column) + ']' : "";
    switch (kind) {
      case ArrayKind::kRowOffsets: return "row_offsets" + subscript;
      case ArrayKind::kRowK: return "row_k" + subscript;
      case ArrayKind::kKeys: return "keys" + subscript;
      case ArrayKind::kValues: return "values" + subscript;
      case ArrayKind::kIndices: return "indices" + subscript;
      case ArrayKind::kLengths: return "lengths" + subscript;
      case ArrayKind::kTextOffsets: return "keys" + subscript + ".text_offsets";
      case ArrayKind::kValidity: return "keys" + subscript + ".validity";
      case ArrayKind::kGroupOffsets: return "group_offsets" + subscript;
      case ArrayKind::kRanks: return "ranks" + subscript;
      case ArrayKind::kSizes: return "result_sizes" + subscript;
    }
    return concat("array kind ", static_cast<int>(kind));
  }

  auto operator<=>(const ArrayId&) const = default;
};

inline constexpr ArrayId kRowOffsets{ArrayKind::kRowOffsets};
inline constexpr ArrayId kRowK{ArrayKind::kRowK};
inline constexpr ArrayId kLengths{ArrayKind::kLengths};
inline constexpr ArrayId kResultOffsets{ArrayKind::kRowOffsets, 0, true};
inline constexpr ArrayId kIndices{ArrayKind::kIndices, 0, true};
inline constexpr ArrayId kRanks{ArrayKind::kRanks, 0, true};
inline constexpr ArrayId kGroupOffsets{ArrayKind::kGroupOffsets, 0, true};
inline constexpr ArrayId kSizes{ArrayKind::kSizes, 0, true};

struct JobArray : ArrayId {
  uint64_t count;
  uint64_t width;
  // Whether it is a result that the job's ResultSizes may show to be shorter.
  bool may_shrink = false;

  uint64_t bytes() const { return checked_multiply(count, width); }
  uint64_t alignment() const { return kind == ArrayKind::kValues ? 1 : width; }
  // Whether it is a result with an entry for each key, and what each byte of an unused one is.
  bool holds_entries() const { return is_result && !describes_rows(); }
  int unused_byte() const { return kind == ArrayKind::kIndices || kind == ArrayKind::kRanks ? 0xff : 0; }
};

// The column has `count` elements. Text's result has room for all of it, since only the sort shows how much
// is used.
inline void add_column_arrays(const JobShape& shape, size_t column, uint64_t count, bool is_result,
                              std::vector<JobArray>& arrays) {
  const ArrayId id = ArrayId::of_column(shape, column, is_result);
  if (shape.is_text(column)) {
    arrays.push_back(
        {{ArrayKind::kTextOffsets, id.column, is_result}, checked_add(count, 1), sizeof(uint64_t)});
    arrays.push_back({id, shape.extents[column].text_bytes, 1});
  } else {
    arrays.push_back({id, count, shape.width(column)});
  }
  if (shape.has_nulls(column) && !(is_result && shape.groups.count))
    arrays.push_back({{ArrayKind::kValidity, id.column, is_result},
                      is_result ? bitmap_bytes(count) : shape.extents[column].validity_bytes,
                      1});
}

// The inputs and then the results, each in the order that a stream sends them.
inline std::vector<JobArray> arrays_of(const JobShape& shape, ResultSizes sizes) {
  std::vector<JobArray> arrays;
  arrays.reserve(2 * shape.column_count() + 4);
  const RowShape& rows = shape.rows;
  if (rows.is_ragged) arrays.push_back({kRowOffsets, checked_add(rows.count, 1), sizeof(uint64_t)});
  if (shape.selection.has_row_k) arrays.push_back({kRowK, rows.count, sizeof(uint64_t)});
  if (shape.selection.has_lengths) arrays.push_back({kLengths, rows.count, sizeof(int64_t)});
  for (size_t i = 0; i < shape.column_count(); ++i) add_column_arrays(shape, i, rows.extent(), false, arrays);
  if (shape.has_result_offsets())
    arrays.push_back({kResultOffsets, checked_add(rows.count, 1), sizeof(uint64_t)});
  if (shape.has_groups()) arrays.push_back({kGroupOffsets, sizes.groups + 1, sizeof(uint64_t)});
  for (size_t i = 0; i < shape.column_count(); ++i) {
    if (shape.returns(i))
      add_column_arrays(shape, i, shape.has_distinct_keys() ? sizes.groups : sizes.entries, true, arrays);
  }
  for (JobArray& array : arrays) array.may_shrink = array.is_result && shape.reports_sizes();
  if (shape.index_type) {
    arrays.push_back({shape.ties ? kRanks : kIndices, sizes.entries, shape.index_width(),
                      shape.has_groups() && shape.selection.k});
  }
  if (shape.reports_sizes()) arrays.push_back({kSizes, 2, sizeof(uint64_t)});
  return arrays;
}

inline std::vector<JobArray> arrays_of(const JobShape& shape, uint64_t result_count) {
  return arrays_of(shape, {shape.max_group_count(), result_count});
}

// They have room for the largest result.
inline std::vector<JobArray> arrays_of(const JobShape& shape) {
  return arrays_of(shape, shape.max_result_count());
}

// It adds up the arrays for which counts(array) is true.
inline uint64_t array_bytes(const JobShape& shape, const auto& counts) {
  uint64_t bytes = 0;
  for (const JobArray& array : arrays_of(shape))
    bytes = checked_add(bytes, counts(array) ? array.bytes() : 0);
  return bytes;
}

inline uint64_t array_bytes(const JobShape& shape) {
  return array_bytes(shape, [](const JobArray&) { return true; });
}

// It adds up the arrays that describe rows.
inline uint64_t row_bytes(const JobShape& shape) {
  return array_bytes(shape, [](const JobArray& array) { return array.describes_rows(); });
}

}  // namespace sortwire
