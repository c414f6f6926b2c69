#pragma once

#include "kernels/core/job.h"
#include "kernels/cuda/primitives/launcher.cuh"

namespace sortwire::cuda {

// A job with the same order, whose key columns are unsigned words in scratch, and have no nulls.
DeviceJob pack_columns(Launcher& launcher, const DeviceJob& job);

}  // namespace sortwire::cuda
