// Decides a job's slabs. They are what lanes run, so this is how one batch overlaps its copies with its
// kernels, spreads over devices, and exceeds a device's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/core/slab.h"
#include "server/pool/device.h"

namespace sortwire::server {

struct Plan {
  Job job;
  DeviceKind device_kind = DeviceKind::kCpu;
  Inputs inputs = Inputs::kPrivate;
  std::vector<Slab> slabs = {};
};

// The bytes of arrays that a slab of this job should have.
uint64_t slab_target_bytes(const JobShape& shape, DeviceKind kind);

// Each slab `fits`, and has at most `target_bytes` of arrays unless it is a single row. A job with an empty
// result has no slabs. Throws TooLarge if a single row does not fit.
std::vector<Slab> plan_slabs(const Job& job, uint64_t target_bytes,
                             const std::function<bool(const JobShape&)>& fits);

}  // namespace sortwire::server
