#include "server/pool/pool.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace sortwire::server {

Pool::Pool(std::vector<std::unique_ptr<Device>> devices, std::chrono::microseconds busy_time) {
  for (auto& device : devices) {
    const bool is_gpu = device->kind() == DeviceKind::kGpu;
    // The CPU's idle lanes must leave the cores to its busy ones.
    queues_.push_back(
        std::make_unique<DeviceQueue>(std::move(device), is_gpu ? busy_time : std::chrono::microseconds(0)));
    (is_gpu ? gpus_ : cpus_).push_back(queues_.back().get());
  }
}

DeviceKind Pool::place(const JobShape& shape) const {
  const bool suits_cpu = !cpus_.empty() && shape.rows.element_count <= kTinyJobKeys;
  return gpus_.empty() || suits_cpu ? DeviceKind::kCpu : DeviceKind::kGpu;
}

bool Pool::fits_all(DeviceKind kind, const JobShape& slab) const {
  return std::ranges::all_of(queues_of(kind),
                             [&](DeviceQueue* queue) { return queue->device().fits(slab, LaneKind::kBulk); });
}

void Pool::cut(Plan& plan) const {
  plan_slabs(plan, slab_target_bytes(plan.job.shape, plan.device_kind),
             [&](const JobShape& slab) { return fits_all(plan.device_kind, slab); });
}

uint64_t Pool::bytes_for_longest_row(const Plan& plan) const {
  // No real device splits the rows of a small job.
  if (!plan.job.shape.is_plain() || array_bytes(plan.job.shape) <= kSmallJobBytes) return 0;
  JobShape row = plan.job.shape;
  row.rows = RowShape::equal(1, row.rows.length);
  row.has_row_k = false;
  const auto fits = [&](const JobShape& slab) { return fits_all(plan.device_kind, slab); };
  if (row.result_length() == 0 || fits(row)) return 0;
  return Split(row, {.length = row.rows.length, .result_length = row.result_length()}, fits).host_bytes();
}

void Pool::push(const Plan& plan, const JobShape& shape, DeviceQueue::Work work) {
  DeviceQueue& queue = *std::ranges::min(queues_of(plan.device_kind), {}, &DeviceQueue::load);
  const uint64_t bytes = array_bytes(shape);
  const bool is_small = plan.slabs.size() == 1 && plan.splits.empty() && bytes <= kSmallJobBytes &&
                        queue.device().fits(shape, LaneKind::kExpress);
  if (is_small && plan.device_kind == DeviceKind::kCpu && shape.rows.element_count <= kTinyJobKeys)
    return work(*queue.device().make_lane(LaneKind::kExpress));
  queue.push(is_small ? LaneKind::kExpress : LaneKind::kBulk, &plan, bytes, std::move(work));
}

void Pool::run_beside_lanes(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  std::erase_if(beside_lanes_, [](const auto& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  beside_lanes_.reserve(beside_lanes_.size() + 1);
  // What the work holds must go when it ends, and not when the future does.
  beside_lanes_.push_back(
      std::async(std::launch::async, [held = std::move(work)]() mutable { std::exchange(held, nullptr)(); }));
}

void Pool::drop(const Plan& plan) {
  for (const auto& queue : queues_) queue->drop(&plan);
}

Report Pool::run(Lane& lane, const LaneJob& work) {
  try {
    Report report = lane.run(work);
    for (size_t i = 0; i < keys_sorted_.size(); ++i) {
      if (report.kernels.has(static_cast<Kernel>(i))) keys_sorted_.at(i) += work.job.shape.rows.element_count;
    }
    return report;
  } catch (const DeviceFault& error) {
    if (fault_.request_stop()) spdlog::critical("{}", error.what());
    throw;
  }
}

std::vector<DeviceStatus> Pool::statuses() const {
  std::vector<DeviceStatus> statuses;
  statuses.reserve(queues_.size());
  for (const auto& queue : queues_)
    statuses.emplace_back(queue->device().status()).queue_depth = queue->waiting_count();
  return statuses;
}

std::vector<Watchdog::Part> Pool::gpu_lanes() const {
  std::vector<Watchdog::Part> parts;
  for (const DeviceQueue* gpu : gpus_) {
    for (size_t lane = 0; lane < DeviceQueue::kLanes.size(); ++lane)
      parts.push_back(
          {gpu->device().status().name + " has not ended a slab", [=] { return gpu->slab_on(lane); }});
  }
  return parts;
}

}  // namespace sortwire::server
