#include "server/jobs/planner.h"

#include <algorithm>

namespace sortwire::server {
namespace {

uint64_t slab_target_bytes(const JobShape& shape, DeviceKind kind) {
  constexpr uint64_t kLargest = 32 * kMiB;
  if (kind == DeviceKind::kCpu) return kLargest;
  // Nothing overlaps the first upload or the last download, so those should be a small part of the whole. But
  // each slab costs some launches.
  return std::clamp(array_bytes(shape) / 16, 8 * kMiB, kLargest);
}

Fits fits_in(const Pool& pool, DeviceKind kind) {
  return [&pool, kind](const JobShape& slab) { return pool.fits(kind, slab); };
}

}  // namespace

void plan_slabs(Plan& plan, uint64_t target_bytes, const Fits& fits) {
  plan.slabs.clear();
  // The ends of the halves that are still to come.
  std::vector<uint64_t> ends = {plan.job.shape.rows.count};
  for (uint64_t first_row = 0; !ends.empty();) {
    Slab slab = slab_of(plan.job, first_row, ends.back());
    const uint64_t count = slab.shape.rows.count;
    if (slab.shape.max_result_count() != 0) {
      if (count > 1 && (array_bytes(slab.shape) > target_bytes || !fits(slab.shape))) {
        ends.push_back(first_row + count / 2);
        continue;
      }
      if (count == 1 && !fits(slab.shape))
        plan.splits.try_emplace(plan.slabs.size(), slab.shape, plan.job.layout()[first_row], fits);
      plan.slabs.push_back(std::move(slab));
    }
    first_row += count;
    ends.pop_back();
  }
}

void plan_slabs(Plan& plan, const Pool& pool) {
  plan_slabs(plan, slab_target_bytes(plan.job.shape, plan.device_kind), fits_in(pool, plan.device_kind));
}

uint64_t bytes_for_longest_row(const Plan& plan, const Pool& pool) {
  // No real device splits the rows of a small job.
  if (!plan.job.shape.is_plain() || array_bytes(plan.job.shape) <= kSmallJobBytes) return 0;
  JobShape row = plan.job.shape;
  row.rows = RowShape::equal(1, row.rows.length);
  row.selection.has_row_k = false;
  const Fits fits = fits_in(pool, plan.device_kind);
  if (row.result_length() == 0 || fits(row)) return 0;
  return Split(row, {.length = row.rows.length, .result_length = row.result_length()}, fits).host_bytes();
}

}  // namespace sortwire::server
