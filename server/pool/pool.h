// Owns the devices, and decides where each job and each of its slabs runs.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "server/planner.h"
#include "server/pool/device.h"
#include "server/pool/member.h"

namespace sortwire::server {

class Pool {
 public:
  // The error is null on success. Called once, when no lane uses the job any more.
  using OnDone = std::function<void(const Report&, std::exception_ptr)>;

  // Up to this many keys, the CPU is done sooner than a GPU.
  static constexpr uint64_t kTinyJobKeys = 4096;
  static constexpr uint64_t kSlabBytes = 32 * kMiB;

  explicit Pool(std::vector<std::unique_ptr<Device>> devices);

  // Decided from the header alone, because admission must know whether to reserve host scratch.
  DeviceKind place(const JobShape& shape) const;

  // Slabs that fit every member of that kind.
  std::vector<Slab> plan(const Job& job, DeviceKind kind) const;

  // Gives each slab to the least loaded member. After a stop request or a failure, slabs that have not begun
  // are dropped. The job and the slabs must last until `on_done` is called, which may be at once.
  void submit(const Job& job, std::span<const Slab> slabs, DeviceKind kind, std::stop_token stop,
              OnDone on_done);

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
