#include "kernels/cuda/sample/sample.cuh"

namespace sortwire::cuda {
namespace {

template <KeyType kType>
__global__ void __launch_bounds__(ChunkShares::kThreads)
    weigh_chunks_kernel(SampleWork work, ChunkShares shares) {
  const uint32_t number = shares.row();
  await_previous_kernel();
  if (number >= work.job.row_count) return;
  const LogitRow<kType> row(work.job, number);
  const float temperature = SampleJob::usable_temperature(work.job.temperature.at(number));
  const uint32_t end = lesser(shares.first_chunk() + shares.chunks_each, work.chunk_count);
  for (uint32_t chunk = shares.first_chunk(); chunk < end; ++chunk) {
    float logits[kLogitsPerLane];
    row.load(chunk, logits);
    float best = -INFINITY;
#pragma unroll
    for (const float logit : logits) best = at_least(logit, best);
    best = logit_of_code(warp_min(code_of_logit(best)));
    const Weigher weigher(best, temperature, Chunk::kWeightBits);
    uint32_t own = 0;
#pragma unroll
    for (const float logit : logits) own += static_cast<uint32_t>(weigher.real_weight(logit));
    const uint64_t weight = (uint64_t{warp_sum(own >> 16)} << 16) + warp_sum(own & 0xffff);
    if (lane_id() == 0) work.chunks[uint64_t{number} * work.chunk_count + chunk] = Chunk::of(best, weight);
  }
}

}  // namespace

void weigh_chunks(const Launcher& launcher, const SampleWork& work) {
  const ChunkShares shares(work, launcher.device, 4);
  with_logit_type(work.job.type, [&]<typename Type>(Type) {
    launcher.launch<weigh_chunks_kernel<Type::value>>(shares.grid(work.job.row_count), work, shares);
  });
}

}  // namespace sortwire::cuda
