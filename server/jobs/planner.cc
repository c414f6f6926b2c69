#include "server/jobs/planner.h"

#include <algorithm>

namespace sortwire::server {

uint64_t slab_target_bytes(const JobShape& shape, DeviceKind kind) {
  constexpr uint64_t kLargest = 32 * kMiB;
  if (kind == DeviceKind::kCpu) return kLargest;
  // Nothing overlaps the first upload or the last download, so those should be a small part of the whole. But
  // each slab costs some launches.
  return std::clamp(array_bytes(shape) / 16, 8 * kMiB, kLargest);
}

void plan_slabs(Plan& plan, uint64_t target_bytes, const std::function<bool(const JobShape&)>& fits) {
  plan.slabs = cut_into_slabs(
      plan.job, [&](const JobShape& slab) { return array_bytes(slab) <= target_bytes && fits(slab); });
  for (size_t i = 0; i < plan.slabs.size(); ++i) {
    const JobShape& shape = plan.slabs[i].shape;
    if (shape.rows.count == 1 && !fits(shape))
      plan.splits.try_emplace(i, shape, plan.job.layout()[plan.slabs[i].first_row], fits);
  }
}

}  // namespace sortwire::server
