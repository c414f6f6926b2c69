// Cuts a plain job into slabs of whole rows. A server's lanes run slabs, and a client spreads them over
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

inline JobShape shape_of_rows(const HostJob& job, uint64_t first_row, uint64_t end_row) {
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
std::vector<Slab> cut_into_slabs(const HostJob& job, const Predicate& is_small_enough) {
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
  SlabJob(const HostJob& whole, const Slab& slab) : job_{slab.shape} {
    const Row first = slab.first_row == 0 ? Row() : whole.layout()[slab.first_row];
    for (const JobArray& array : arrays_of(slab.shape)) {
      const uint64_t key = array.is_result ? first.result_begin : first.begin;
      job_.place(array,
                 whole.start_of(array) + (array.describes_rows() ? slab.first_row : key) * array.width);
      if (array.kind == ArrayKind::kRowOffsets && slab.first_row != 0) rebase(array);
    }
  }
  SlabJob(const SlabJob&) = delete;
  SlabJob& operator=(const SlabJob&) = delete;

  const HostJob& job() const { return job_; }

 private:
  void rebase(const JobArray& array) {
    const auto* offsets = reinterpret_cast<const uint64_t*>(job_.start_of(array));
    std::vector<uint64_t>& copy = offsets_.emplace_back(offsets, offsets + array.count);
    for (uint64_t& offset : copy) offset -= offsets[0];
    job_.place(array, copy.data());
  }

  HostJob job_;
  std::vector<std::vector<uint64_t>> offsets_;
};

}  // namespace sortwire
