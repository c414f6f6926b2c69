// The one job that every operation is a spelling of.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/job_arrays.h"

namespace sortwire {

enum class Memory : uint8_t { kHost, kDevice };

// Bytes on a device, which the host can point to but not read.
struct DeviceSpan {
  std::byte* data = nullptr;
  uint64_t size = 0;
};

struct Column {
  const std::byte* input = nullptr;
  std::byte* result = nullptr;
  // Key i of a text column is the bytes from text_offsets[i] to text_offsets[i + 1].
  const uint64_t* text_offsets = nullptr;
  uint64_t* result_text_offsets = nullptr;
  const uint8_t* validity = nullptr;
  uint8_t* result_validity = nullptr;
};

template <Memory kMemory>
struct Job {
  JobShape shape;
  std::vector<Column> columns = std::vector<Column>(shape.column_count());
  // A job with `ties` has its ranks here.
  std::byte* indices = nullptr;
  const uint64_t* row_offsets = nullptr;
  // A shape that has_result_offsets has these. They are worked out before the sort, which reads each row's k
  // from them.
  const uint64_t* result_offsets = nullptr;
  const uint64_t* row_k = nullptr;
  const int64_t* lengths = nullptr;
  uint64_t* group_offsets = nullptr;
  ResultSizes* sizes = nullptr;

  std::byte* start_of(ArrayId id) const {
    const void* start = nullptr;
    visit(*this, id, [&](const void* pointer) { start = pointer; });
    return static_cast<std::byte*>(const_cast<void*>(start));
  }

  void place(ArrayId id, const void* start) {
    visit(*this, id, [&]<typename T>(T*& pointer) { pointer = static_cast<T*>(const_cast<void*>(start)); });
  }

  RowLayout layout() const {
    return {.shape = shape.rows,
            .offsets = row_offsets,
            .result_length = shape.result_length(),
            .result_offsets = shape.selection.k ? result_offsets : row_offsets,
            .selection = shape.selection,
            .lengths = lengths,
            .has_result_offsets = shape.rows.is_ragged || shape.selection.has_row_k};
  }

  // These four read the job's arrays, so they are for a HostJob.
  uint64_t keys_before(uint64_t row) const {
    return shape.rows.is_ragged ? row_offsets[row] : row * shape.rows.stride;
  }
  uint64_t results_before(uint64_t row) const {
    if (shape.has_result_offsets()) return result_offsets[row];
    return shape.rows.is_ragged ? row_offsets[row] : row * shape.result_length();
  }
  uint64_t result_count() const { return results_before(shape.rows.count); }
  // The job must have run.
  std::vector<JobArray> filled_arrays() const {
    return shape.reports_sizes() ? arrays_of(shape, *sizes) : arrays_of(shape, result_count());
  }

  // The sort that a job which reads_ties begins with. It returns nothing until it is given indices or keys.
  Job first_sort() const {
    Job sort = *this;
    sort.shape.groups = {};
    sort.shape.ties.reset();
    // In a template, nvcc 13 ignores the designators of a list that does not name its type.
    sort.shape.selection = Selection{.k = shape.where ? std::optional(shape.rows.length) : std::nullopt,
                                     .has_lengths = shape.selection.has_lengths};
    sort.shape.returns_keys = false;
    sort.shape.value_widths.clear();
    sort.columns.resize(shape.keys.size());
    return sort;
  }

  // Makes it a job of one column of unsigned codes, and has it return them in order.
  void sort_codes(size_t width, const void* codes, void* sorted) {
    shape.keys = {{unsigned_type(width)}};
    shape.extents.clear();
    shape.returns_keys = true;
    columns = {{static_cast<const std::byte*>(codes), static_cast<std::byte*>(sorted)}};
  }

 private:
  static void visit(auto& job, ArrayId id, const auto& function) {
    if (id == kRowOffsets) return function(job.row_offsets);
    if (id == kRowK) return function(job.row_k);
    if (id == kLengths) return function(job.lengths);
    if (id == kResultOffsets) return function(job.result_offsets);
    if (id == kIndices || id == kRanks) return function(job.indices);
    if (id == kGroupOffsets) return function(job.group_offsets);
    if (id == kSizes) return function(job.sizes);
    auto& column = job.columns[id.number(job.shape)];
    if (id.kind == ArrayKind::kTextOffsets)
      return id.is_result ? function(column.result_text_offsets) : function(column.text_offsets);
    if (id.kind == ArrayKind::kValidity)
      return id.is_result ? function(column.result_validity) : function(column.validity);
    id.is_result ? function(column.result) : function(column.input);
  }
};

using HostJob = Job<Memory::kHost>;
using DeviceJob = Job<Memory::kDevice>;

// Where each row's result starts, for a job whose shape has_result_offsets.
inline std::vector<uint64_t> top_k_offsets(const HostJob& job) {
  const RowLayout rows = job.layout();
  std::vector<uint64_t> offsets(rows.shape.count + 1);
  for (uint64_t i = 0; i < rows.shape.count; ++i) offsets[i + 1] = offsets[i] + rows.slot_count(i, job.row_k);
  return offsets;
}

// The offsets need not start at 0, nor end where the text does.
inline void check_text_offsets(const HostJob& job) {
  for (size_t column = 0; column < job.shape.keys.size(); ++column) {
    if (!job.shape.is_text(column)) continue;
    const std::span offsets(job.columns[column].text_offsets, job.shape.rows.extent() + 1);
    const std::string name = concat("keys[", column, "].text_offsets");
    if (const size_t i = std::ranges::is_sorted_until(offsets) - offsets.begin(); i != offsets.size()) {
      throw InvalidArgument(name, "[", i, "] is ", offsets[i], ", less than the ", offsets[i - 1],
                            " before it; offsets must not decrease");
    }
    if (const uint64_t bytes = job.shape.extents[column].text_bytes; offsets.back() > bytes)
      throw InvalidArgument(name, "[", offsets.size() - 1, "] is ", offsets.back(), ", past the end of the ",
                            bytes, " bytes of text");
  }
}

}  // namespace sortwire
