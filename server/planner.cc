#include "server/planner.h"

#include <algorithm>

namespace sortwire::server {
namespace {

uint64_t longest_between(const uint64_t* offsets, uint64_t first_row, uint64_t end_row) {
  uint64_t longest = 0;
  for (uint64_t i = first_row; i < end_row; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);
  return longest;
}

JobShape shape_of_rows(const Job& job, uint64_t first_row, uint64_t end_row) {
  JobShape shape = job.shape;
  const uint64_t count = end_row - first_row;
  shape.rows = shape.rows.is_ragged
                   ? RowShape::ragged(count, longest_between(job.row_offsets, first_row, end_row),
                                      job.row_offsets[end_row] - job.row_offsets[first_row])
                   : RowShape::equal(count, shape.rows.length);
  if (shape.has_row_k) shape.k = longest_between(job.result_offsets, first_row, end_row);
  return shape;
}

std::vector<uint64_t> rebased(const uint64_t* offsets, const Slab& slab) {
  std::vector<uint64_t> copy(offsets + slab.first_row, offsets + slab.first_row + slab.shape.rows.count + 1);
  for (uint64_t& offset : copy) offset -= offsets[slab.first_row];
  return copy;
}

}  // namespace

uint64_t offset_bytes(const JobShape& shape) {
  const uint64_t arrays = (shape.rows.is_ragged ? 1 : 0) + (shape.has_result_offsets() ? 1 : 0);
  return arrays == 0 ? 0 : checked_multiply(checked_add(shape.rows.count, 1), arrays * sizeof(uint64_t));
}

uint64_t array_bytes(const JobShape& shape) {
  const uint64_t inputs = checked_multiply(shape.rows.element_count, shape.input_width());
  const uint64_t results = checked_multiply(shape.max_result_count(), shape.result_width());
  return checked_add(checked_add(inputs, results), offset_bytes(shape));
}

std::vector<Slab> plan_slabs(const Job& job, uint64_t target_bytes,
                             const std::function<bool(const JobShape&)>& fits) {
  std::vector<Slab> slabs;
  // Rows are halved until they fit. The stack holds the ends of the halves that are still to come.
  std::vector<uint64_t> ends = {job.shape.rows.count};
  for (uint64_t first_row = 0; !ends.empty();) {
    JobShape shape = shape_of_rows(job, first_row, ends.back());
    const uint64_t count = shape.rows.count;
    if (shape.max_result_count() != 0) {
      if (count > 1 && (array_bytes(shape) > target_bytes || !fits(shape))) {
        ends.push_back(first_row + count / 2);
        continue;
      }
      if (count == 1 && !fits(shape)) {
        throw TooLarge("row ", first_row, " has ", shape.rows.length,
                       " keys, too many for this server's device memory; raise the server's --device-memory");
      }
      slabs.push_back({first_row, std::move(shape)});
    }
    first_row += count;
    ends.pop_back();
  }
  return slabs;
}

SlabJob::SlabJob(const Job& whole, const Slab& slab) : job_{slab.shape, whole.columns} {
  const JobShape& shape = job_.shape;
  const Row first = whole.layout()[slab.first_row];
  for (size_t i = 0; i < shape.column_count(); ++i) {
    job_.columns[i].input += first.begin * shape.width(i);
    if (shape.returns(i)) job_.columns[i].result += first.result_begin * shape.width(i);
  }
  job_.indices = whole.indices + first.result_begin * shape.index_width();
  if (shape.rows.is_ragged) {
    row_offsets_ = rebased(whole.row_offsets, slab);
    job_.row_offsets = row_offsets_.data();
  }
  if (shape.has_result_offsets()) {
    result_offsets_ = rebased(whole.result_offsets, slab);
    job_.result_offsets = result_offsets_.data();
  }
}

}  // namespace sortwire::server
