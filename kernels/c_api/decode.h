// Turns the C API's structs into a checked job.
#pragma once

#include "kernels/c_api/sortwire.h"
#include "kernels/core/job.h"

namespace sortwire::c_api {

template <Memory kMemory>
Job<kMemory> decode(const sortwire_job* job);

// Checks that every array the job uses is present and aligned, and that none that is written overlaps
// another.
template <Memory kMemory>
void check_arrays(const Job<kMemory>& job, uint64_t result_count, DeviceSpan scratch = {});

}  // namespace sortwire::c_api
