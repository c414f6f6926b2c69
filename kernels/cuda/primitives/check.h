#pragma once

#include <cuda_runtime.h>

#include <string_view>

#include "kernels/core/error.h"

namespace sortwire::cuda {

// Throws unless a CUDA call succeeded. `action` completes "cannot ...".
inline void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next caller to ask would be told of this failure again.
  // CUDA calls a driver that is absent one that is too old.
  int driver_version = 0;
  const bool has_no_driver = status == cudaErrorStubLibrary ||
                             (status == cudaErrorInsufficientDriver &&
                              cudaDriverGetVersion(&driver_version) == cudaSuccess && driver_version == 0);
  const std::string message = concat(
      "cannot ", action, ": ", has_no_driver ? "no NVIDIA driver was found" : cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw DeviceError(message);
}

}  // namespace sortwire::cuda
