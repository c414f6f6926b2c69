#pragma once

#include <cuda_runtime.h>

#include <string_view>

#include "kernels/core/error.h"

namespace sortwire::cuda {

// Throws unless a CUDA call succeeded. `action` completes "cannot ...".
inline void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next caller to ask would be told of this failure again.
  const std::string message = concat("cannot ", action, ": ", cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw DeviceError(message);
}

}  // namespace sortwire::cuda
