// Runs jobs whose arrays are in host memory, on the threads of the caller's oneTBB arena.
#pragma once

#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/core/kernel_set.h"

namespace sortwire::cpu {

// A bound on the memory that run() allocates.
uint64_t scratch_bytes(const JobShape& shape);

KernelSet run(const HostJob& job);

}  // namespace sortwire::cpu
