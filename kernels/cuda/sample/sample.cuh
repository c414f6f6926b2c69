// A draw takes four kernels, each with a file of its name:
//
//   weigh_chunks   The whole device finds each chunk's best logit and its weight.
//   guess_window   A block for each row guesses a *window* of places that has the cut.
//   survey         The whole device adds up the keys before the window, and lists those in it.
//   draw           A block for each row finds the cut in its list, and picks a key.
//
// A wrong guess costs only time: the last block then searches and surveys its row alone.
#pragma once

#include "kernels/core/sampling/draw.h"
#include "kernels/cuda/primitives/block.cuh"
#include "kernels/cuda/primitives/launcher.cuh"

namespace sortwire::cuda {

inline constexpr unsigned kLogitsPerLane = Chunk::kLength / kWarpSize;

// A warp reads a chunk at a time. Each load is one logit for each lane, so a row may start anywhere.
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

struct alignas(8) ListedKey {
  float logit;
  uint32_t index;

  __device__ uint64_t place() const { return place_of(logit, index); }
};

struct RowPlan {
  RowScale scale;
  // Its ends lie between chunks.
  Range<uint64_t> window;
  // The survey counts the keys before the window, and those in it, even if the list is full.
  uint32_t before_count;
  uint32_t listed_count;
};

// The job, and what its kernels hand on. Each array has the entries of one row after another.
struct SampleWork {
  SampleJob job;
  uint32_t chunk_count;
  uint32_t list_capacity;
  Chunk* chunks;
  RowPlan* plans;
  // Each chunk has the weight of its keys before the window here.
  uint64_t* weights_before;
  ListedKey* lists;
};

// The warps of a grid take a few chunks of one row each.
struct ChunkShares {
  static constexpr unsigned kThreads = 128;

  uint32_t chunks_each;
  uint32_t warps_each;

  // Once the device is full several times over, longer shares save the work of starting each.
  ChunkShares(const SampleWork& work, const DeviceLimits& device, uint64_t most)
      : chunks_each(std::clamp<uint64_t>(
            work.job.row_count * work.chunk_count / (128 * device.multiprocessors), 1, most)),
        warps_each(divide_up(work.chunk_count, chunks_each)) {}

  Grid grid(uint64_t rows) const {
    return {divide_up(rows * warps_each, kThreads / kWarpSize), kThreads, 0, Start::kEarly};
  }

  __device__ static uint32_t warp() { return blockIdx.x * (kThreads / kWarpSize) + warp_id(); }
  __device__ uint32_t row() const { return warp() / warps_each; }
  __device__ uint32_t first_chunk() const { return warp() % warps_each * chunks_each; }
};

// Every warp of a row's block repeats the steps between barriers, so a larger block would be slower.
inline constexpr unsigned kMostRowThreads = 512;

void sample_rows(const Launcher& launcher, const SampleJob& job);

void weigh_chunks(const Launcher& launcher, const SampleWork& work);
void guess_window(const Launcher& launcher, const SampleWork& work);
void survey(const Launcher& launcher, const SampleWork& work);
void draw(const Launcher& launcher, const SampleWork& work);

}  // namespace sortwire::cuda
