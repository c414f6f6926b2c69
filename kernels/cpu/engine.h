// Runs jobs whose arrays are in host memory, on the threads of the caller's oneTBB arena.
#pragma once

#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/core/kernel_set.h"
#include "kernels/cpu/rounds.h"

namespace sortwire::cpu {

uint64_t scratch_bytes(const JobShape& shape);

KernelSet run(const HostJob& job);

// Runs any job, but leaves each of its plain sorts to another backend. See sort_in_rounds().
void run_in_rounds(const HostJob& job, uint64_t keys_at_once, const SortRound& sort_round);

// Fills the result from that slot on, as a job must the slots that it leaves unused.
void mark_unused(const HostJob& job, uint64_t first_slot);

}  // namespace sortwire::cpu
