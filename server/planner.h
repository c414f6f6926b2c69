// Cuts a job into slabs of whole rows. Slabs are what lanes run, so this is how one batch overlaps its copies
// with its kernels, spreads over devices, and exceeds a device's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire::server {

struct Slab {
  uint64_t first_row = 0;
  JobShape shape;
};

// Bytes of a job's row offsets and result offsets; and of those, its inputs and its largest possible result.
uint64_t offset_bytes(const JobShape& shape);
uint64_t array_bytes(const JobShape& shape);

// Each slab `fits`, and has at most `target_bytes` of arrays unless it is a single row. A job with an empty
// result has no slabs. Throws TooLarge if a single row does not fit.
std::vector<Slab> plan_slabs(const Job& job, uint64_t target_bytes,
                             const std::function<bool(const JobShape&)>& fits);

// A slab as a job of its own: it views the whole job's columns, and owns offsets that start from 0.
class SlabJob {
 public:
  SlabJob(const Job& whole, const Slab& slab);
  SlabJob(const SlabJob&) = delete;
  SlabJob& operator=(const SlabJob&) = delete;

  const Job& job() const { return job_; }

 private:
  Job job_;
  std::vector<uint64_t> row_offsets_;
  std::vector<uint64_t> result_offsets_;
};

}  // namespace sortwire::server
