// The bitonic network, for any number of entries in a block's shared memory. Steps that stay within one
// warp's share of the entries are done in its registers.
#pragma once

#include "kernels/cuda/bitonic_network.cuh"

namespace sortwire::cuda {

template <typename Entry, unsigned kThreads>
class BlockBitonic {
 public:
  // `padding` is no less than any entry.
  __device__ BlockBitonic(Entry* entries, unsigned count, Entry padding)
      : entries_(entries), count_(count), padding_(padding) {}

  // Starts and ends with the block at a barrier.
  __device__ void sort() const {
    const Team team(lesser(kWarpSize, divide_up(count_, kKeys)));
    in_registers([&](Entry(&entries)[kKeys]) { sort_within_team(entries, team); });
    for (unsigned run = kShare; run < count_; run *= 2) {
      compare_pairs(run, 2 * run - 1);
      for (unsigned distance = run / 2; distance >= kShare; distance /= 2) compare_pairs(distance, distance);
      in_registers([&](Entry(&entries)[kKeys]) { finish_merge(entries, team, kWarpSize / 2); });
    }
  }

 private:
  static constexpr unsigned kKeys = 2;
  static constexpr unsigned kShare = kKeys * kWarpSize;

  template <typename Steps>
  __device__ void in_registers(const Steps& steps) const {
    for (unsigned share = warp_id() * kShare; share < count_; share += kThreads * kKeys) {
      const unsigned first = share + lane_id() * kKeys;
      Entry entries[kKeys];
#pragma unroll
      for (unsigned i = 0; i < kKeys; ++i) entries[i] = first + i < count_ ? entries_[first + i] : padding_;
      steps(entries);
#pragma unroll
      for (unsigned i = 0; i < kKeys; ++i) {
        if (first + i < count_) entries_[first + i] = entries[i];
      }
    }
    __syncthreads();
  }

  // Orders each entry whose `distance` bit is clear with the one at its position ^ `partner_bits`.
  __device__ void compare_pairs(unsigned distance, unsigned partner_bits) const {
    for (unsigned pair = threadIdx.x;; pair += kThreads) {
      const unsigned low = 2 * pair - (pair & (distance - 1));
      const unsigned high = low ^ partner_bits;
      if (low >= count_) break;
      if (high < count_) order_pair(entries_[low], entries_[high]);
    }
    __syncthreads();
  }

  Entry* entries_;
  unsigned count_;
  Entry padding_;
};

}  // namespace sortwire::cuda
