#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/core/kernel_set.h"
#include "kernels/cuda/primitives/check.h"
#include "kernels/cuda/primitives/scratch.h"
#include "kernels/cuda/primitives/workload.h"

namespace sortwire::cuda {

// From compute capability 9.0, a kernel can be set up while the one before it still runs, which saves a
// microsecond or two. A kernel that is launched so must begin with await_previous_kernel().
enum class Start : uint8_t { kInTurn, kEarly };

__device__ inline void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// A kernel that needs nothing from the one just before it may begin with this instead, and run beside it. It
// must then end with join_previous_kernel(), so that later kernels still wait for both.
__device__ inline void run_beside_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ inline void join_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (blockIdx.x == 0) cudaGridDependencySynchronize();
#endif
}

// __launch_bounds__ takes this. A multiprocessor of compute capability 7.5 holds only 1024 threads.
constexpr unsigned blocks_at_once([[maybe_unused]] unsigned threads, unsigned wanted) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  return std::min(wanted, 1024 / threads);
#else
  return wanted;
#endif
}

struct Grid {
  uint64_t blocks;
  unsigned threads;
  uint64_t shared_bytes = 0;
  Start start = Start::kInTurn;
};

// Every kernel that any code here can launch. It is complete before main() starts.
inline std::vector<const void*>& all_kernels() {
  static std::vector<const void*> kernels;
  return kernels;
}

template <auto kKernel>
inline const bool kIsListed = all_kernels().emplace_back(reinterpret_cast<const void*>(kKernel)) != nullptr;

// What enqueueing a kernel needs. With a Scratch that only counts, nothing is enqueued: a job's scratch size
// is found by a dry run of the very code that uses the scratch.
struct Launcher {
  DeviceLimits device;
  Scratch& scratch;
  cudaStream_t stream;
  KernelSet kernels_used = {};

  template <auto kKernel, typename... Arguments>
  void launch(Grid grid, const Arguments&... arguments) const {
    static_cast<void>(&kIsListed<kKernel>);
    if (scratch.is_counting() || grid.blocks == 0) return;
    if (grid.shared_bytes > kDefaultSharedBytes) {
      // It is always the device's limit, so that threads which launch with different sizes cannot undo each
      // other.
      check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(device.shared_bytes_per_block)),
            "raise a kernel's shared memory");
    }
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
    config.blockDim = dim3(grid.threads);
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream;
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    config.attrs = &early;
    config.numAttrs = grid.start == Start::kEarly && device.can_start_early ? 1 : 0;
    check(cudaLaunchKernelEx(&config, kKernel, arguments...), "launch a kernel");
  }

  void fill(void* memory, int byte, uint64_t size) const {
    if (!scratch.is_counting() && size != 0)
      check(cudaMemsetAsync(memory, byte, size, stream), "fill memory");
  }

  template <typename T>
  T* take_zeroed(uint64_t count) const {
    T* memory = scratch.take<T>(count);
    fill(memory, 0, count * sizeof(T));
    return memory;
  }

  // A kernel that loops over its work needs no more blocks than keep the device busy.
  uint64_t limit_blocks(uint64_t blocks, uint64_t per_multiprocessor) const {
    return std::min(blocks, device.multiprocessors * per_multiprocessor);
  }

  static constexpr uint64_t kDefaultSharedBytes = 48 * kKiB;
};

}  // namespace sortwire::cuda
