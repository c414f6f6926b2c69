#include "kernels/cuda/engine.h"
#include "kernels/cuda/primitives/launcher.cuh"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;

template <typename Index>
__global__ void shift_kernel(Index* indices, uint64_t count, Index amount) {
  for (uint64_t i = grid_thread_id(); i < count; i += grid_thread_count()) indices[i] += amount;
}

}  // namespace

void enqueue_index_shift(const DeviceJob& job, uint64_t amount, const DeviceLimits& device, Scratch& scratch,
                         cudaStream_t stream) {
  if (amount == 0 || !job.shape.index_type) return;
  const Launcher launcher{device, scratch, stream};
  const uint64_t count = job.shape.max_result_count();
  const auto shift = [&]<typename Index>(Index typed_amount) {
    launcher.launch<shift_kernel<Index>>({launcher.limit_blocks(divide_up(count, kThreads), 64), kThreads},
                                         reinterpret_cast<Index*>(job.indices), count, typed_amount);
  };
  job.shape.index_type == IndexType::kU32 ? shift(static_cast<uint32_t>(amount)) : shift(amount);
}

}  // namespace sortwire::cuda
