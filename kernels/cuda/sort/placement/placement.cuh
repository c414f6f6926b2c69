// Sorts a block's keys by placing them. An estimate of its rank drops each key into a bin of about one key,
// and a key's exact rank then comes from comparing it with the few that share its bin. A code and an index
// together are unique, so no step has to be stable, and plain atomics can count.
//
// Ties and clusters crowd the bins. Those are divided again, by the first bits in which their keys differ.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/block.cuh"
#include "kernels/cuda/primitives/result_writer.cuh"
#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/sort/placement/placed_keys.cuh"

namespace sortwire::cuda {

struct BinSpan {
  uint32_t packed;

  __device__ unsigned begin() const { return packed >> 16; }
  __device__ unsigned count() const { return packed & 0xffff; }
};

// Turns counts into spans. Returns the sum of the squares of this thread's counts, and passes one barrier.
template <unsigned kBinsEach>
__device__ uint32_t add_up_bins(Block& block, uint32_t* bins) {
  uint32_t total = 0;
  uint32_t squares = 0;
  auto* own = reinterpret_cast<Vector<uint32_t, 4>*>(bins + threadIdx.x * kBinsEach);
#pragma unroll
  for (unsigned i = 0; i < kBinsEach / 4; ++i) {
#pragma unroll
    for (const auto four = own[i]; const uint32_t count : four.values) {
      total += count;
      squares += count * count;
    }
  }
  // Reading them again costs less than the registers to keep them would.
  uint32_t before = block.sum(total).before;
#pragma unroll
  for (unsigned i = 0; i < kBinsEach / 4; ++i) {
    auto four = own[i];
#pragma unroll
    for (uint32_t& count : four.values) {
      const uint32_t within = count;
      count += before << 16;
      before += within;
    }
    own[i] = four;
  }
  return squares;
}

// Uses the block's bins, which must be clear, and placed_bytes of `memory`. Functions of an item, such as
// bin_of(i), are called for padding too.
template <typename Code, typename Index, unsigned kKeys, unsigned kBinsEach>
class Placement {
 public:
  __device__ Placement(Block& block, const ThreadItems<kKeys>& items, const Code (&codes)[kKeys],
                       void* memory)
      : block_(block), items_(items), codes_(codes), placed_(memory, items.count) {}

  __device__ static unsigned bin_count() { return kBinsEach * blockDim.x; }

  // Puts each key into a bin. Returns whether the bins are sparse enough to finish with.
  template <typename BinOf>
  __device__ bool fill_bins(const BinOf& bin_of) {
    items_.for_each_item([&](unsigned i) { places_[i] = bin_of(i); });
    return count_arrivals();
  }

  // Puts each key into a bin, and splits the bins until they are sparse.
  template <typename BinOf, typename IndexOf>
  __device__ void fill_bins_until_sparse(const BinOf& bin_of, const IndexOf& index_of) {
    items_.for_each_item([&](unsigned i) { places_[i] = items_.is_real(i) ? bin_of(i) : 0; });
#pragma unroll 1
    while (!count_arrivals()) split_bins(index_of);
  }

  // Lays the keys out by their bins.
  template <typename IndexOf>
  __device__ void place(const IndexOf& index_of) {
    if (threadIdx.x < kPlacementWindow) placed_.set(items_.count + threadIdx.x, ~Code{0}, UINT32_MAX, 0xffff);
    items_.for_each_item([&](unsigned i) {
      places_[i] = (load_now(&Block::bins()[bin_of(i)]) & 0xffff'0000) + places_[i];
      if (items_.is_real(i)) placed_.set(place_of(i), codes_[i], index_of(i), bin_of(i));
    });
  }
  __device__ unsigned place_of(unsigned i) const { return places_[i] >> 16; }
  __device__ void* end_of_memory() const { return placed_.end(items_.count); }

  // Call it after place(). Neighbouring threads store neighbouring ranks, or nearly. A value's slot is its
  // key's index if that has 16 bits, and otherwise its key's place.
  template <typename Bits>
  __device__ void finish(const ResultWriter<Bits>& writer) {
    __syncthreads();
    writer.with_store([&](const auto& store) {
#pragma unroll 2
      for (unsigned i = threadIdx.x; i < items_.count; i += blockDim.x) {
        const Key key = placed_[i];
        store(rank_of(key, {Block::bins()[placed_.bin_of(i, key)]}), static_cast<Bits>(key.code), key.index(),
              sizeof(Index) == 2 ? key.index() : i);
      }
    });
  }

 private:
  using Key = typename PlacedKeys<Code, Index>::Key;
  // A key is compared with this many others, on average, sooner than its bin is split again.
  static constexpr unsigned kMostCompared = 24;

  __device__ bool count_arrivals() {
    items_.for_each_item([&](unsigned i) {
      const unsigned bin = items_.is_real(i) ? places_[i] : bin_count() + lane_id();
      places_[i] = atomicAdd(&Block::bins()[bin], 1U) << 16 | bin;
    });
    __syncthreads();
    return block_.total(add_up_bins<kBinsEach>(block_, Block::bins())) <= kMostCompared * items_.count;
  }

  __device__ unsigned bin_of(unsigned i) const { return places_[i] & 0xffff; }

  // No key past the bin's end is less, so reading a few of them does no harm.
  __device__ unsigned rank_of(Key key, BinSpan span) const {
    unsigned rank = span.begin();
#pragma unroll
    for (unsigned i = 0; i < kPlacementWindow; ++i) rank += placed_[span.begin() + i] < key ? 1 : 0;
#pragma unroll 1
    for (unsigned i = kPlacementWindow; i < span.count(); i += 2)
      rank += (placed_[span.begin() + i] < key ? 1 : 0) + (placed_[span.begin() + i + 1] < key ? 1 : 0);
    return rank;
  }

  // Gives each bin as many bins as it has keys, and clears them. A key's code and index count as one number.
  template <typename IndexOf>
  __device__ void split_bins(const IndexOf& index_of) {
    place(index_of);
    items_.for_each_item([&](unsigned i) { places_[i] = items_.is_real(i) ? Block::bins()[bin_of(i)] : 0; });
    clear_bins_again();
    // Each span has an entry where it begins, which says how many of the numbers' last bits hold all their
    // differences.
    uint32_t* widths = Block::bins();
    items_.for_each_item([&](unsigned i) {
      const BinSpan span{places_[i]};
      if (span.count() <= kPlacementWindow) return;
      const Key first = placed_[span.begin()];
      atomicMax(&widths[span.begin()], codes_[i] != first.code ? 32 + bits_in(codes_[i] ^ first.code)
                                                               : bits_in(index_of(i) ^ first.index()));
    });
    __syncthreads();
    items_.for_each_item([&](unsigned i) {
      const BinSpan span{places_[i]};
      const unsigned width = widths[span.begin()];
      constexpr unsigned kBits = 8 * sizeof(Code);
      const auto leading =
          static_cast<uint32_t>(width > 32 ? codes_[i] << (kBits + 32 - width) >> (kBits - 32)
                                           : uint64_t{index_of(i)} << (32 - width));
      // With an even number of bins, the first bit is sure to part the keys.
      places_[i] = span.begin() + __umulhi(leading, span.count() & ~1U);
    });
    clear_bins_again();
  }

  __device__ static void clear_bins_again() {
    __syncthreads();
    Block::clear_own_bins<kBinsEach>();
    __syncthreads();
  }

  Block& block_;
  const ThreadItems<kKeys>& items_;
  const Code (&codes_)[kKeys];
  const PlacedKeys<Code, Index> placed_;
  // Each item's says how many keys came to its bin earlier, or once it is placed where it is, above the bin's
  // number.
  uint32_t places_[kKeys] = {};
};

// It is for a block that only sorts, and so has sorting_bytes of shared memory.
template <typename Code, typename Index, unsigned kKeys>
struct SortingPlacement : Placement<Code, Index, kKeys, sorting_bins(kKeys)> {
  __device__ static uint32_t* memory() { return Block::bins() + bin_room(blockDim.x, sorting_bins(kKeys)); }
  __device__ static void clear_bins() { Block::clear_own_bins<sorting_bins(kKeys)>(); }

  __device__ SortingPlacement(Block& block, const ThreadItems<kKeys>& items, const Code (&codes)[kKeys])
      : Placement<Code, Index, kKeys, sorting_bins(kKeys)>(block, items, codes, memory()) {}
};

}  // namespace sortwire::cuda
