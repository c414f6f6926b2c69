// Turns the C API's structs into a checked job.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/c_api/sortwire.h"
#include "kernels/core/job.h"

namespace sortwire::c_api {

// Checks all but the device pointers.
Job decode(const sortwire_job* job);

// Checks that every array the job uses is present and aligned, and that none that is written overlaps
// another.
void check_arrays(const Job& job, const uint64_t* row_k, std::span<const std::byte> scratch);

}  // namespace sortwire::c_api
