// A block's search for a cut among any keys. A histogram of their places narrows the range that has the cut,
// until few enough keys are left to compare each with all the others.
#pragma once

#include "kernels/cuda/sample/sample.cuh"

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

// The block's size is a power of two. Its shared memory has this after its exchanges.
struct SearchMemory {
  static constexpr unsigned kBinsEach = 4;
  static constexpr unsigned kMostCompared = 128;

  struct alignas(16) Compared {
    uint64_t place;
    uint64_t measure;
  };

  SharedSum bins[kMostRowThreads * kBinsEach];
  Compared compared[kMostCompared];
  uint32_t compared_count;

  __device__ static SearchMemory& get() { return *reinterpret_cast<SearchMemory*>(Block::bins()); }
  __device__ static unsigned most_compared() { return lesser(blockDim.x, kMostCompared); }

  __device__ void clear() {
    if (threadIdx.x == 0) compared_count = 0;
    for (unsigned i = 0; i < kBinsEach; ++i) bins[threadIdx.x * kBinsEach + i] = {};
    __syncthreads();
  }
};

// Blocks that start early crowd onto the first multiprocessors to have room, so only a few may.
inline Grid block_for_each_row(const SampleJob& job, const DeviceLimits& device) {
  return {job.row_count, std::clamp(std::bit_ceil(job.row_length / 32), kWarpSize, kMostRowThreads),
          kExchangeBytes + sizeof(SearchMemory),
          16 * job.row_count <= device.multiprocessors ? Start::kEarly : Start::kInTurn};
}

__device__ inline uint64_t cut_among_compared(Block& block, uint32_t count, uint64_t amount) {
  if (count == 0) return __syncthreads(), kNoPlace;
  const SearchMemory::Compared* keys = SearchMemory::get().compared;
  // Each key has a team of neighbouring lanes, which share the others between them.
  const unsigned team_bits = lesser(bits_in(blockDim.x) - 1 - bits_in(count - 1), 3);
  const unsigned team = 1U << team_bits;
  const unsigned number = threadIdx.x >> team_bits;
  const SearchMemory::Compared own = keys[lesser(number, count - 1)];
  uint64_t sum = 0;
  uint32_t is_last = 1;
#pragma unroll 4
  for (uint32_t i = threadIdx.x & (team - 1), end = number < count ? count : 0; i < end; i += team) {
    const SearchMemory::Compared other = keys[i];
    sum += other.place <= own.place ? other.measure : 0;
    is_last = other.place <= own.place ? is_last : 0;
  }
  for (unsigned distance = 1; distance < team; distance *= 2) {
    sum += read_lane(sum, lane_id() ^ distance);
    is_last &= read_lane(is_last, lane_id() ^ distance);
  }
  const bool is_leader = number < count && (threadIdx.x & (team - 1)) == 0;
  return block.broadcast(is_leader && (sum < amount ? is_last != 0 : sum - own.measure < amount),
                         [&] { return sum < amount ? kNoPlace : own.place; });
}

struct Bin {
  uint64_t before;
  uint32_t number;
};

// Returns the bin in which the measures reach the amount, unless they never do.
__device__ inline bool find_bin(Block& block, uint64_t amount, Bin& found) {
  const SharedSum* own = SearchMemory::get().bins + threadIdx.x * SearchMemory::kBinsEach;
  uint64_t measure = 0;
  for (unsigned i = 0; i < SearchMemory::kBinsEach; ++i) measure += own[i].value();
  const Sums<uint64_t> sums = block.sum(measure);
  if (sums.total < amount) return false;
  found = block.broadcast(amount - 1 - sums.before < measure, [&] {
    Bin bin{sums.before, 0};
    for (; bin.before + own[bin.number].value() < amount; ++bin.number) bin.before += own[bin.number].value();
    return Bin{bin.before, threadIdx.x * SearchMemory::kBinsEach + bin.number};
  });
  return true;
}

// Returns the first place at which the keys in the range meet the need, or kNoPlace. for_each(function) calls
// function(key) on this thread's share of them. `is_crowded` says that many keys are known to span the range.
template <typename ForEach>
__device__ uint64_t search_for_cut(Block& block, const Weigher& weigher, Need need, Range<uint64_t> range,
                                   bool is_crowded, const ForEach& for_each) {
  SearchMemory& memory = SearchMemory::get();
  const auto measure_of = [&](ListedKey key) { return need.is_count ? 1 : weigher(key.logit); };
  for (;; is_crowded = false) {
    memory.clear();
    if (!is_crowded) {
      Range<uint64_t> own{kNoPlace, 0};
      uint32_t slot = 0;
      for_each([&](ListedKey key) {
        const uint64_t place = key.place();
        if (place - range.low > range.high - range.low) return;
        own = {lesser(own.low, place), greater(own.high, place)};
        if (slot < SearchMemory::most_compared()) slot = atomicAdd(&memory.compared_count, 1U);
        if (slot < SearchMemory::most_compared()) memory.compared[slot] = {place, measure_of(key)};
      });
      __syncthreads();
      if (const uint32_t count = memory.compared_count; count <= SearchMemory::most_compared())
        return cut_among_compared(block, count, need.amount);
      range = block.widest(own);
    }
    const unsigned shift =
        bits_in((range.high - range.low) >> (bits_in(blockDim.x * SearchMemory::kBinsEach) - 1));
    for_each([&](ListedKey key) {
      if (const uint64_t offset = key.place() - range.low; offset <= range.high - range.low)
        memory.bins[offset >> shift].add(measure_of(key));
    });
    __syncthreads();
    Bin bin{};
    if (!find_bin(block, need.amount, bin)) return kNoPlace;
    range.low += uint64_t{bin.number} << shift;
    range.high = range.low + lesser((uint64_t{1} << shift) - 1, range.high - range.low);
    need.amount -= bin.before;
  }
}

}  // namespace sortwire::cuda
