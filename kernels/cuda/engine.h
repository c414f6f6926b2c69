// Runs jobs whose arrays are on the GPU. Once the kernels are loaded, nothing here allocates device memory or
// waits for the device. A call can be captured in a CUDA graph.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/core/kernel_set.h"
#include "kernels/core/sampling/sample_job.h"
#include "kernels/cuda/primitives/scratch.h"
#include "kernels/cuda/primitives/workload.h"

namespace sortwire::cuda {

// Throws DeviceError if this build has no code that the current device can run.
DeviceLimits current_device_limits();

// CUDA otherwise loads each kernel on its first use, and may then wait for all the device's streams.
void load_kernels();

KernelSet enqueue(const DeviceJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream);

// Adds to every index of a job that has run, whose rows are equal and have one k.
void enqueue_index_shift(const DeviceJob& job, uint64_t amount, const DeviceLimits& device, Scratch& scratch,
                         cudaStream_t stream);

// Fills the job's result offsets, for a job whose row offsets or row_k the host cannot read.
void enqueue_top_k_offsets(const DeviceJob& job, Scratch& scratch, cudaStream_t stream);

void enqueue_sample(const SampleJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream);

struct Matrices {
  uint64_t count;
  uint64_t rows;
  uint64_t columns;
};

// An element has `width` bytes, which is 1, 2, 4 or 8.
void enqueue_transpose(const void* input, void* result, const Matrices& shape, size_t width,
                       const DeviceLimits& device, cudaStream_t stream);

}  // namespace sortwire::cuda
