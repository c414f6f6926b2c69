// A prefix sum of the rows' result lengths, in two launches over the same stretches of rows: the first totals
// each stretch, and the second writes its offsets, starting from the totals before it.

#include "kernels/cuda/engine.h"
#include "kernels/cuda/primitives/block.cuh"
#include "kernels/cuda/primitives/launcher.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;

struct Stretches {
  RowLayout layout;
  const uint64_t* row_k;
  uint64_t rows_each;

  __device__ uint64_t row(uint64_t i) const { return blockIdx.x * rows_each + i; }
  __device__ uint64_t slot_count(uint64_t i) const {
    return row(i) < layout.shape.count ? layout.slot_count(row(i), row_k) : 0;
  }
};

__global__ void total_stretches_kernel(Stretches stretches, uint64_t* totals) {
  uint64_t own = 0;
  for (uint64_t i = threadIdx.x; i < stretches.rows_each; i += kThreads) own += stretches.slot_count(i);
  const uint64_t total = Block().sum(own).total;
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

__global__ void write_offsets_kernel(Stretches stretches, const uint64_t* totals, uint64_t* offsets) {
  if (grid_thread_id() == 0) offsets[0] = 0;
  Block block;
  uint64_t begin = block.sum(threadIdx.x < blockIdx.x ? totals[threadIdx.x] : 0).total;
  for (uint64_t i = threadIdx.x; i < stretches.rows_each; i += kThreads) {
    const uint64_t count = stretches.slot_count(i);
    const Sums<uint64_t> sums = block.sum(count);
    if (stretches.row(i) < stretches.layout.shape.count)
      offsets[stretches.row(i) + 1] = begin + sums.before + count;
    begin += sums.total;
  }
}

}  // namespace

void enqueue_top_k_offsets(const DeviceJob& job, Scratch& scratch, cudaStream_t stream) {
  const Scratch::Scope scope(scratch);
  const Launcher launcher{{}, scratch, stream};
  const uint64_t rows = job.shape.rows.count;
  // A block has a thread for each stretch, so that one sum covers the totals.
  const uint64_t blocks = std::clamp<uint64_t>(divide_up(rows, kThreads), 1, kThreads);
  const Stretches stretches{job.layout(), job.row_k, round_up(divide_up(rows, blocks), kThreads)};
  auto* totals = scratch.take<uint64_t>(blocks);
  const Grid grid{blocks, kThreads, kExchangeBytes};
  launcher.launch<total_stretches_kernel>(grid, stretches, totals);
  launcher.launch<write_offsets_kernel>(grid, stretches, totals, const_cast<uint64_t*>(job.result_offsets));
}

}  // namespace sortwire::cuda
