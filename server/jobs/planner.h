// Decides a job's slabs. They are what lanes run, so this is how one batch overlaps its copies with its
// kernels, spreads over devices, and exceeds a device's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "kernels/core/slab.h"
#include "server/jobs/split_row.h"
#include "server/pool/device.h"

namespace sortwire::server {

struct Plan {
  HostJob job;
  DeviceKind device_kind = DeviceKind::kCpu;
  Inputs inputs = Inputs::kPrivate;
  std::vector<Slab> slabs = {};
  // For the slabs, by their numbers, that are one row too long for a device.
  std::map<size_t, Split> splits = {};
};

// The rounds of a job that is not plain read these again and again, and rely on finding the same bytes. If
// they may change, the job works on a copy.
inline bool is_reread_in_rounds(const JobArray& array) {
  return !array.is_result && (array.kind == ArrayKind::kKeys || array.kind == ArrayKind::kValidity);
}

// The bytes of arrays that a slab of this job should have.
uint64_t slab_target_bytes(const JobShape& shape, DeviceKind kind);

// Gives the plan its slabs and splits. A slab has at most `target_bytes` of arrays unless it is a single row,
// and either `fits` or has a split. A job with an empty result has no slabs.
void plan_slabs(Plan& plan, uint64_t target_bytes, const std::function<bool(const JobShape&)>& fits);

}  // namespace sortwire::server
