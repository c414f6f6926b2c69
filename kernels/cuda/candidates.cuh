// The entries that may still be among a row's first k, kept in one block's shared memory. An entry is let in
// if it does not exceed a bound. When the set is full, a radix select finds a tighter bound and drops the
// rest, so the result is exact for any keys.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/block_bitonic.cuh"
#include "kernels/cuda/column_task.cuh"

namespace sortwire::cuda {

// Any thread may call admit(). The whole block calls the rest.
template <typename Bits>
class Candidates {
 public:
  using Packing = Entries<Bits>;
  using Entry = typename Packing::Entry;
  static constexpr unsigned kThreads = SelectSizes::kThreads;
  // Stands for "no entry": it exceeds every bound.
  static constexpr Entry kNone = Packing::kPadding;

  // What a thread offers at once.
  struct Batch {
    Entry entries[SelectSizes::kBatchLength];
  };

  // `sizes` is for the largest k of the launch.
  __device__ Candidates(SelectSizes sizes, unsigned k)
      : k_(k),
        capacity_(static_cast<unsigned>(sizes.capacity)),
        entries_(reinterpret_cast<Entry*>(&shared_ + 1)),
        winners_(reinterpret_cast<uint32_t*>(entries_ + capacity_)) {
    restart();
  }

  // Sets the bound from a sample of more than k of the entries to come, which is much cheaper than letting
  // them all in and pruning. Each thread shows its part by for_each(visit), which calls visit(code,
  // position).
  template <typename ForEach>
  __device__ void bound_by_sample(unsigned position_bits, const ForEach& for_each) {
    using Code = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;
    Choice choice{};
    const auto last_code =
        static_cast<Bits>(find_bound<Code>(8 * sizeof(Bits), choice, [&](const auto& visit) {
          for_each([&](Bits code, uint32_t /*position*/) { visit(code); });
        }));
    uint32_t last_position = UINT32_MAX;
    if (!is_enough(choice)) {  // Too many keys tie with the k-th.
      last_position = find_bound<uint32_t>(position_bits, choice, [&](const auto& visit) {
        for_each([&](Bits code, uint32_t position) {
          if (code == last_code) visit(position);
        });
      });
    }
    bound_ = lesser(bound_, Packing::pack(last_code, last_position));
  }

  // Lets in all of the entries that are within the bound, or else returns false and lets in none.
  __device__ bool admit(const Batch& batch) {
    unsigned count = 0;
#pragma unroll
    for (const Entry entry : batch.entries) count += entry <= bound_ ? 1 : 0;
    if (count == 0) return true;
    unsigned slot = atomicAdd(&shared_.count, count);
    if (slot + count > capacity_) {
#pragma unroll 1
      for (; slot < capacity_; ++slot) entries_[slot] = kNone;
      return false;
    }
#pragma unroll
    for (const Entry entry : batch.entries) {
      if (entry <= bound_) entries_[slot++] = entry;
    }
    return true;
  }

  // Follows a round of admit(). If any thread was turned away, prunes the set and returns true.
  __device__ bool make_room(bool was_turned_away) {
    if (__syncthreads_or(was_turned_away) == 0) return false;
    prune(capacity_);
    return true;
  }

  // Leaves the best k, and perhaps some more. Returns their number.
  __device__ unsigned settle() {
    if (const unsigned count = shared_.count; count > SelectSizes::settled_count(k_)) prune(count);
    return shared_.count;
  }

  // Moves the positions of the `count` settled entries to winner(). The set starts again empty, with a bound
  // that holds for the entries under those winners.
  __device__ void promote(unsigned count) {
    for (unsigned i = threadIdx.x; i < count; i += kThreads) winners_[i] = Packing::index(entries_[i]);
    bound_ = lesser(bound_ | UINT32_MAX, kNone - 1);
    restart();
  }

  __device__ uint32_t winner(unsigned i) const { return winners_[i]; }

  // Returns the `count` settled entries in order.
  __device__ const Entry* sort(unsigned count) const {
    BlockBitonic<Entry, kThreads>(entries_, count, kNone).sort();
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

  // Keeps the best k of `count` entries, and perhaps a few more.
  __device__ void prune(unsigned count) {
    Choice choice{};
    bound_ = lesser(bound_, find_bound<Entry>(Packing::kBits, choice, [&](const auto& visit) {
                      for (unsigned i = threadIdx.x; i < count; i += kThreads) visit(entries_[i]);
                    }));
    if (threadIdx.x == 0) shared_.count = 0;
    for (unsigned first = 0; first < count; first += kThreads * SelectSizes::kBatchLength) {
      Batch batch;
#pragma unroll
      for (unsigned i = 0; i < SelectSizes::kBatchLength; ++i) {
        const unsigned slot = first + i * kThreads + threadIdx.x;
        batch.entries[i] = slot < count ? entries_[slot] : kNone;
      }
      // Survivors go to the first slots, which must have been read.
      if (first < SelectSizes::settled_count(k_)) __syncthreads();
      admit(batch);
    }
    __syncthreads();
  }

  // Stopping a little above k saves rounds, but passing a power of two would cost the sort more.
  __device__ bool is_enough(const Choice& choice) const {
    const unsigned power_of_two = 1U << (32 - __clz(static_cast<int>((k_ - 1) | 31)));
    return choice.before + choice.within <= lesser(k_ + k_ / 8 + 8, power_of_two);
  }

  // Returns a bound on the k-th entry, by narrowing the range of `bits`-bit values that holds it, a digit at
  // a time. `choice` comes with the number of entries before all these values, and leaves with the last bin.
  template <typename Value, typename ForEachValue>
  __device__ Value find_bound(unsigned bits, Choice& choice, const ForEachValue& for_each_value) {
    auto* bins = reinterpret_cast<uint32_t*>(shared_.bins);
    Value low = 0;
    Value range = ~Value{0};
    while (true) {
      bits -= lesser(bits, SelectSizes::kDigitBits);
      shared_.bins[threadIdx.x] = {};
      __syncthreads();
      for_each_value([&](Value value) {
        if (value - low <= range) atomicAdd(&bins[static_cast<unsigned>((value - low) >> bits)], 1U);
      });
      choice = choose_bin(choice.before);
      low += Value{choice.bin} << bits;
      range = (Value{1} << bits) - 1;
      if (is_enough(choice) || bits == 0) return low + range;
    }
  }

  __device__ Choice choose_bin(unsigned before) {
    __syncthreads();
    const Bins bins = shared_.bins[threadIdx.x];
    uint32_t total = 0;
#pragma unroll
    for (const uint32_t within : bins.values) total += within;
    before += block_exclusive_sum(total, shared_.warp_totals);
    if (before < k_ && k_ <= before + total) {
      unsigned bin = threadIdx.x * (kBins / kThreads);
#pragma unroll
      for (const uint32_t within : bins.values) {
        if (before < k_) shared_.choice = {bin++, before, within};
        before += within;
      }
    }
    __syncthreads();
    return shared_.choice;
  }

  Shared& shared_ = shared_memory<Shared>();
  const unsigned k_;
  const unsigned capacity_;
  Entry* const entries_;
  uint32_t* const winners_;
  Entry bound_ = kNone - 1;
};

}  // namespace sortwire::cuda
