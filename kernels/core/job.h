// The one job that sort, argsort and top-k are spellings of.
#pragma once

#include <cstddef>
#include <cstdint>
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
};

// A view of the caller's arrays.
template <Memory kMemory>
struct Job {
  JobShape shape;
  std::vector<Column> columns = std::vector<Column>(shape.column_count());
  std::byte* indices = nullptr;
  const uint64_t* row_offsets = nullptr;
  // Present when the shape has_result_offsets. They are worked out before the sort, which reads each row's k
  // from them.
  const uint64_t* result_offsets = nullptr;
  const uint64_t* row_k = nullptr;
  const int64_t* lengths = nullptr;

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
            .result_offsets = shape.k ? result_offsets : row_offsets,
            .start = shape.start,
            .is_unsorted = shape.is_unsorted,
            .lengths = lengths,
            .has_result_offsets = shape.rows.is_ragged || shape.has_row_k};
  }

  uint64_t result_count() const
    requires(kMemory == Memory::kHost)
  {
    return shape.has_result_offsets() ? result_offsets[shape.rows.count] : shape.max_result_count();
  }

 private:
  static void visit(auto& job, ArrayId id, const auto& function) {
    if (id == kRowOffsets) return function(job.row_offsets);
    if (id == kRowK) return function(job.row_k);
    if (id == kLengths) return function(job.lengths);
    if (id == kResultOffsets) return function(job.result_offsets);
    if (id == kIndices) return function(job.indices);
    auto& column = job.columns[id.number(job.shape)];
    id.is_result ? function(column.result) : function(column.input);
  }
};

using HostJob = Job<Memory::kHost>;
using DeviceJob = Job<Memory::kDevice>;

}  // namespace sortwire
