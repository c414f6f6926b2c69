// What the kernels that sort long rows by placement share.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/sort/placement/bucket_sizes.h"
#include "kernels/cuda/sort/placement/collisions.cuh"
#include "kernels/cuda/sort/placement/rank_table.cuh"

namespace sortwire::cuda {

// Keys that belong together in their row's result.
struct alignas(8) Bucket {
  // It is a place in scratch.
  uint64_t begin;
  uint32_t row;
  uint32_t first_rank;
  uint32_t count;
};

// An array with some entries for each row. For ragged rows their number goes by the row's length.
template <typename T>
struct RowArray {
  T* entries;
  uint32_t per_row;
  uint32_t keys_per_entry;

  __device__ T* of(const Row& row) const {
    return in_device_memory(entries) + (per_row != 0 ? row.number * per_row : row.begin / keys_per_entry);
  }
};

struct Findings {
  uint32_t gate;
  uint32_t differing_places;
  // Warps that saw equal codes in the sample, and equal estimates among all keys.
  uint32_t collisions[2];
  uint32_t buckets;
  uint32_t hard_buckets;
};

template <typename Bits>
struct LongRows {
  KeyColumn<Bits> column;
  RowList rows;
  BucketSizes sizes;
  // These start as zero. A range's low end is kept inverted, so that both ends only rise.
  Findings* findings = nullptr;
  Range<Bits>* ranges = nullptr;
  // The sample's counts, and then the ranks of the row's table.
  RowArray<uint32_t> pieces;
  // These hold the counts of buckets and of their groups, and then where each is filled to.
  RowArray<uint32_t> bucket_ends;
  RowArray<uint32_t> group_ends;
  RankTable<Bits>* tables;
  Bucket* buckets;
  uint64_t most_buckets;

  constexpr Gate radix_gate() const { return {&findings->gate}; }

  // Crowded bins cost placement two more passes.
  __device__ bool radix_is_faster(bool is_crowded) const {
    return static_cast<unsigned>(__popc(findings->differing_places)) <=
           sizes.cost_in_passes + (is_crowded ? 2 : 0);
  }

  // Whether that many warps with Collisions<8> show crowding, if a thread had 8 of each `keys_per_thread`
  // keys.
  __device__ bool shows_crowding(uint32_t warps, unsigned keys_per_thread) const {
    constexpr unsigned kCrowd = 12;
    return warps > rows.size() * Collisions<8>::kPairs * kCrowd / keys_per_thread + kCrowd;
  }

  // Whether the radix sort has taken over. A whole block gets one answer, even as another block opens the
  // gate.
  __device__ bool has_fallen_back() const { return __syncthreads_or(radix_gate().is_open()) != 0; }
};

// Keys in scratch, row after row with no gaps. Keys that are sorted alone have no indices.
template <typename Bits>
struct Distributed {
  Bits* codes = nullptr;
  uint32_t* indices = nullptr;
};

// Each is defined in the file of its name.
template <typename Bits>
void make_rank_tables(Launcher& launcher, const LongRows<Bits>& job);
template <typename Bits>
void count_buckets(Launcher& launcher, const LongRows<Bits>& job, const Tiles& tiles, bool has_indices);
template <typename Bits>
Distributed<Bits> distribute(Launcher& launcher, const LongRows<Bits>& job, const Tiles& tiles,
                             bool has_indices);

}  // namespace sortwire::cuda
