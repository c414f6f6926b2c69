// Owns the devices, and decides where each job and each of its slabs runs.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <vector>

#include "server/pool/device.h"
#include "server/pool/device_queue.h"

namespace sortwire::server {

class Pool {
 public:
  // Up to this many keys, the CPU is done sooner than a GPU.
  static constexpr uint64_t kTinyJobKeys = 4096;

  explicit Pool(std::vector<std::unique_ptr<Device>> devices, std::chrono::microseconds busy_time = {});

  // It goes by the header alone, because admission must know whether to reserve host scratch.
  DeviceKind place(const JobShape& shape) const;

  // Whether every device of the kind can run the slab.
  bool fits(DeviceKind kind, const JobShape& slab) const;

  // Gives the work for a slab to the least loaded device, or to one that has its inputs. `job` tells one
  // job's slabs from another's. A tiny job on the CPU is done here and now, since waking a worker would take
  // longer.
  void push(DeviceKind kind, const void* job, const JobShape& slab, bool is_whole_job, DeviceQueue::Work work,
            std::span<const CacheableInput> inputs = {});
  // Gives work a thread of its own, which the pool outlives.
  void run_beside_workers(std::function<void()> work);
  void drop(const void* job);

  Report run(Worker& worker, const WorkerJob& work);
  uint64_t keys_sorted(Kernel kernel) const { return keys_sorted_.at(static_cast<size_t>(kernel)); }
  // It is asked to stop when a device has failed for good.
  std::stop_token fault() const { return fault_.get_token(); }

  // Pinned memory serves every GPU.
  Device::Pin pin(std::span<std::byte> memory) {
    return gpus_.empty() ? nullptr : gpus_[0]->device().pin(memory);
  }

  std::vector<DeviceStatus> statuses() const;
  const std::vector<DeviceQueue*>& queues_of(DeviceKind kind) const {
    return kind == DeviceKind::kGpu ? gpus_ : cpus_;
  }

 private:
  std::stop_source fault_;
  std::array<std::atomic<uint64_t>, kKernelNames.size()> keys_sorted_{};
  std::vector<std::unique_ptr<DeviceQueue>> queues_;
  std::vector<DeviceQueue*> cpus_;
  std::vector<DeviceQueue*> gpus_;
  std::mutex mutex_;
  // They come last, since they use the queues.
  std::vector<std::future<void>> beside_workers_;
};

}  // namespace sortwire::server
