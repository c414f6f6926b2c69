#include "kernels/cuda/sample/chunks.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kWeighingWarps = 4;

// A row has `warps_each` warps, and a warp takes `chunks_each` of its chunks.
template <KeyType kType>
__global__ void __launch_bounds__(kWeighingWarps* kWarpSize)
    weigh_chunks_kernel(SampleJob job, uint32_t warps_each, uint32_t chunks_each, Chunk* chunks) {
  await_previous_kernel();
  const uint32_t warp = blockIdx.x * kWeighingWarps + warp_id();
  const uint32_t number = warp / warps_each;
  if (number >= job.row_count) return;
  const LogitRow<kType> row(job, number);
  const uint32_t chunk_count = chunks_in(job.row_length);
  const uint32_t first = (warp - number * warps_each) * chunks_each;
  const float temperature = SampleJob::usable_temperature(job.temperature.at(number));
  for (uint32_t chunk = first; chunk < lesser(first + chunks_each, chunk_count); ++chunk) {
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
    if (lane_id() == 0) chunks[uint64_t{number} * chunk_count + chunk] = Chunk::of(best, weight);
  }
}

}  // namespace

void weigh_chunks(const Launcher& launcher, const SampleJob& job, Chunk* chunks) {
  const uint32_t chunk_count = chunks_in(job.row_length);
  if (chunk_count == 0) return;
  // Once the device is full several times over, longer turns save the work of starting each.
  const uint64_t warps_to_fill = 64 * launcher.device.multiprocessors;
  const auto chunks_each = static_cast<uint32_t>(std::clamp<uint64_t>(job.row_count * chunk_count / (2 * warps_to_fill), 1, 4));
  const uint32_t warps_each = divide_up(chunk_count, chunks_each);
  const Grid grid{divide_up(job.row_count * warps_each, kWeighingWarps), kWeighingWarps * kWarpSize, 0, Start::kEarly};
  with_logit_type(job.type, [&]<typename Type>(Type) {
    launcher.launch<weigh_chunks_kernel<Type::value>>(grid, job, warps_each, chunks_each, chunks);
  });
}

}  // namespace sortwire::cuda
