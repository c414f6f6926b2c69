// Ranks a block's distinct numbers by placing them. Their leading bits deal them into bins. A bin that is
// crowded is dealt again, by the next bits, into bins in proportion to its count. Last, a number is compared
// with the few that share its bin.
#pragma once

#include <cstdint>

#include "kernels/cuda/block.cuh"

namespace sortwire::cuda {

// Item i of a thread is number i * blockDim.x + threadIdx.x of the block.
template <typename Number>
class Placement {
 public:
  static constexpr unsigned kBits = 8 * sizeof(Number);

  // Calls number_of(i) for each item. A number's first bit should be one in which some of them differ.
  template <typename NumberOf>
  __device__ Placement(unsigned count, const NumberOf& number_of) : count_(count) {
    for_each_item([&](unsigned i) { items_[i] = {number_of(i), 0, count, 0}; });
  }

  // Needs bins that are clear, and shared memory for the numbers. Calls ranked(i, rank), once the bins and
  // all that number_of read are free for other uses.
  template <typename Ranked>
  __device__ void rank(Block& block, Number* placed, const Ranked& ranked) {
#pragma unroll 1
    while (deal(block)) {
      Block::write_own_bins({});
      __syncthreads();
    }
    for_each_item([&](unsigned i) { placed[items_[i].bin_begin + items_[i].arrival] = items_[i].rest; });
    __syncthreads();
    for_each_item([&](unsigned i) {
      const Item& item = items_[i];
      ranked(i, item.bin_begin + count_below(placed + item.bin_begin, item.bin_count, item.rest));
    });
  }

 private:
  // Up to this many in a bin are compared sooner than they are dealt.
  static constexpr unsigned kCrowd = 24;

  struct Item {
    // The bits that are yet to be dealt by.
    Number rest;
    unsigned bin_begin;
    unsigned bin_count;
    unsigned arrival;
  };

  template <typename Function>
  __device__ void for_each_item(const Function& function) const {
#pragma unroll
    for (unsigned i = 0; i < kPlacedPerThread; ++i) {
      if (i * blockDim.x + threadIdx.x >= count_) break;
      function(i);
    }
  }

  // Returns whether any bin is still crowded.
  __device__ bool deal(Block& block) {
    const unsigned bins_each = Block::bin_count() / count_;
    static_assert(kBinsPerThread >= 2 * kPlacedPerThread, "so that every item is dealt by a bit or more");
    uint32_t* bins = Block::bins();
    for_each_item([&](unsigned i) {
      Item& item = items_[i];
      const unsigned bits = bits_in(item.bin_count * bins_each) - 1;
      const auto leading = static_cast<uint32_t>(item.rest >> (kBits - 32));
      item.bin_begin = item.bin_begin * bins_each + (leading >> (32 - bits));
      item.rest <<= bits;
      item.arrival = atomicAdd(&bins[item.bin_begin], 1U);
    });
    __syncthreads();
    const bool is_crowded = add_up_bins(block);
    const bool any_is_crowded = __syncthreads_or(is_crowded) != 0;
    for_each_item([&](unsigned i) {
      const uint32_t bin = bins[items_[i].bin_begin];
      items_[i].bin_begin = bin >> 16;
      items_[i].bin_count = bin & 0xffff;
    });
    if (any_is_crowded) __syncthreads();
    return any_is_crowded;
  }

  // Puts above each bin's count that of the bins before it. Returns whether this thread's has a crowded one.
  __device__ static bool add_up_bins(Block& block) {
    uint32_t counts[kBinsPerThread];
    Block::read_own_bins(counts);
    uint32_t total = 0;
    uint32_t most = 0;
#pragma unroll
    for (const uint32_t count : counts) {
      total += count;
      most = greater(most, count);
    }
    uint32_t before = block.sum(total).before;
#pragma unroll
    for (uint32_t& count : counts) {
      const uint32_t within = count;
      count += before << 16;
      before += within;
    }
    Block::write_own_bins(counts);
    return most > kCrowd;
  }

  const unsigned count_;
  Item items_[kPlacedPerThread] = {};
};

}  // namespace sortwire::cuda
