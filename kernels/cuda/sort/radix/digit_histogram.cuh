// The device radix sort's first kernel: one read of the keys counts every digit of every row, and finds the
// places in which any row's keys differ.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/sort/radix/digit_ranker.cuh"

namespace sortwire::cuda {

// Among the differing places, this bit says that some key's bits could not be had from its code.
inline constexpr unsigned kHasLossyKeys = 1U << 8;

template <typename Bits, typename Count>
struct DigitHistogram {
  Count counts[sizeof(Bits)][kRadix];
};

// A block's counts, in shared memory. Each has several copies, and lanes take a code's places in different
// orders, so that no two lanes ever meet in a bank.
template <typename Bits>
class DigitCounters {
 public:
  __device__ void clear() {
    auto* all = reinterpret_cast<Four*>(counts_);
    for (unsigned i = threadIdx.x; i < sizeof(counts_) / sizeof(Four); i += blockDim.x) all[i] = {};
    __syncthreads();
  }

  __device__ void count(Bits code) {
#pragma unroll
    for (unsigned step = 0; step < sizeof(Bits); ++step) {
      const unsigned place = step ^ (lane_id() / kCopies);
      const auto word = static_cast<uint32_t>(uint64_t{code} >> (step / 4 * 32));
      // One instruction puts the digit above the offset of the counter among the digit's.
      const unsigned own = (place * kCopies + lane_id() % kCopies) * sizeof(uint32_t);
      const unsigned offset = __byte_perm(word, own, 0x5504 | place % 4 << 4);
      atomicAdd(reinterpret_cast<uint32_t*>(reinterpret_cast<std::byte*>(counts_) + offset), 1U);
    }
  }

  template <unsigned kKeys>
  __device__ void count_all(const ThreadItems<kKeys>& items, const Bits (&keys)[kKeys],
                            KeyCodec<Bits> codec) {
    if (items.count == kKeys * blockDim.x) {
#pragma unroll
      for (const Bits key : keys) count(codec.encode(key));
    } else {
      items.for_each_item([&](unsigned item) {
        if (items.is_real(item)) count(codec.encode(keys[item]));
      });
    }
  }

  // Adds the counts to the row's. Returns the places where it saw another digit than that of `first_code`.
  template <typename Count>
  __device__ unsigned flush(DigitHistogram<Bits, Count>& row, Bits first_code) {
    unsigned places = 0;
    __syncthreads();
    for (unsigned i = threadIdx.x; i < sizeof(Bits) * kRadix; i += blockDim.x) {
      const unsigned place = i % sizeof(Bits);
      const unsigned digit = i / sizeof(Bits);
      const auto* copies = reinterpret_cast<const Four*>(&counts_[digit][place * kCopies]);
      uint32_t total = 0;
#pragma unroll
      for (unsigned j = 0; j < kCopies / 4; ++j) {
        for (const Four four = copies[(j + i * kCopies / kWarpSize) % (kCopies / 4)];
             const uint32_t some : four.values)
          total += some;
      }
      if (total == 0) continue;
      atomic_add(&row.counts[place][digit], Count{total});
      if (digit != digit_of(first_code, place)) places |= 1U << place;
    }
    __syncthreads();
    return places;
  }

 private:
  using Four = Vector<uint32_t, 4>;
  static constexpr unsigned kWords = 64;
  static constexpr unsigned kCopies = lesser<unsigned>(kWords / sizeof(Bits), kWarpSize);

  alignas(Four) uint32_t counts_[kRadix][kWords];
};

// A block takes consecutive tiles, and goes to device memory with its counts only when the row changes.
template <typename Bits, typename Count, unsigned kThreads, unsigned kKeys>
__global__ void __launch_bounds__(kThreads, 2)
    digit_histogram_kernel(KeyColumn<Bits> column, RowList rows, Tiles tiles, unsigned tile_length,
                           DigitHistogram<Bits, Count>* histograms, uint32_t* differing_places, Gate gate,
                           bool needs_bits) {
  await_previous_kernel();
  if (!gate.is_open()) return;
  auto& counters = shared_memory<DigitCounters<Bits>>();
  bool is_row_begun = false;

  const uint32_t tiles_per_block = divide_up(tiles.size(), gridDim.x);
  const uint32_t end = lesser(tiles.size(), (blockIdx.x + 1) * tiles_per_block);
  unsigned places = 0;
  for (uint32_t i = blockIdx.x * tiles_per_block; i < end; ++i) {
    const Tile tile = tiles[i];
    const Row row = rows[tile.row];
    const uint64_t offset = uint64_t{tile.number} * tile_length;
    if (offset >= row.length) continue;
    const auto count = static_cast<unsigned>(lesser(row.length - offset, tile_length));
    const ThreadItems<kKeys> items(count, kThreads);
    Bits keys[kKeys];
    items.load(column.keys + row.begin + offset, keys);
    if (needs_bits)
      items.for_each_item(
          [&](unsigned item) { places |= column.codec.is_lossy(keys[item]) ? kHasLossyKeys : 0; });
    if (!is_row_begun) counters.clear();
    is_row_begun = true;
    counters.count_all(items, keys, column.codec);
    if (i + 1 == end || offset + count == row.length) {
      places |= counters.flush(histograms[tile.row], column.codec.encode(column.keys[row.begin]));
      is_row_begun = false;
    }
  }
  places = warp_or(places);
  if (lane_id() == 0 && places != 0) atomicOr(differing_places, places);
}

}  // namespace sortwire::cuda
