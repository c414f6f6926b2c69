// A prefix sum of the rows' result lengths, in two launches over the same stretches of rows: the first totals
// each stretch, and the second writes its offsets, starting from the totals before it.

#include "kernels/cuda/engine.h"
#include "kernels/cuda/primitives/launcher.cuh"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;

struct Stretches {
  RowLayout layout;
  const uint64_t* row_k;
  uint64_t rows_each;

  __device__ uint64_t first_row() const { return blockIdx.x * rows_each; }
  __device__ uint64_t result_length(uint64_t row) const {
    if (row >= layout.shape.count) return 0;
    const uint64_t length = count_within(layout.padded(row).length, layout.start, layout.result_length);
    return row_k == nullptr ? length : lesser(length, row_k[row]);
  }
};

struct Shared {
  uint64_t warp_totals[kThreads / kWarpSize];
  uint64_t total;
};

// Returns the sum over this thread and those before it, and leaves the block's in Shared::total.
__device__ uint64_t block_inclusive_sum(uint64_t value) {
  auto& shared = shared_memory<Shared>();
  const uint64_t sum = block_exclusive_sum(value, shared.warp_totals) + value;
  if (threadIdx.x == kThreads - 1) shared.total = sum;
  __syncthreads();
  return sum;
}

__global__ void total_stretches_kernel(Stretches stretches, uint64_t* totals) {
  uint64_t total = 0;
  for (uint64_t i = threadIdx.x; i < stretches.rows_each; i += kThreads) {
    total += stretches.result_length(stretches.first_row() + i);
  }
  block_inclusive_sum(total);
  if (threadIdx.x == 0) totals[blockIdx.x] = shared_memory<Shared>().total;
}

__global__ void write_offsets_kernel(Stretches stretches, const uint64_t* totals, uint64_t* offsets) {
  if (grid_thread_id() == 0) offsets[0] = 0;
  block_inclusive_sum(threadIdx.x < blockIdx.x ? totals[threadIdx.x] : 0);
  uint64_t begin = 0;
  for (uint64_t i = threadIdx.x; i < stretches.rows_each; i += kThreads) {
    begin += shared_memory<Shared>().total;
    const uint64_t row = stretches.first_row() + i;
    const uint64_t end = begin + block_inclusive_sum(stretches.result_length(row));
    if (row < stretches.layout.shape.count) offsets[row + 1] = end;
  }
}

}  // namespace

void enqueue_top_k_offsets(const DeviceJob& job, Scratch& scratch, cudaStream_t stream) {
  const Scratch::Scope scope(scratch);
  const Launcher launcher{{}, scratch, stream};
  const RowShape& rows = job.shape.rows;
  // At most one stretch for each thread of a block, so that one sum covers the totals.
  const uint64_t blocks = std::clamp<uint64_t>(divide_up(rows.count, kThreads), 1, kThreads);
  const Stretches stretches{{rows, job.row_offsets, job.shape.result_length(), nullptr, job.shape.start},
                            job.row_k,
                            round_up(divide_up(rows.count, blocks), kThreads)};
  auto* totals = scratch.take<uint64_t>(blocks);
  const Grid grid{blocks, kThreads, sizeof(Shared)};
  launcher.launch<total_stretches_kernel>(grid, stretches, totals);
  launcher.launch<write_offsets_kernel>(grid, stretches, totals, const_cast<uint64_t*>(job.result_offsets));
}

}  // namespace sortwire::cuda
