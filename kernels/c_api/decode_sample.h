// Turns the C API's description of a draw into a checked job.
#pragma once

#include "kernels/c_api/sortwire.h"
#include "kernels/core/job.h"
#include "kernels/core/sampling/sample_job.h"

namespace sortwire::c_api {

SampleJob decode_sample(const sortwire_sample* sample);

// In host memory, it also checks each row's settings.
void check_arrays(const SampleJob& job, Memory memory, DeviceSpan scratch = {});

}  // namespace sortwire::c_api
