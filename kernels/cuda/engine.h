// Runs jobs whose arrays are on the GPU. Nothing here allocates device memory or waits for the device, so a
// call can be captured in a CUDA graph.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/core/kernel_set.h"
#include "kernels/cuda/routing.h"
#include "kernels/cuda/scratch.h"

namespace sortwire::cuda {

// Throws DeviceError if this build has no code that the current device can run.
DeviceLimits current_device_limits();

uint64_t scratch_bytes(const JobShape& shape, const DeviceLimits& device);

KernelSet enqueue(const Job& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream);

// Adds to every index of a job that has run, whose rows are equal and have one k.
void enqueue_index_shift(const Job& job, uint64_t amount, const DeviceLimits& device, Scratch& scratch,
                         cudaStream_t stream);

// The device's top_k_offsets, for a job whose row offsets or `row_k` (which may be null) the host cannot
// read.
void enqueue_top_k_offsets(const Job& job, const uint64_t* row_k, uint64_t* result_offsets, Scratch& scratch,
                           cudaStream_t stream);

}  // namespace sortwire::cuda
