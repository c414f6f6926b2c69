// A warp reads a chunk of logits at a time. Each load is one logit for each lane, so a row may start anywhere.
#pragma once

#include "kernels/core/sampling/sample_job.h"
#include "kernels/core/sampling/weights.h"
#include "kernels/cuda/primitives/launcher.cuh"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

inline constexpr unsigned kLogitsPerLane = Chunk::kLength / kWarpSize;

constexpr uint32_t chunks_in(uint32_t length) { return divide_up(length, Chunk::kLength); }

template <KeyType kType>
class LogitRow {
 public:
  __device__ LogitRow(const SampleJob& job, uint64_t row)
      : start_(in_device_memory(job.logits) + row * job.row_stride * kWidth), length_(job.row_length) {}

  __device__ uint32_t length() const { return length_; }
  __device__ float operator[](uint32_t i) const { return logit_at<kType>(start_, i); }

  // Those past the row's end are -inf.
  __device__ void load(uint32_t chunk, float (&logits)[kLogitsPerLane]) const {
    const uint32_t first = chunk * Chunk::kLength + lane_id();
    const std::byte* own = start_ + uint64_t{first} * kWidth;
    if (chunk < length_ / Chunk::kLength) {
#pragma unroll
      for (unsigned i = 0; i < kLogitsPerLane; ++i) logits[i] = logit_at<kType>(own, uint64_t{i} * kWarpSize);
      return;
    }
#pragma unroll
    for (unsigned i = 0; i < kLogitsPerLane; ++i)
      logits[i] = first + i * kWarpSize < length_ ? logit_at<kType>(own, uint64_t{i} * kWarpSize) : -INFINITY;
  }

 private:
  static constexpr unsigned kWidth = kType == KeyType::kF32 ? 4 : 2;

  const std::byte* start_;
  uint32_t length_;
};

// It fills `chunks` with those of each row in turn.
void weigh_chunks(const Launcher& launcher, const SampleJob& job, Chunk* chunks);

}  // namespace sortwire::cuda
