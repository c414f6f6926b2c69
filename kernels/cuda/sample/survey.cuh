// A warp's share of a survey.
#pragma once

#include "kernels/cuda/sample/sample.cuh"

namespace sortwire::cuda {

template <KeyType kType>
class Surveyor {
 public:
  __device__ Surveyor(const SampleWork& work, uint64_t row, const Weigher& weigher, Range<uint64_t> window)
      : work_(work), row_(row), logits_(work.job, row), weigher_(weigher), window_(window) {}

  // It takes up to a chunk for each lane, and reads only those that have a key before the window's end.
  __device__ void survey(uint32_t first_chunk, uint32_t count) const {
    const uint32_t chunk = first_chunk + lane_id();
    const bool has_chunk = lane_id() < count && chunk < work_.chunk_count;
    const uint64_t own = row_ * work_.chunk_count + chunk;
    const uint64_t best = has_chunk ? place_of(work_.chunks[own].best, chunk * Chunk::kLength) : UINT64_MAX;
    const unsigned with_keys_before = __ballot_sync(kAllLanes, best < window_.low);
    uint64_t weight = 0;
    uint32_t before_count = 0;
    for_each_bit(__ballot_sync(kAllLanes, best <= window_.high), [&](unsigned lane) {
      // Within a chunk, the logit alone tells where a key lies.
      const uint32_t first = (first_chunk + lane) * Chunk::kLength;
      const float most = logit_of_code(static_cast<uint32_t>((window_.low - 1 - first) >> 32) + 1);
      float logits[kLogitsPerLane];
      logits_.load(first_chunk + lane, logits);
      if ((with_keys_before >> lane & 1) != 0) {
        const uint64_t sum = weigh_above(most, logits, before_count);
        weight = lane == lane_id() ? sum : weight;
      }
      list_between(logit_of_code(static_cast<uint32_t>((window_.high - first) >> 32)), most, logits, first);
    });
    if (has_chunk) work_.weights_before[own] = weight;
    before_count = warp_sum(before_count);
    if (lane_id() == 0 && before_count != 0) atomicAdd(&work_.plans[row_].before_count, before_count);
  }

 private:
  __device__ uint64_t weigh_above(float bound, const float (&logits)[kLogitsPerLane], uint32_t& count) const {
    uint64_t weight = 0;
#pragma unroll
    for (const float logit : logits) {
      const float own = weigher_.real_weight(logit);
      weight += Weigher::whole(logit > bound ? own : 0);
      count += logit > bound ? 1 : 0;
    }
    return warp_sum(weight);
  }

  __device__ void list_between(float least, float most, const float (&logits)[kLogitsPerLane],
                               uint32_t first) const {
    uint32_t count = 0;
#pragma unroll
    for (const float logit : logits) count += logit >= least && logit <= most ? 1 : 0;
    if (!any_lane(count != 0)) return;
    const uint32_t own_end = warp_inclusive_sum(count);
    const uint32_t end =
        add_for_warp(&work_.plans[row_].listed_count, read_lane(own_end, kWarpSize - 1)) + own_end;
    if (end > work_.list_capacity) return;
    ListedKey* room = work_.lists + row_ * work_.list_capacity + (end - count);
#pragma unroll
    for (unsigned i = 0; i < kLogitsPerLane; ++i) {
      if (logits[i] >= least && logits[i] <= most) *room++ = {logits[i], first + i * kWarpSize + lane_id()};
    }
  }

  const SampleWork& work_;
  const uint64_t row_;
  const LogitRow<kType> logits_;
  const Weigher weigher_;
  const Range<uint64_t> window_;
};

}  // namespace sortwire::cuda
