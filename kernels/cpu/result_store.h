// Writes a job's results, given where in the input each entry is.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/core/job.h"
#include "kernels/cpu/array.h"
#include "kernels/cpu/copy.h"

namespace sortwire::cpu {

// Writes `count` entries of a row's result from `first_rank` on, given index_at(i) for each: their indices,
// and the columns from `first_column` on that are not text.
template <typename IndexAt>
void store_entries(const HostJob& job, const Row& row, uint64_t first_rank, uint64_t count,
                   size_t first_column, const IndexAt index_at) {
  const JobShape& shape = job.shape;
  const uint64_t first = row.result_begin + first_rank;
  const auto store_indices = [&]<typename Index>(Index* indices) {
    for_each_index(count, [=](uint64_t i) { indices[i] = static_cast<Index>(index_at(i)); });
  };
  if (shape.index_type == IndexType::kU32) store_indices(reinterpret_cast<uint32_t*>(job.indices) + first);
  if (shape.index_type == IndexType::kI64) store_indices(reinterpret_cast<uint64_t*>(job.indices) + first);
  for (size_t column = first_column; column < shape.column_count(); ++column) {
    if (!shape.returns(column) || shape.is_text(column)) continue;
    with_width(shape.width(column), [&](auto width) {
      const std::byte* source = job.columns[column].input + row.begin * width;
      std::byte* target = job.columns[column].result + first * width;
      for_each_index(
          count, [=](uint64_t i) { std::memcpy(target + i * width, source + index_at(i) * width, width); });
    });
  }
}

class ResultStore {
 public:
  ResultStore(const HostJob& job, uint64_t slot_count);
  static uint64_t bytes_needed(const JobShape& shape);

  // Threads may store different entries at once.
  void store(const Row& row, uint64_t first_rank, std::span<const uint64_t> positions) const;
  // Writes text and bitmaps, whose entries cannot be written apart from each other.
  void finish() const;

 private:
  void gather_text(const Column& column) const;
  void gather_validity(const Column& column) const;

  const HostJob& job_;
  // It has an entry for each slot of the result, if finish() has work.
  mutable Array<uint64_t> positions_;
};

}  // namespace sortwire::cpu
