// Runs jobs whose arrays are in host memory, on the threads of the caller's oneTBB arena.
#pragma once

#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/core/kernel_set.h"

namespace sortwire::cpu {

uint64_t scratch_bytes(const JobShape& shape);

KernelSet run(const HostJob& job);

// Fills the result from that slot on, as a job must the slots that it leaves unused.
void mark_unused(const HostJob& job, uint64_t first_slot);

}  // namespace sortwire::cpu
