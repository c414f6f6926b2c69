// Move-only owners of CUDA resources, made on the calling thread's current device.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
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

inline Stream make_stream(LaneKind lane) {
  int lowest = 0;
  int highest = 0;
  cuda::check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "read stream priorities");
  cudaStream_t stream = nullptr;
  cuda::check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                           lane == LaneKind::kExpress ? highest : lowest),
              "create a stream");
  return Stream(stream);
}

inline Event make_event(unsigned flags = cudaEventDefault) {
  cudaEvent_t event = nullptr;
  cuda::check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return Event(event);
}

// Either kind of allocation can stall every lane, so each is counted, and operators can see the count stand
// still.
class CudaAllocator {
 public:
  DeviceMemory device(uint64_t bytes) {
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, bytes), concat("allocate ", format_bytes(bytes), " of device memory"));
    ++count_;
    return DeviceMemory(static_cast<std::byte*>(memory));
  }

  PinnedMemory pinned(uint64_t bytes) {
    void* memory = nullptr;
    cuda::check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "allocate pinned memory");
    ++count_;
    return PinnedMemory(static_cast<std::byte*>(memory));
  }

  uint64_t count() const { return count_; }

 private:
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace sortwire::server
