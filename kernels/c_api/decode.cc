#include "kernels/c_api/decode.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "kernels/core/overlap.h"

namespace sortwire::c_api {
namespace {

template <typename Struct>
const Struct& checked_struct(const Struct* structs, size_t i, std::string_view name) {
  if (structs == nullptr) throw InvalidArgument(name, " is null");
  if (structs[i].struct_size != sizeof(Struct)) {
    throw InvalidArgument(name, ": struct_size is ", structs[i].struct_size, "; expected ", sizeof(Struct));
  }
  return structs[i];
}

// A program built against 0.1.0 has a shorter struct, and means zero by the fields that it lacks.
sortwire_job current_job(const sortwire_job* job) {
  constexpr size_t kFirstSize = offsetof(sortwire_job, start);
  if (job == nullptr || job->struct_size != kFirstSize) return checked_struct(job, 0, "job");
  sortwire_job current{};
  std::memcpy(&current, job, kFirstSize);
  return current;
}

KeyOrder decode_order(const sortwire_key_column& column, size_t i) {
  if (!is_key_type(column.type)) {
    throw InvalidArgument("keys[", i, "].type is ", column.type, "; expected SORTWIRE_I8 to SORTWIRE_F8E5M2");
  }
  if (column.direction > SORTWIRE_DESCENDING) {
    throw InvalidArgument("keys[", i, "].direction is ", column.direction,
                          "; expected SORTWIRE_ASCENDING or SORTWIRE_DESCENDING");
  }
  if (column.nan_order > SORTWIRE_NANS_GREATEST) {
    throw InvalidArgument("keys[", i, "].nan_order is ", column.nan_order,
                          "; expected SORTWIRE_NANS_LAST or SORTWIRE_NANS_GREATEST");
  }
  return {static_cast<KeyType>(column.type), static_cast<Direction>(column.direction),
          static_cast<NanOrder>(column.nan_order)};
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
  constexpr uint64_t kKnownFlags = 2 * SORTWIRE_ROW_LENGTHS - SORTWIRE_RETURN_KEYS;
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
  shape.start = job.start;
  shape.is_unsorted = has(SORTWIRE_UNSORTED);
  if (has(SORTWIRE_ROW_LENGTHS)) set_length_count(shape, job.row_count);
  shape.returns_keys = has(SORTWIRE_RETURN_KEYS);
  if (has(SORTWIRE_RETURN_U32_INDICES)) shape.index_type = IndexType::kU32;
  if (has(SORTWIRE_RETURN_I64_INDICES)) shape.index_type = IndexType::kI64;
  shape.has_row_k = has(SORTWIRE_K_PER_ROW);
  if (has(SORTWIRE_TOP_K)) shape.k = shape.has_row_k && job.k == 0 ? UINT64_MAX : job.k;
}

// As the structs spell it.
std::string name_of(ArrayId id) {
  if (id == kResultOffsets) return "result_offsets";
  return id.name() + (id.is_column() ? id.is_result ? ".result" : ".input" : "");
}

}  // namespace

template <Memory kMemory>
Job<kMemory> decode(const sortwire_job* job) {
  const sortwire_job source = current_job(job);
  Job<kMemory> decoded;
  JobShape& shape = decoded.shape;
  const auto add_column = [&](const auto& column) {
    decoded.columns.push_back(
        {static_cast<const std::byte*>(column.input), static_cast<std::byte*>(column.result)});
  };
  if (source.key_count == 0) throw InvalidArgument("key_count is 0; expected at least one key column");
  for (size_t i = 0; i < source.key_count; ++i) {
    shape.keys.push_back(decode_order(checked_struct(source.keys, i, "keys"), i));
    add_column(source.keys[i]);
  }
  for (size_t i = 0; i < source.value_count; ++i) {
    shape.value_widths.push_back(checked_struct(source.values, i, "values").width);
    if (shape.value_widths.back() == 0)
      throw InvalidArgument("values[", i, "].width is 0; expected 1 or more");
    add_column(source.values[i]);
  }
  shape.rows = decode_rows(source);
  decode_flags(source, shape);
  if (shape.result_width() == 0)
    throw InvalidArgument("flags asks for no keys or indices, and there are no values");
  check_index_type(shape);

  decoded.indices = static_cast<std::byte*>(source.indices);
  if (shape.rows.is_ragged) decoded.row_offsets = source.row_offsets;
  if (shape.has_row_k) decoded.row_k = source.row_k;
  if (shape.has_lengths) decoded.lengths = source.lengths;
  if (shape.has_result_offsets()) decoded.result_offsets = source.result_offsets;
  return decoded;
}

template <Memory kMemory>
void check_arrays(const Job<kMemory>& job, uint64_t result_count, DeviceSpan scratch) {
  OverlapCheck overlaps;
  const auto check = [&](DeviceSpan memory, const std::string& name, uint64_t alignment, bool is_written) {
    if (memory.size == 0) return;
    if (memory.data == nullptr) throw InvalidArgument(name, " is null");
    if (reinterpret_cast<uintptr_t>(memory.data) % alignment != 0)
      throw InvalidArgument(name, " is not aligned to ", alignment, " bytes");
    overlaps.add({memory.data, memory.size}, name, is_written);
  };
  for (const JobArray& array : arrays_of(job.shape, result_count))
    check({job.start_of(array), array.bytes()}, name_of(array), array.alignment(), array.is_result);
  check(scratch, "scratch", 1, true);
  overlaps.run();
}

template HostJob decode(const sortwire_job*);
template DeviceJob decode(const sortwire_job*);
template void check_arrays(const HostJob&, uint64_t, DeviceSpan);
template void check_arrays(const DeviceJob&, uint64_t, DeviceSpan);

}  // namespace sortwire::c_api
