// Decides a job's slabs. They are what workers run, so this is how one batch overlaps its copies with its
// kernels, spreads over devices, and exceeds a device's memory.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "kernels/core/slab.h"
#include "server/jobs/split_row.h"
#include "server/pool/pool.h"

namespace sortwire::server {

struct Plan {
  HostJob job;
  DeviceKind device_kind = DeviceKind::kCpu;
  Inputs inputs = Inputs::kPrivate;
  // Such a job has no slabs. The host tests its conditions and reads its ties, and devices sort its rounds.
  bool is_in_rounds = false;
  // The inputs that are in remote buffers have these.
  std::map<ArrayId, std::shared_ptr<const Original>> originals = {};
  std::vector<Slab> slabs = {};
  // Each slab that is one row too long for a device has one, under its number.
  std::map<size_t, Split> splits = {};
};

// Such a job is one slab, since each entry's place depends on all before it.
inline bool is_indivisible(const JobShape& shape) { return !shape.is_plain() || shape.has_groups(); }

// It goes by the header alone.
bool needs_rounds(const Plan& plan, const Pool& pool);

// Rounds read these again and again, and rely on finding the same bytes. If
// they may change, the job works on a copy.
inline bool is_reread_in_rounds(const JobArray& array) {
  return !array.is_result && (array.kind == ArrayKind::kKeys || array.kind == ArrayKind::kValidity);
}

// Gives the plan its slabs and splits, by halving its rows. A slab has at most `target_bytes` of arrays
// unless it is a single row, and either `fits` or has a split. Slabs whose result is empty are left out.
// A row with conditions or ranks cannot be split, so it puts its job in rounds.
void plan_slabs(Plan& plan, uint64_t target_bytes, const Fits& fits);
// Plans slabs that suit every device of the plan's kind.
void plan_slabs(Plan& plan, const Pool& pool);

uint64_t bytes_for_longest_row(const Plan& plan, const Pool& pool);

}  // namespace sortwire::server
