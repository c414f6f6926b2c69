// The whole device weighs the chunks of every row, and then a block draws from each row.

#include "kernels/cuda/engine.h"
#include "kernels/cuda/sample/block_row.cuh"

namespace sortwire::cuda {
namespace {

template <KeyType kType>
__global__ void __launch_bounds__(kMostThreads) draw_kernel(SampleJob job, const Chunk* chunks, uint32_t capacity) {
  await_previous_kernel();
  const uint64_t number = blockIdx.x;
  BlockRow<kType> row({job, number}, chunks + number * chunks_in(job.row_length), capacity);
  const Draw draw = draw_from(row, job.row_length, job.settings_of(number));
  if (threadIdx.x == 0) job.store(number, draw);
}

}  // namespace

void enqueue_sample(const SampleJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream) {
  const Launcher launcher{device, scratch, stream};
  auto* chunks = scratch.take<Chunk>(job.row_count * chunks_in(job.row_length));
  weigh_chunks(launcher, job, chunks);

  // If the rows outnumber the multiprocessors, two blocks share each, and hide each other's waits.
  const unsigned blocks_each = job.row_count > device.multiprocessors ? 2 : 1;
  const auto threads = std::clamp(std::bit_ceil(job.row_length / 32), kWarpSize, kMostThreads / blocks_each);
  const uint64_t room = (device.shared_bytes_each(blocks_each) - DrawMemory::bytes(threads, 0)) / sizeof(ListedKey);
  const auto capacity = static_cast<uint32_t>(std::min<uint64_t>({job.row_length, room, 16'384}));
  const Grid grid{job.row_count, threads, DrawMemory::bytes(threads, capacity), Start::kEarly};
  with_logit_type(job.type, [&]<typename Type>(Type) { launcher.launch<draw_kernel<Type::value>>(grid, job, chunks, capacity); });
}

}  // namespace sortwire::cuda
