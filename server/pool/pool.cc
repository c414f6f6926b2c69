#include "server/pool/pool.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace sortwire::server {

Pool::Pool(std::vector<std::unique_ptr<Device>> devices, std::chrono::microseconds busy_time) {
  for (auto& device : devices) {
    const bool is_gpu = device->kind() == DeviceKind::kGpu;
    // The CPU's idle lanes must leave the cores to its busy ones.
    members_.push_back(
        std::make_unique<Member>(std::move(device), is_gpu ? busy_time : std::chrono::microseconds(0)));
    (is_gpu ? gpus_ : cpus_).push_back(members_.back().get());
  }
}

bool Pool::fits_all(const JobShape& slab, DeviceKind kind) const {
  return std::ranges::all_of(members_of(kind),
                             [&](Member* member) { return member->device().fits(slab, LaneKind::kBulk); });
}

DeviceKind Pool::place(const JobShape& shape) const {
  if (cpus_.empty()) return DeviceKind::kGpu;
  if (gpus_.empty() || shape.rows.element_count <= kTinyJobKeys) return DeviceKind::kCpu;
  // The lengths of ragged rows are not known yet, but the longest is no shorter than the mean.
  JobShape one_row = shape;
  one_row.rows = RowShape::equal(1, shape.rows.element_count / shape.rows.count);
  return fits_all(one_row, DeviceKind::kGpu) ? DeviceKind::kGpu : DeviceKind::kCpu;
}

std::vector<Slab> Pool::plan(const Job& job, DeviceKind kind) const {
  return plan_slabs(job, slab_target_bytes(job.shape, kind),
                    [&](const JobShape& slab) { return fits_all(slab, kind); });
}

void Pool::push(const Plan& plan, size_t slab, Member::Work work) {
  Member& member = *std::ranges::min(members_of(plan.device_kind), {}, &Member::load);
  const JobShape& shape = plan.slabs[slab].shape;
  const uint64_t bytes = array_bytes(shape);
  const bool is_small =
      plan.slabs.size() == 1 && bytes <= kSmallJobBytes && member.device().fits(shape, LaneKind::kExpress);
  if (is_small && plan.device_kind == DeviceKind::kCpu && shape.rows.element_count <= kTinyJobKeys)
    return work(*member.device().make_lane(LaneKind::kExpress));
  member.push(is_small ? LaneKind::kExpress : LaneKind::kBulk, &plan, bytes, std::move(work));
}

void Pool::drop(const Plan& plan) {
  for (const auto& member : members_) member->drop(&plan);
}

Report Pool::run(Lane& lane, const Job& slab, Inputs inputs) {
  try {
    Report report = lane.run(slab, inputs);
    for (size_t i = 0; i < keys_sorted_.size(); ++i) {
      if (report.kernels.has(static_cast<Kernel>(i))) keys_sorted_.at(i) += slab.shape.rows.element_count;
    }
    return report;
  } catch (const DeviceFault& error) {
    if (fault_.request_stop()) spdlog::critical("{}", error.what());
    throw;
  }
}

std::vector<DeviceStatus> Pool::statuses() const {
  std::vector<DeviceStatus> statuses;
  statuses.reserve(members_.size());
  for (const auto& member : members_)
    statuses.emplace_back(member->device().status()).queue_depth = member->waiting_count();
  return statuses;
}

}  // namespace sortwire::server
