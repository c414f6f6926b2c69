// A value column that travels with its keys, so that no gather need follow the sort.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

struct Values {
  // Kernels get them only if both are aligned to the width, which is then 4 or 8.
  const std::byte* input = nullptr;
  std::byte* result = nullptr;
  // It is 0 if there are none.
  uint64_t width = 0;
};

// Calls function(a zero of the type of such values).
template <typename Function>
__device__ void with_value_type(unsigned width, const Function& function) {
  width == sizeof(uint32_t) ? function(uint32_t{}) : function(uint64_t{});
}

// The block starts to copy words into its shared memory. From compute capability 8.0 they take no registers,
// and arrive while the block does other work.
__device__ inline void begin_staging(void* target, const void* source, unsigned word_count) {
  auto* words = static_cast<uint32_t*>(target);
  const auto* from = in_device_memory(static_cast<const uint32_t*>(source));
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < word_count; i += blockDim.x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(words + i));
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from + i) : "memory");
#else
    words[i] = from[i];
#endif
  }
}

// The words can be read after this and then a barrier.
__device__ inline void end_staging() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// The block starts to bring these bytes into the L2 cache.
__device__ inline void prefetch([[maybe_unused]] const void* start, [[maybe_unused]] unsigned bytes) {
#ifdef __CUDA_ARCH__
  constexpr unsigned kLineBytes = 128;
  for (unsigned i = threadIdx.x * kLineBytes; i < bytes; i += blockDim.x * kLineBytes)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const std::byte*>(start) + i));
#endif
}

}  // namespace sortwire::cuda
