#include "server/planner.h"

#include <algorithm>

namespace sortwire::server {

uint64_t slab_target_bytes(const JobShape& shape, DeviceKind kind) {
  constexpr uint64_t kLargest = 32 * kMiB;
  if (kind == DeviceKind::kCpu) return kLargest;
  // Nothing overlaps the first upload or the last download, so those should be a small part of the whole. But
  // each slab costs some launches.
  return std::clamp(array_bytes(shape) / 16, 8 * kMiB, kLargest);
}

std::vector<Slab> plan_slabs(const Job& job, uint64_t target_bytes,
                             const std::function<bool(const JobShape&)>& fits) {
  std::vector<Slab> slabs = cut_into_slabs(
      job, [&](const JobShape& slab) { return array_bytes(slab) <= target_bytes && fits(slab); });
  for (const auto& [first_row, shape] : slabs) {
    if (shape.rows.count > 1 || fits(shape)) continue;
    throw TooLarge("row ", first_row, " has ", shape.rows.length,
                   " keys, too many for this server's device memory; raise the server's --device-memory");
  }
  return slabs;
}

}  // namespace sortwire::server
