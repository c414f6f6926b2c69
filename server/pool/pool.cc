#include "server/pool/pool.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace sortwire::server {

Pool::Pool(std::vector<std::unique_ptr<Device>> devices, std::chrono::microseconds busy_time) {
  for (auto& device : devices) {
    const bool is_gpu = device->kind() == DeviceKind::kGpu;
    // The CPU's idle workers must leave the cores to its busy ones.
    queues_.push_back(
        std::make_unique<DeviceQueue>(std::move(device), is_gpu ? busy_time : std::chrono::microseconds(0)));
    (is_gpu ? gpus_ : cpus_).push_back(queues_.back().get());
  }
}

DeviceKind Pool::place(const JobShape& shape) const {
  const bool suits_cpu = !cpus_.empty() && shape.rows.element_count <= kTinyJobKeys;
  return gpus_.empty() || suits_cpu ? DeviceKind::kCpu : DeviceKind::kGpu;
}

bool Pool::fits(DeviceKind kind, const JobShape& slab) const {
  return std::ranges::all_of(
      queues_of(kind), [&](DeviceQueue* queue) { return queue->device().fits(slab, WorkerKind::kBulk); });
}

void Pool::push(DeviceKind kind, const void* job, const JobShape& slab, bool is_whole_job,
                DeviceQueue::Work work, std::span<const CacheableInput> inputs) {
  // Another device gets a copy of the inputs once such slabs would keep all of this one's workers busy.
  const auto cost_on = [&](const DeviceQueue* queue) {
    uint64_t missing = 0;
    for (const CacheableInput& input : inputs)
      missing += queue->device().has_cached(input) ? 0 : input.bytes.size();
    return queue->load() + missing * DeviceQueue::kWorkers.size();
  };
  DeviceQueue& queue = *std::ranges::min(queues_of(kind), {}, cost_on);
  const uint64_t bytes = array_bytes(slab);
  const bool is_small =
      is_whole_job && bytes <= kSmallJobBytes && queue.device().fits(slab, WorkerKind::kExpress);
  if (is_small && kind == DeviceKind::kCpu && slab.rows.element_count <= kTinyJobKeys)
    return work(*queue.device().make_worker(WorkerKind::kExpress));
  queue.push(is_small ? WorkerKind::kExpress : WorkerKind::kBulk, job, bytes, std::move(work));
}

void Pool::run_beside_workers(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  std::erase_if(beside_workers_, [](const auto& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  beside_workers_.reserve(beside_workers_.size() + 1);
  // What the work holds must go when it ends, and not when the future does.
  beside_workers_.push_back(
      std::async(std::launch::async, [held = std::move(work)]() mutable { std::exchange(held, nullptr)(); }));
}

void Pool::drop(const void* job) {
  for (const auto& queue : queues_) queue->drop(job);
}

Report Pool::run(Worker& worker, const WorkerJob& work) {
  try {
    Report report = worker.run(work);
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

}  // namespace sortwire::server
