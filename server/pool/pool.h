// Owns the devices, and decides where each job and each of its slabs runs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "server/planner.h"
#include "server/pool/device.h"
#include "server/pool/member.h"

namespace sortwire::server {

class Pool {
 public:
  // Up to this many keys, the CPU is done sooner than a GPU.
  static constexpr uint64_t kTinyJobKeys = 4096;

  explicit Pool(std::vector<std::unique_ptr<Device>> devices, std::chrono::microseconds busy_time = {});

  // Decided from the header alone, because admission must know whether to reserve host scratch.
  DeviceKind place(const JobShape& shape) const;

  // Slabs that fit every member of that kind.
  std::vector<Slab> plan(const Job& job, DeviceKind kind) const;

  // Gives the work for one of the plan's slabs to the least loaded member. A tiny job on the CPU is done here
  // and now, since waking a lane would take longer.
  void push(const Plan& plan, size_t slab, Member::Work work);

  // Pinned memory serves every GPU.
  Device::Pin pin(std::span<std::byte> memory) {
    return gpus_.empty() ? nullptr : gpus_[0]->device().pin(memory);
  }

  std::vector<DeviceStatus> statuses() const;

 private:
  const std::vector<Member*>& members_of(DeviceKind kind) const {
    return kind == DeviceKind::kGpu ? gpus_ : cpus_;
  }
  bool fits_all(const JobShape& slab, DeviceKind kind) const;

  std::vector<std::unique_ptr<Member>> members_;
  std::vector<Member*> cpus_;
  std::vector<Member*> gpus_;
};

}  // namespace sortwire::server
