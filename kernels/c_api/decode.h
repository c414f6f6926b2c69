// Turns the C API's structs into a checked job.
#pragma once

#include "kernels/c_api/sortwire.h"
#include "kernels/core/job.h"

namespace sortwire::c_api {

// Checks all but the device pointers.
DeviceJob decode(const sortwire_job* job);

// Checks that every array the job uses is present and aligned, and that none that is written overlaps
// another.
void check_arrays(const DeviceJob& job, DeviceSpan scratch);

}  // namespace sortwire::c_api
