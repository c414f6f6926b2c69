// Keys that a block holds in shared memory, and the search for a cut among those or any others.
#pragma once

#include "kernels/core/sampling/draw.h"
#include "kernels/cuda/primitives/block.cuh"

namespace sortwire::cuda {

// No key has this place.
inline constexpr uint64_t kNoPlace = UINT64_MAX;

// Shared memory has no atomic addition of 64 bits, except as a loop that is slow when threads collide.
struct alignas(8) SharedSum {
  uint32_t low;
  uint32_t high;

  __device__ void add(uint64_t amount) {
    const auto part = static_cast<uint32_t>(amount);
    const uint32_t carry = atomicAdd(&low, part) + part < part ? 1 : 0;
    if (const uint32_t rest = static_cast<uint32_t>(amount >> 32) + carry; rest != 0) atomicAdd(&high, rest);
  }
  __device__ uint64_t value() const { return uint64_t{high} << 32 | low; }
};

struct alignas(8) ListedKey {
  float logit;
  uint32_t index;

  __device__ uint64_t place() const { return place_of(logit, index); }
};

// A block's size is a power of two. After its exchanges, its shared memory has these arrays.
struct DrawMemory {
  // Each of these has an entry for each thread.
  __device__ static SharedSum* bins() { return reinterpret_cast<SharedSum*>(Block::bins()); }
  __device__ static SharedSum* stretch_weights() { return bins() + blockDim.x; }
  // The first counts the list's keys.
  __device__ static uint32_t* counters() { return reinterpret_cast<uint32_t*>(bins() + 2 * blockDim.x); }
  __device__ static ListedKey* list() { return reinterpret_cast<ListedKey*>(counters() + 2); }

  static constexpr uint64_t bytes(unsigned threads, uint64_t capacity) {
    return kExchangeBytes + (2 * threads + 1 + capacity) * sizeof(uint64_t);
  }
};

// Returns the first place at which the keys meet the need, or kNoPlace. With some `slack`, it may return a later
// one, past keys of up to that measure. for_each(function) calls function(key) on this thread's share.
//
// Each turn shrinks a range of places to the keys in it, and then to the one bin of its histogram that has the cut.
template <typename ForEach>
__device__ uint64_t search_for_cut(Block& block, const Weigher& weigher, Need need, uint64_t slack, const ForEach& for_each) {
  struct Narrowed {
    uint64_t before;
    uint32_t bin;
    bool is_close;
  };
  SharedSum* bins = DrawMemory::bins();
  Range<uint64_t> range{0, kNoPlace - 1};
  for (bool is_first = true;; is_first = false) {
    Range<uint64_t> own{kNoPlace, 0};
    for_each([&](ListedKey key) {
      const uint64_t place = key.place();
      if (place - range.low <= range.high - range.low) own = {lesser(own.low, place), greater(own.high, place)};
    });
    bins[threadIdx.x] = {};
    range = block.widest(own);
    if (range.low > range.high || (range.low == range.high && !is_first)) return range.low;
    const unsigned shift = bits_in((range.high - range.low) >> (bits_in(blockDim.x) - 1));
    for_each([&](ListedKey key) {
      if (const uint64_t offset = key.place() - range.low; offset <= range.high - range.low)
        bins[offset >> shift].add(need.is_count ? 1 : weigher(key.logit));
    });
    __syncthreads();
    const uint64_t measure = bins[threadIdx.x].value();
    const Sums<uint64_t> sums = block.sum(measure);
    if (sums.total < need.amount) return kNoPlace;
    const Narrowed found = block.broadcast(need.amount - 1 - sums.before < measure, [&] {
      return Narrowed{sums.before, threadIdx.x, sums.before + measure - need.amount < slack};
    });
    range.low += uint64_t{found.bin} << shift;
    range.high = range.low + lesser((uint64_t{1} << shift) - 1, range.high - range.low);
    if (found.is_close) return range.high;
    need.amount -= found.before;
  }
}

}  // namespace sortwire::cuda
