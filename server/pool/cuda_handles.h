// Move-only owners of CUDA resources, made on the calling thread's current device.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/core/sizes.h"
#include "kernels/cuda/primitives/check.h"
#include "server/pool/device.h"

namespace sortwire::server {

template <auto kDestroy>
struct CudaDeleter {
  void operator()(auto* handle) const noexcept { kDestroy(handle); }
};

using Stream = std::unique_ptr<CUstream_st, CudaDeleter<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, CudaDeleter<cudaEventDestroy>>;
using DeviceMemory = std::unique_ptr<std::byte, CudaDeleter<cudaFree>>;
using PinnedMemory = std::unique_ptr<std::byte, CudaDeleter<cudaFreeHost>>;

inline Stream make_stream(WorkerKind worker) {
  int lowest = 0;
  int highest = 0;
  cuda::check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "read stream priorities");
  cudaStream_t stream = nullptr;
  cuda::check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                           worker == WorkerKind::kExpress ? highest : lowest),
              "create a stream");
  return Stream(stream);
}

inline Event make_event(unsigned flags = cudaEventDefault) {
  cudaEvent_t event = nullptr;
  cuda::check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return Event(event);
}

inline DeviceMemory allocate_on_device(uint64_t bytes) {
  void* memory = nullptr;
  cuda::check(cudaMalloc(&memory, bytes), concat("allocate ", format_bytes(bytes), " of device memory"));
  return DeviceMemory(static_cast<std::byte*>(memory));
}

inline PinnedMemory allocate_pinned(uint64_t bytes) {
  void* memory = nullptr;
  cuda::check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "allocate pinned memory");
  return PinnedMemory(static_cast<std::byte*>(memory));
}

// How often any code in the program has asked for either kind of memory while this GPU was current.
uint64_t allocation_count(int ordinal);

}  // namespace sortwire::server
