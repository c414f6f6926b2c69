// A conformance case through the C API's structs, in either kind of memory.
#pragma once

#include <algorithm>

#include "kernels/c_api/sortwire.h"
#include "tests/kernels/backends.h"

namespace sortwire::test {

inline Blob with_gaps(const Blob& column, const RowShape& rows, uint64_t stride, uint64_t width) {
  Blob spaced(rows.count == 0 ? 0 : ((rows.count - 1) * stride + rows.length) * width);
  for (uint64_t row = 0; row < rows.count; ++row) {
    std::copy_n(column.data() + row * rows.length * width, rows.length * width,
                spaced.data() + row * stride * width);
  }
  return spaced;
}

inline std::vector<uint8_t> bits_with_gaps(const std::vector<uint8_t>& bitmap, const RowShape& rows,
                                           uint64_t stride) {
  std::vector<uint8_t> spaced(bitmap_bytes((rows.count - 1) * stride + rows.length));
  for (uint64_t i = 0; i < rows.element_count; ++i) {
    const uint64_t place = i / rows.length * stride + i % rows.length;
    spaced[place / 8] |= bit_at(bitmap.data(), i) ? 1 << place % 8 : 0;
  }
  return spaced;
}

inline uint64_t job_flags(const JobShape& shape) {
  const auto flag = [](bool is_set, uint64_t bit) { return is_set ? bit : 0; };
  return flag(shape.returns_keys, SORTWIRE_RETURN_KEYS) |
         flag(shape.index_type == IndexType::kU32, SORTWIRE_RETURN_U32_INDICES) |
         flag(shape.index_type == IndexType::kI64, SORTWIRE_RETURN_I64_INDICES) |
         flag(shape.rows.is_ragged, SORTWIRE_RAGGED_ROWS) |
         flag(shape.selection.k.has_value(), SORTWIRE_TOP_K) |
         flag(shape.selection.has_row_k, SORTWIRE_K_PER_ROW) |
         flag(shape.selection.is_unsorted, SORTWIRE_UNSORTED) |
         flag(shape.selection.has_lengths, SORTWIRE_ROW_LENGTHS) |
         flag(shape.groups.count.has_value(), SORTWIRE_GROUP_COUNT);
}

inline void check_status(int status) {
  if (status != SORTWIRE_OK) throw Error(sortwire_last_error());
}

void add_text_and_nulls(const Case& given, uint64_t stride, uint64_t room, auto& arrays,
                        std::vector<sortwire_key_column>& keys) {
  const JobShape& shape = given.shape;
  const RowShape& rows = shape.rows;
  for (const auto& [i, offsets] : given.text_offsets) {
    keys[i].text_offsets = arrays.upload(offsets);
    keys[i].result_text_offsets = reinterpret_cast<uint64_t*>(arrays.allocate((room + 1) * sizeof(uint64_t)));
  }
  for (const auto& [i, bitmap] : given.validity) {
    keys[i].null_order = shape.keys[i].nulls == NullOrder::kLast ? SORTWIRE_NULLS_LAST : SORTWIRE_NULLS_FIRST;
    keys[i].validity = arrays.upload(stride <= rows.length ? bitmap : bits_with_gaps(bitmap, rows, stride));
    keys[i].result_validity = reinterpret_cast<uint8_t*>(arrays.allocate(bitmap_bytes(room)));
  }
}

inline std::vector<sortwire_condition> conditions_of(const Case& given) {
  std::vector<sortwire_condition> where;
  for (const auto& [column, comparison, constants] : given.where) {
    const std::vector<uint64_t>& offsets = constants.text_offsets;
    where.push_back({sizeof(sortwire_condition), column, static_cast<uint32_t>(comparison),
                     static_cast<uint32_t>(constants.type), constants.bytes.data(),
                     offsets.empty() ? constants.bytes.size() / width_of(constants.type) : offsets.size() - 1,
                     offsets.data()});
  }
  return where;
}

// With arrays aligned only to their elements, and gaps between equal rows. Calls run(job, arrays).
template <typename Arrays>
Answer run_as_struct(const Case& given, const auto& run) {
  const JobShape& shape = given.shape;
  const RowShape& rows = shape.rows;
  const uint64_t stride =
      rows.is_ragged ? 0 : rows.length + (given.text_offsets.empty() ? rows.count % 4 * 19 : 0);
  // With a k for each row, a k of 0 means no cap.
  const uint64_t room = shape.selection.has_row_k && shape.selection.k == 0 ? rows.element_count
                        : shape.has_result_offsets() ? rows.most_kept(shape.selection.k.value_or(0))
                                                     : shape.max_result_count();
  Arrays arrays;
  std::vector<sortwire_key_column> keys;
  std::vector<sortwire_value_column> values;
  std::vector<void*> results;
  for (size_t i = 0; i < shape.column_count(); ++i) {
    const uint64_t width = shape.width(i);
    const void* input = stride <= rows.length
                            ? arrays.upload(given.columns[i], width)
                            : arrays.upload(with_gaps(given.columns[i], rows, stride, width), width);
    results.push_back(arrays.allocate(!shape.returns(i)  ? 0
                                      : shape.is_text(i) ? given.columns[i].size()
                                                         : shape.groups.count.value_or(room) * width,
                                      width));
    if (shape.is_key(i)) {
      const KeyOrder& order = shape.keys[i];
      keys.push_back({sizeof(sortwire_key_column), input, results[i], static_cast<uint32_t>(order.type),
                      static_cast<uint16_t>(order.direction), static_cast<uint16_t>(order.nans)});
    } else {
      values.push_back({sizeof(sortwire_value_column), input, results[i], width});
    }
  }
  add_text_and_nulls(given, stride, room, arrays, keys);
  const std::vector<sortwire_condition> where = conditions_of(given);
  Answer answer = blank_answer(given);
  const bool hides_longest = rows.is_ragged && rows.count % 2 == 0 && rows.element_count <= kLongestRowForU32;
  const sortwire_job job{
      .struct_size = sizeof(sortwire_job),
      .flags = job_flags(shape),
      .keys = keys.data(),
      .key_count = keys.size(),
      .values = values.data(),
      .value_count = values.size(),
      .row_count = rows.count,
      .row_length = hides_longest ? 0 : rows.length,
      .row_stride = stride,
      .row_offsets = arrays.upload(given.row_offsets),
      .element_count = rows.element_count,
      .k = shape.selection.k.value_or(0),
      .row_k = arrays.upload(given.row_k),
      .indices = arrays.allocate(room * shape.index_width(), shape.index_width()),
      .result_offsets =
          reinterpret_cast<uint64_t*>(arrays.allocate(answer.result_offsets.size() * sizeof(uint64_t))),
      .start = shape.selection.start,
      .lengths = arrays.upload(given.lengths),
      .where = where.data(),
      .condition_count = where.size(),
      .group_columns = shape.groups.columns,
      .group_count = shape.groups.count.value_or(0),
      .group_offsets = arrays.upload(answer.group_offsets),
      .result_sizes = arrays.upload(answer.sizes),
      .ties = shape.ties ? static_cast<uint64_t>(*shape.ties) : 0,
  };
  run(job, arrays);

  for (size_t i = 0; i < results.size(); ++i) Arrays::download(answer.columns[i], results[i]);
  for (auto& [i, offsets] : answer.of_keys.text_offsets)
    Arrays::download(offsets, keys[i].result_text_offsets);
  for (auto& [i, bitmap] : answer.of_keys.validity) Arrays::download(bitmap, keys[i].result_validity);
  Arrays::download(answer.indices, job.indices);
  Arrays::download(answer.result_offsets, job.result_offsets);
  Arrays::download(answer.group_offsets, job.group_offsets);
  Arrays::download(answer.sizes, job.result_sizes);
  trim(given, answer);
  return answer;
}

}  // namespace sortwire::test
