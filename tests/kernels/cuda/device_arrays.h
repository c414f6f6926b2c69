#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <span>
#include <vector>

#include "kernels/cuda/primitives/check.h"

namespace sortwire::test {

// Owns device allocations until the end of a test's job.
class DeviceArrays {
 public:
  // Poisoned. It starts `misalignment` bytes into an allocation, and ends where that does.
  std::byte* allocate(size_t bytes, size_t misalignment = 0) {
    if (bytes == 0) return nullptr;
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, misalignment + bytes), "allocate");
    allocations_.emplace_back(memory, cudaFree);
    cuda::check(cudaMemsetAsync(memory, 0xcd, misalignment + bytes, nullptr), "poison");
    return static_cast<std::byte*>(memory) + misalignment;
  }

  template <typename T>
  T* upload(const std::vector<T>& values, size_t misalignment = 0) {
    std::byte* memory = allocate(values.size() * sizeof(T), misalignment);
    copy(memory, values.data(), values.size() * sizeof(T));
    return reinterpret_cast<T*>(memory);
  }

  template <typename T>
  static void download(std::vector<T>& values, const void* source) {
    copy(values.data(), source, values.size() * sizeof(T));
  }

 private:
  static void copy(void* target, const void* source, size_t bytes) {
    if (bytes != 0) cuda::check(cudaMemcpy(target, source, bytes, cudaMemcpyDefault), "copy");
  }

  std::vector<std::unique_ptr<void, decltype(&cudaFree)>> allocations_;
};

}  // namespace sortwire::test
