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

JobShape longest_row_of(JobShape shape) {
  shape.rows = RowShape::equal(1, shape.rows.length);
  shape.selection.has_row_k = false;
  return shape;
}

bool can_be_split(const JobShape& shape) { return !shape.where && !shape.ties; }

}  // namespace

bool needs_rounds(const Plan& plan, const Pool& pool) {
  const JobShape& shape = plan.job.shape;
  if (!is_indivisible(shape))
    return !can_be_split(shape) && !pool.fits(plan.device_kind, longest_row_of(shape));
  const auto is_text = [](const KeyOrder& order) { return order.type == KeyType::kText; };
  const bool is_known = !shape.rows.is_ragged && !shape.selection.has_row_k;
  return plan.device_kind == DeviceKind::kCpu || std::ranges::any_of(shape.keys, is_text) || !is_known ||
         !pool.fits(plan.device_kind, shape);
}

void plan_slabs(Plan& plan, uint64_t target_bytes, const Fits& fits) {
  plan.slabs.clear();
  if (is_indivisible(plan.job.shape)) {
    if (plan.job.result_count() != 0 || plan.job.shape.has_groups())
      plan.slabs.push_back({0, plan.job.shape});
    return;
  }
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
      if (count == 1 && !fits(slab.shape)) {
        plan.is_in_rounds = !can_be_split(slab.shape);
        if (plan.is_in_rounds) return plan.slabs.clear();
        plan.splits.try_emplace(plan.slabs.size(), slab.shape, plan.job.layout()[first_row], fits);
      }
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
  const JobShape& shape = plan.job.shape;
  if (is_indivisible(shape) || !can_be_split(shape) || array_bytes(shape) <= kSmallJobBytes) return 0;
  const JobShape row = longest_row_of(shape);
  const Fits fits = fits_in(pool, plan.device_kind);
  if (row.result_length() == 0 || fits(row)) return 0;
  return Split(row, {.length = row.rows.length, .result_length = row.result_length()}, fits).host_bytes();
}

}  // namespace sortwire::server
