// The entries that may still be among a row's first k, kept in one block's shared memory. An entry is let in
// if it does not exceed a bound. When too many are in, a radix select finds a tighter bound and drops the
// rest, so the set never overflows and the result is exact for any keys.
#pragma once

#include <cstdint>

#include "kernels/cuda/column_task.cuh"

namespace sortwire::cuda {

// Every thread of the block makes the same calls.
template <typename Bits>
class Candidates {
 public:
  using Packing = Entries<Bits>;
  using Entry = std::conditional_t<sizeof(Bits) == 8, Uint128, uint64_t>;
  static constexpr unsigned kThreads = SelectSizes::kThreads;
  static constexpr unsigned kKeys = SelectSizes::keys_per_thread(sizeof(Bits));
  // Stands for "no entry": it exceeds every bound.
  static constexpr Entry kNone = Packing::kPadding;

  // `sizes` is for the largest k of the launch.
  __device__ Candidates(SelectSizes sizes, unsigned k)
      : k_(k),
        high_water_(static_cast<unsigned>(sizes.high_water())),
        enough_(static_cast<unsigned>(SelectSizes{k, sizeof(Bits)}.winners())),
        entries_(reinterpret_cast<Entry*>(&shared_ + 1)),
        winners_(reinterpret_cast<uint32_t*>(entries_ + sizes.capacity())) {
    restart();
  }

  __device__ void offer(const Entry (&entries)[kKeys]) {
    if (__syncthreads_or(admit(entries)) != 0) prune(enough_);
  }

  // Moves the positions of the best k, and perhaps a few more, to winner(). The set starts again empty, with
  // a bound that holds for the entries under those winners. Returns their number.
  __device__ unsigned promote_winners() {
    prune(enough_);
    const unsigned count = shared_.count;
    for (unsigned i = threadIdx.x; i < count; i += kThreads) winners_[i] = Packing::index(entries_[i]);
    bound_ = lesser(bound_ | UINT32_MAX, kNone - 1);
    restart();
    return count;
  }

  __device__ uint32_t winner(unsigned i) const { return winners_[i]; }

  // Returns entries that start with the best k, in order.
  __device__ const Entry* sort() {
    unsigned width = 2 * kWarpSize;
    while (width < k_) width *= 2;
    prune(width);
    for (unsigned i = shared_.count + threadIdx.x; i < width; i += kThreads) entries_[i] = kNone;
    __syncthreads();
    for (unsigned run = 1; run < width; run *= 2) {
      for (unsigned distance = run; distance > 0; distance /= 2) {
        // Up to this distance a warp's pairs lie within 64 entries that no other warp touches.
        if (distance > kWarpSize) __syncthreads();
        compare_pairs(width, distance, distance == run ? 2 * run - 1 : distance);
        distance > kWarpSize ? __syncthreads() : __syncwarp();
      }
    }
    __syncthreads();
    return entries_;
  }

 private:
  static constexpr unsigned kBins = 1U << SelectSizes::kDigitBits;
  using Bins = Vector<uint32_t, kBins / kThreads>;

  // The bin that holds the k-th entry: its number, the entries before it, and those in it.
  struct Choice {
    unsigned bin;
    unsigned before;
    unsigned within;
  };

  struct Shared {
    Bins bins[kThreads];
    uint32_t warp_totals[kThreads / kWarpSize];
    Choice choice;
    unsigned count;
  };

  __device__ void restart() {
    __syncthreads();
    if (threadIdx.x == 0) shared_.count = 0;
    __syncthreads();
  }

  // Returns whether this thread's warp filled the set past its high-water mark.
  __device__ bool admit(const Entry (&entries)[kKeys]) {
    unsigned count = 0;
#pragma unroll
    for (const Entry entry : entries) count += entry <= bound_ ? 1 : 0;
    if (__ballot_sync(kAllLanes, count != 0) == 0) return false;
    const unsigned sum = warp_inclusive_sum(count);
    const unsigned first =
        read_lane(lane_id() == kWarpSize - 1 ? atomicAdd(&shared_.count, sum) : 0, kWarpSize - 1);
    unsigned slot = first + sum - count;
#pragma unroll
    for (const Entry entry : entries) {
      if (entry <= bound_) entries_[slot++] = entry;
    }
    return slot > high_water_;
  }

  // Keeps the best k entries, and at most `limit` in all.
  __device__ void prune(unsigned limit) {
    const unsigned count = shared_.count;
    if (count <= limit) return;
    bound_ = lesser(bound_, find_bound(count, limit));
    restart();
    for (unsigned first = 0; first < count; first += kThreads * kKeys) {
      Entry entries[kKeys];
#pragma unroll
      for (unsigned i = 0; i < kKeys; ++i) {
        const unsigned slot = first + i * kThreads + threadIdx.x;
        entries[i] = slot < count ? entries_[slot] : kNone;
      }
      __syncthreads();  // Survivors go only to slots that have been read.
      admit(entries);
    }
    __syncthreads();
  }

  // Narrows the range that holds the k-th entry, a digit at a time, until at most `limit` reach up to its
  // end.
  __device__ Entry find_bound(unsigned count, unsigned limit) {
    Entry low = 0;
    Entry range = kNone;
    unsigned before = 0;
    for (unsigned shift = Packing::kBits;;) {
      shift -= lesser(shift, SelectSizes::kDigitBits);
      shared_.bins[threadIdx.x] = {};
      __syncthreads();
      auto* bins = reinterpret_cast<uint32_t*>(shared_.bins);
      for (unsigned i = threadIdx.x; i < count; i += kThreads) {
        const Entry offset = entries_[i] - low;
        if (offset <= range) atomicAdd(&bins[static_cast<unsigned>(offset >> shift)], 1U);
      }
      const Choice choice = choose_bin(before);
      low += Entry{choice.bin} << shift;
      range = (Entry{1} << shift) - 1;
      before = choice.before;
      if (before + choice.within <= limit) return low + range;
    }
  }

  __device__ Choice choose_bin(unsigned before) {
    __syncthreads();
    const Bins bins = shared_.bins[threadIdx.x];
    uint32_t total = 0;
#pragma unroll
    for (const uint32_t within : bins.values) total += within;
    before += block_exclusive_sum(total, shared_.warp_totals);
    unsigned bin = threadIdx.x * (kBins / kThreads);
#pragma unroll
    for (const uint32_t within : bins.values) {
      if (before < k_ && k_ <= before + within) shared_.choice = {bin, before, within};
      before += within;
      ++bin;
    }
    __syncthreads();
    return shared_.choice;
  }

  // One step of a bitonic network: orders each entry whose `distance` bit is clear with entry ^
  // `partner_bits`.
  __device__ void compare_pairs(unsigned width, unsigned distance, unsigned partner_bits) {
    for (unsigned pair = threadIdx.x; pair < width / 2; pair += kThreads) {
      const unsigned low = 2 * pair - (pair & (distance - 1));
      const Entry a = entries_[low];
      const Entry b = entries_[low ^ partner_bits];
      if (b < a) {
        entries_[low] = b;
        entries_[low ^ partner_bits] = a;
      }
    }
  }

  Shared& shared_ = shared_memory<Shared>();
  const unsigned k_;
  const unsigned high_water_;
  const unsigned enough_;
  Entry* const entries_;
  uint32_t* const winners_;
  Entry bound_ = kNone - 1;
};

}  // namespace sortwire::cuda
