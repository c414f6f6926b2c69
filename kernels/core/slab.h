// Cuts a job into slabs of whole rows. A server's lanes run slabs, and a client spreads them over
// connections.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire {

struct Slab {
  uint64_t first_row = 0;
  JobShape shape;

  uint64_t last_row() const { return first_row + shape.rows.count - 1; }
};

// Bytes of a job's row offsets and result offsets.
inline uint64_t offset_bytes(const JobShape& shape) {
  const uint64_t arrays = (shape.rows.is_ragged ? 1 : 0) + (shape.has_result_offsets() ? 1 : 0);
  return arrays == 0 ? 0 : checked_multiply(checked_add(shape.rows.count, 1), arrays * sizeof(uint64_t));
}

// Bytes of its offsets, its inputs and its largest possible result.
inline uint64_t array_bytes(const JobShape& shape) {
  const uint64_t inputs = checked_multiply(shape.rows.element_count, shape.input_width());
  const uint64_t results = checked_multiply(shape.max_result_count(), shape.result_width());
  return checked_add(checked_add(inputs, results), offset_bytes(shape));
}

inline JobShape shape_of_rows(const Job& job, uint64_t first_row, uint64_t end_row) {
  const auto longest = [&](const uint64_t* offsets) {
    uint64_t length = 0;
    for (uint64_t i = first_row; i < end_row; ++i) length = std::max(length, offsets[i + 1] - offsets[i]);
    return length;
  };
  JobShape shape = job.shape;
  const uint64_t count = end_row - first_row;
  shape.rows = shape.rows.is_ragged ? RowShape::ragged(count, longest(job.row_offsets),
                                                       job.row_offsets[end_row] - job.row_offsets[first_row])
                                    : RowShape::equal(count, shape.rows.length);
  if (shape.has_row_k) shape.k = longest(job.result_offsets);
  return shape;
}

// Halves the rows until each slab is_small_enough(shape) or is a single row. Slabs whose result is empty are
// left out.
template <typename Predicate>
std::vector<Slab> cut_into_slabs(const Job& job, const Predicate& is_small_enough) {
  std::vector<Slab> slabs;
  // The ends of the halves that are still to come.
  std::vector<uint64_t> ends = {job.shape.rows.count};
  for (uint64_t first_row = 0; !ends.empty();) {
    JobShape shape = shape_of_rows(job, first_row, ends.back());
    const uint64_t count = shape.rows.count;
    if (shape.max_result_count() != 0) {
      if (count > 1 && !is_small_enough(shape)) {
        ends.push_back(first_row + count / 2);
        continue;
      }
      slabs.push_back({first_row, std::move(shape)});
    }
    first_row += count;
    ends.pop_back();
  }
  return slabs;
}

// A slab as a job of its own: it views the whole job's columns, and owns offsets that start from 0.
class SlabJob {
 public:
  SlabJob(const Job& whole, const Slab& slab) : job_{slab.shape, whole.columns} {
    const JobShape& shape = job_.shape;
    const Row first = slab.first_row == 0 ? Row() : whole.layout()[slab.first_row];
    for (size_t i = 0; i < shape.column_count(); ++i) {
      job_.columns[i].input += first.begin * shape.width(i);
      if (shape.returns(i)) job_.columns[i].result += first.result_begin * shape.width(i);
    }
    job_.indices = whole.indices + first.result_begin * shape.index_width();
    if (shape.rows.is_ragged) job_.row_offsets = rebase(whole.row_offsets, slab, row_offsets_);
    if (shape.has_result_offsets()) job_.result_offsets = rebase(whole.result_offsets, slab, result_offsets_);
  }
  SlabJob(const SlabJob&) = delete;
  SlabJob& operator=(const SlabJob&) = delete;

  const Job& job() const { return job_; }

 private:
  static const uint64_t* rebase(const uint64_t* offsets, const Slab& slab, std::vector<uint64_t>& copy) {
    if (slab.first_row == 0) return offsets;
    copy.assign(offsets + slab.first_row, offsets + slab.last_row() + 2);
    for (uint64_t& offset : copy) offset -= offsets[slab.first_row];
    return copy.data();
  }

  Job job_;
  std::vector<uint64_t> row_offsets_;
  std::vector<uint64_t> result_offsets_;
};

}  // namespace sortwire
