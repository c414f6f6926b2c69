// What the kernels that sort long rows by placement share.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/sort/placement/bucket_sizes.h"
#include "kernels/cuda/sort/placement/collisions.cuh"
#include "kernels/cuda/sort/placement/rank_table.cuh"

namespace sortwire::cuda {

// Consecutive keys in scratch, all of one row.
struct alignas(8) Stretch {
  uint64_t begin;
  uint32_t count;
  uint32_t row;
  // It is the rank of a bucket's first key, or the number of the first bucket of a tile's group.
  uint32_t first;
};

// Kernels add to it in any order.
struct StretchList {
  Stretch* entries = nullptr;
  uint32_t* size = nullptr;
  uint64_t most = 0;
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

enum class Step : uint8_t { kRegions, kRegionsAgain, kBuckets, kUsualSorts, kHardSorts };

struct alignas(8) Findings {
  uint32_t gate;
  uint32_t differing_places;
  // Warps that saw equal codes in the sample, and equal estimates among all keys.
  uint32_t collisions[2];
  // These are the sizes of the lists.
  uint32_t tiles;
  uint32_t buckets;
  uint32_t hard_buckets;
  // Whether a group had more keys than its region had room for.
  uint32_t has_overflowed;
  // How much work the blocks of a kernel have taken, beyond the first of each.
  uint32_t tickets[5];
};

// What a row's sample has. Each range's low end is kept inverted, so that both ends only rise.
template <typename Bits>
struct SampleRanges {
  Range<Bits> codes;
  // Codes that are counted from zero's wrap around, so this range ends at the two that are nearest to it.
  Range<Bits> from_zero;
};

// Keys that are sorted alone have no indices.
template <typename Bits>
struct Distributed {
  Bits* codes = nullptr;
  uint32_t* indices = nullptr;
  std::byte* values = nullptr;
};

template <typename Bits>
struct LongRows {
  KeyColumn<Bits> column;
  Values values;
  RowList rows;
  BucketSizes sizes;
  // These start as zero.
  Findings* findings = nullptr;
  SampleRanges<Bits>* ranges = nullptr;
  // The sample's counts, and then the ranks of the row's table.
  RowArray<uint32_t> pieces;
  // How many keys each region has. For groups, as many entries follow that are filled by a second try.
  RowArray<uint32_t> region_fills;
  // For a row with groups, these hold the counts of buckets, and then where each is filled to.
  RowArray<uint32_t> bucket_ends;
  RankTable<Bits>* tables;
  Distributed<Bits> scratch = {};
  // The tiles are those of the groups.
  StretchList tiles = {};
  StretchList buckets = {};
  StretchList hard_buckets = {};

  constexpr Gate radix_gate() const { return {&findings->gate}; }

  // These are where a row's regions begin in scratch, and where the buckets of its groups do.
  __device__ uint64_t regions_begin(const Row& row) const { return room_for(rows.layout.packed_begin(row)); }
  __device__ uint64_t buckets_begin(const Row& row) const {
    return regions_begin(row) + room_for(row.length) - row.length;
  }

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

  // Opens the gate if the sample shows that the radix sort will be faster. Every thread gets the same answer.
  __device__ bool gives_way_to_radix() const {
    const bool does =
        radix_is_faster(shows_crowding(findings->collisions[0], kSamplesPerThread * sizes.range_stride));
    if (does && grid_thread_id() == 0) radix_gate().open();
    return does;
  }

  // Calls function(i) on a whole block for each i below `count`, until that returns false. Blocks take them
  // in order, so they work on neighbouring memory and end together.
  template <typename Function>
  __device__ void share_work(Block& block, Step step, uint32_t count, const Function& function) const {
    for (uint32_t i = blockIdx.x; i < count;) {
      const uint32_t ticket =
          threadIdx.x == 0 ? atomicAdd(&findings->tickets[static_cast<int>(step)], 1U) : 0;
      if (!function(i)) return;
      i = gridDim.x + block.broadcast(threadIdx.x == 0, [&] { return ticket; });
    }
  }

  // Every kernel after the sample's begins with this. It returns false if the radix sort has taken over. A
  // whole block gets one answer, even as another block opens the gate.
  __device__ bool await_turn() const {
    await_previous_kernel();
    return __syncthreads_or(radix_gate().is_open()) == 0;
  }
};

// Each is defined in the file of its name.
template <typename Bits>
void make_rank_tables(Launcher& launcher, const LongRows<Bits>& job);
template <typename Bits>
void distribute_into_regions(Launcher& launcher, const LongRows<Bits>& job);
// It counts the buckets of any groups first.
template <typename Bits>
void list_buckets(Launcher& launcher, const LongRows<Bits>& job);
template <typename Bits>
void distribute_into_buckets(Launcher& launcher, const LongRows<Bits>& job);

}  // namespace sortwire::cuda
