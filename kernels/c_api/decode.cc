#include "kernels/c_api/decode.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>

#include "kernels/c_api/structs.h"
#include "kernels/core/set_grouping.h"
#include "kernels/core/set_where.h"

namespace sortwire::c_api {
namespace {

// A job may end before `where`, which it then lacks.
sortwire_job read_job(const sortwire_job* job) {
  if (job == nullptr || job->struct_size != offsetof(sortwire_job, where)) return read_struct(job, 0, "job");
  sortwire_job whole{};
  std::memcpy(&whole, job, job->struct_size);
  return whole;
}

Where::Condition decode_condition(const sortwire_condition& condition, const std::string& name) {
  if (!is_key_type(condition.constant_type))
    throw InvalidArgument(name, ".constant_type is ", condition.constant_type,
                          "; expected SORTWIRE_I8 to SORTWIRE_TEXT");
  const uint64_t count = condition.constant_count;
  check_constant_count(count);
  Constants constants{static_cast<KeyType>(condition.constant_type)};
  uint64_t size = count * width_of(constants.type);
  if (constants.type == KeyType::kText && count != 0) {
    if (condition.text_offsets == nullptr) throw InvalidArgument(name, ".text_offsets is null");
    constants.text_offsets.assign(condition.text_offsets, condition.text_offsets + count + 1);
    size = constants.text_offsets.back();
  }
  const auto* bytes = static_cast<const std::byte*>(condition.constants);
  if (bytes == nullptr && size != 0) throw InvalidArgument(name, ".constants is null");
  constants.bytes.assign(bytes, bytes + size);
  return {condition.column, comparison_of(condition.comparison, name), std::move(constants)};
}

KeyOrder decode_order(const sortwire_key_column& column, size_t i) {
  if (!is_key_type(column.type)) {
    throw InvalidArgument("keys[", i, "].type is ", column.type, "; expected SORTWIRE_I8 to SORTWIRE_TEXT");
  }
  if (column.direction > SORTWIRE_NO_DIRECTION) {
    throw InvalidArgument("keys[", i, "].direction is ", column.direction,
                          "; expected SORTWIRE_ASCENDING, SORTWIRE_DESCENDING or SORTWIRE_NO_DIRECTION");
  }
  if (column.nan_order > SORTWIRE_NANS_GREATEST) {
    throw InvalidArgument("keys[", i, "].nan_order is ", column.nan_order,
                          "; expected SORTWIRE_NANS_LAST or SORTWIRE_NANS_GREATEST");
  }
  if (column.null_order > SORTWIRE_NULLS_FIRST ||
      (column.null_order == SORTWIRE_NO_NULLS && column.validity != nullptr)) {
    throw InvalidArgument(
        "keys[", i, "].null_order is ", column.null_order,
        "; expected SORTWIRE_NULLS_LAST or SORTWIRE_NULLS_FIRST, or else SORTWIRE_NO_NULLS and no validity");
  }
  return {static_cast<KeyType>(column.type), static_cast<Direction>(column.direction),
          static_cast<NanOrder>(column.nan_order),
          column.null_order == SORTWIRE_NULLS_FIRST ? NullOrder::kFirst : NullOrder::kLast};
}

RowShape decode_rows(const sortwire_job& job) {
  if ((job.flags & SORTWIRE_RAGGED_ROWS) != 0) {
    const uint64_t longest =
        job.row_length == 0 ? job.element_count : std::min(job.row_length, job.element_count);
    return RowShape::ragged(job.row_count, longest, job.element_count);
  }
  RowShape rows = RowShape::equal(job.row_count, job.row_length);
  if (job.row_stride != 0) rows.stride = job.row_stride;
  checked_add(checked_multiply(rows.count, rows.stride), rows.length);
  return rows;
}

void decode_flags(const sortwire_job& job, JobShape& shape) {
  const auto has = [&](uint64_t flag) { return (job.flags & flag) != 0; };
  constexpr uint64_t kKnownFlags = 2 * SORTWIRE_GROUP_COUNT - SORTWIRE_RETURN_KEYS;
  if (has(~kKnownFlags))
    throw InvalidArgument("flags is ", job.flags, ", which has bits that are no job's flags");
  if (has(SORTWIRE_RETURN_U32_INDICES) && has(SORTWIRE_RETURN_I64_INDICES)) {
    throw InvalidArgument("flags asks for both u32 and i64 indices; expected one type");
  }
  if (!has(SORTWIRE_TOP_K)) {
    if (has(SORTWIRE_K_PER_ROW)) throw InvalidArgument("flags has SORTWIRE_K_PER_ROW without SORTWIRE_TOP_K");
    if (has(SORTWIRE_UNSORTED)) throw InvalidArgument("flags has SORTWIRE_UNSORTED without SORTWIRE_TOP_K");
    if (job.start != 0) throw InvalidArgument("start is ", job.start, ", but flags lacks SORTWIRE_TOP_K");
  }
  Selection selection{.start = job.start,
                      .is_unsorted = has(SORTWIRE_UNSORTED),
                      .has_row_k = has(SORTWIRE_K_PER_ROW),
                      .has_lengths = has(SORTWIRE_ROW_LENGTHS)};
  if (has(SORTWIRE_TOP_K) && (job.k != 0 || !selection.has_row_k)) selection.k = job.k;
  set_selection(shape, selection, job.row_count, job.row_count);
  shape.returns_keys = has(SORTWIRE_RETURN_KEYS);
  if (has(SORTWIRE_RETURN_U32_INDICES)) shape.index_type = IndexType::kU32;
  if (has(SORTWIRE_RETURN_I64_INDICES)) shape.index_type = IndexType::kI64;
}

void decode_grouping(const sortwire_job& job, JobShape& shape) {
  Grouping groups{job.group_columns};
  if ((job.flags & SORTWIRE_GROUP_COUNT) != 0) groups.count = job.group_count;
  if (job.group_count != 0 && !groups.count)
    throw InvalidArgument("group_count is ", job.group_count, ", but flags lacks SORTWIRE_GROUP_COUNT");
  std::optional<Ties> ties;
  if (job.ties != SORTWIRE_NO_RANKS) ties = ties_of(static_cast<int64_t>(job.ties), Ties::kGroupNumber);
  set_grouping(shape, groups, ties);
}

// Names an array as the structs spell it.
std::string name_of(ArrayId id) {
  if (id == kResultOffsets) return "result_offsets";
  if (id == kRanks) return kIndices.name();
  if (id.describes_keys() && id.is_result) return id.name().insert(id.name().find('.') + 1, "result_");
  return id.name() + (id.is_column() ? id.is_result ? ".result" : ".input" : "");
}

// Only its offsets tell how long a column's text is.
template <Memory kMemory>
uint64_t find_text_bytes(const Job<kMemory>& job, size_t i) {
  const RowShape& rows = job.shape.rows;
  if (kMemory == Memory::kDevice)
    throw InvalidArgument("keys[", i, "].type is SORTWIRE_TEXT, which only sortwire_run_on_host takes");
  if (job.shape.returns_keys && rows.extent() < rows.element_count)
    throw InvalidArgument("row_stride is less than row_length, so the text of keys[", i,
                          "] might not fit its result");
  const uint64_t* offsets = job.columns[i].text_offsets;
  if (offsets == nullptr || reinterpret_cast<uintptr_t>(offsets) % sizeof(uint64_t) != 0)
    throw InvalidArgument("keys[", i, "].text_offsets is null, or not aligned to 8 bytes");
  return offsets[rows.extent()];
}

}  // namespace

template <Memory kMemory>
Job<kMemory> decode(const sortwire_job* job) {
  const sortwire_job source = read_job(job);
  Job<kMemory> decoded;
  JobShape& shape = decoded.shape;
  if (source.key_count == 0) throw InvalidArgument("key_count is 0; expected at least one key column");
  std::vector<size_t> with_nulls;
  for (size_t i = 0; i < source.key_count; ++i) {
    const auto& keys = read_struct(source.keys, i, "keys");
    shape.keys.push_back(decode_order(keys, i));
    decoded.columns.push_back({static_cast<const std::byte*>(keys.input),
                               static_cast<std::byte*>(keys.result), keys.text_offsets,
                               keys.result_text_offsets, keys.validity, keys.result_validity});
    if (keys.null_order != SORTWIRE_NO_NULLS) with_nulls.push_back(i);
  }
  for (size_t i = 0; i < source.value_count; ++i) {
    const auto& values = read_struct(source.values, i, "values");
    if (values.width == 0) throw InvalidArgument("values[", i, "].width is 0; expected 1 or more");
    shape.value_widths.push_back(values.width);
    decoded.columns.push_back(
        {static_cast<const std::byte*>(values.input), static_cast<std::byte*>(values.result)});
  }
  shape.rows = decode_rows(source);
  decode_flags(source, shape);
  std::vector<Where::Condition> conditions;
  // NOLINTBEGIN(performance-inefficient-vector-operation): the count is unchecked, and may be anything.
  for (size_t i = 0; i < source.condition_count; ++i)
    conditions.push_back(decode_condition(read_struct(source.where, i, "where"), concat("where[", i, "]")));
  // NOLINTEND(performance-inefficient-vector-operation)
  set_where(shape, std::move(conditions));
  decode_grouping(source, shape);
  if (shape.result_width() == 0 && !shape.has_groups())
    throw InvalidArgument("flags asks for no keys or indices, and there are no values");
  check_index_type(shape);
  for (const size_t i : with_nulls) set_validity_bytes(shape, i, bitmap_bytes(shape.rows.extent()));
  for (size_t i = 0; i < shape.keys.size(); ++i) {
    if (shape.is_text(i)) shape.extent_of(i).text_bytes = find_text_bytes(decoded, i);
  }

  decoded.indices = static_cast<std::byte*>(source.indices);
  if (shape.rows.is_ragged) decoded.row_offsets = source.row_offsets;
  if (shape.selection.has_row_k) decoded.row_k = source.row_k;
  if (shape.selection.has_lengths) decoded.lengths = source.lengths;
  if (shape.has_result_offsets()) decoded.result_offsets = source.result_offsets;
  decoded.group_offsets = source.group_offsets;
  decoded.sizes = reinterpret_cast<ResultSizes*>(source.result_sizes);
  return decoded;
}

template <Memory kMemory>
void check_arrays(const Job<kMemory>& job, uint64_t result_count, DeviceSpan scratch) {
  ArrayCheck check;
  for (const JobArray& array : arrays_of(job.shape, result_count))
    check.add(job.start_of(array), array.bytes(), name_of(array), array.alignment(), array.is_result);
  check.add(scratch.data, scratch.size, "scratch", 1, true);
  check.run();
}

template HostJob decode(const sortwire_job*);
template DeviceJob decode(const sortwire_job*);
template void check_arrays(const HostJob&, uint64_t, DeviceSpan);
template void check_arrays(const DeviceJob&, uint64_t, DeviceSpan);

}  // namespace sortwire::c_api
