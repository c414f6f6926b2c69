#pragma once

#include "kernels/cuda/primitives/gather.cuh"

namespace sortwire::cuda {

// Finds the order of a job that has several key columns, or nulls.
void order_by_columns(Launcher& launcher, const DeviceJob& job, const Order& result);

}  // namespace sortwire::cuda
