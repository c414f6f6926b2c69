// Prefix sums in two launches over the same stretches: the first totals each stretch, and the second writes
// its sums, starting from the totals before it.
#pragma once

#include "kernels/cuda/primitives/block.cuh"
#include "kernels/cuda/primitives/launcher.cuh"

namespace sortwire::cuda {

inline constexpr unsigned kSummingThreads = 512;

template <typename Counts>
struct SummedStretch {
  const Counts& counts;
  uint64_t size = counts.size();
  uint64_t length = round_up(divide_up<uint64_t>(size, gridDim.x), kSummingThreads);

  __device__ uint64_t place(uint64_t i) const { return blockIdx.x * length + i; }
  __device__ uint64_t operator[](uint64_t i) const { return place(i) < size ? counts[place(i)] : 0; }
};

template <typename Counts>
__global__ void total_stretches_kernel(Counts counts, uint64_t* totals) {
  await_previous_kernel();
  const SummedStretch<Counts> stretch{counts};
  uint64_t own = 0;
  for (uint64_t i = threadIdx.x; i < stretch.length; i += kSummingThreads) own += stretch[i];
  const uint64_t total = Block().sum(own).total;
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

template <typename Counts>
__global__ void write_sums_kernel(Counts counts, const uint64_t* totals, uint64_t* sums) {
  await_previous_kernel();
  const SummedStretch<Counts> stretch{counts};
  if (grid_thread_id() == 0) sums[0] = 0;
  Block block;
  uint64_t begin = block.sum(threadIdx.x < blockIdx.x ? totals[threadIdx.x] : 0).total;
  for (uint64_t i = threadIdx.x; i < stretch.length; i += kSummingThreads) {
    const uint64_t count = stretch[i];
    const Sums<uint64_t> own = block.sum(count);
    if (stretch.place(i) < stretch.size) sums[stretch.place(i) + 1] = begin + own.before + count;
    begin += own.total;
  }
}

// Writes the sum of the counts before each one, and then that of all. A kernel can ask `counts` for their
// size(), which is at most `max_size`, and for each by its number.
template <typename Counts>
void prefix_sums(const Launcher& launcher, const Counts& counts, uint64_t max_size, uint64_t* sums) {
  const Scratch::Scope scope(launcher.scratch);
  // A block has a thread for each stretch, so that one sum covers the totals.
  const uint64_t blocks = std::clamp<uint64_t>(divide_up(max_size, kSummingThreads), 1, kSummingThreads);
  auto* totals = launcher.scratch.take<uint64_t>(blocks);
  const Grid grid{blocks, kSummingThreads, kExchangeBytes, Start::kEarly};
  launcher.launch<total_stretches_kernel<Counts>>(grid, counts, totals);
  launcher.launch<write_sums_kernel<Counts>>(grid, counts, totals, sums);
}

}  // namespace sortwire::cuda
