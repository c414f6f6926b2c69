// The device radix sort's first kernel: one read of the keys counts every digit of every row, and finds the
// places in which any row's keys differ.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/sort/radix/digit_ranker.cuh"

namespace sortwire::cuda {

template <typename Bits, typename Count>
struct DigitHistogram {
  Count counts[sizeof(Bits)][kRadix];
};

// Adds the block's counts to the row's and clears them. Returns the places where it saw another digit than
// that of `first_code`.
template <typename Bits, typename Count>
__device__ unsigned flush_counts(DigitHistogram<Bits, uint32_t>& block, DigitHistogram<Bits, Count>& row,
                                 Bits first_code) {
  unsigned places = 0;
  __syncthreads();
  for (unsigned i = threadIdx.x; i < sizeof(Bits) * kRadix; i += blockDim.x) {
    const unsigned place = i / kRadix;
    const unsigned digit = i % kRadix;
    if (block.counts[place][digit] == 0) continue;
    atomic_add(&row.counts[place][digit], Count{block.counts[place][digit]});
    block.counts[place][digit] = 0;
    if (digit != digit_of(first_code, place)) places |= 1U << place;
  }
  __syncthreads();
  return places;
}

// A block takes consecutive tiles, and goes to device memory with its counts only when the row changes.
template <typename Bits, typename Count, unsigned kThreads, unsigned kKeys>
__global__ void __launch_bounds__(kThreads)
    digit_histogram_kernel(KeyColumn<Bits> column, RowList rows, Tiles tiles, unsigned tile_length,
                           DigitHistogram<Bits, Count>* histograms, uint32_t* differing_places, Gate gate) {
  await_previous_kernel();
  if (!gate.is_open()) return;
  auto& block = shared_memory<DigitHistogram<Bits, uint32_t>>();
  for (unsigned i = threadIdx.x; i < sizeof(Bits) * kRadix; i += kThreads)
    block.counts[i / kRadix][i % kRadix] = 0;
  __syncthreads();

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
    items.for_each_item([&](unsigned item) {
      if (items.position(item) >= count) return;
      const Bits code = column.codec.encode(keys[item]);
#pragma unroll
      for (unsigned place = 0; place < sizeof(Bits); ++place)
        atomicAdd(&block.counts[place][digit_of(code, place)], 1U);
    });
    if (i + 1 == end || offset + count == row.length) {
      places |= flush_counts(block, histograms[tile.row], column.codec.encode(column.keys[row.begin]));
    }
  }
  places = warp_or(places);
  if (lane_id() == 0 && places != 0) atomicOr(differing_places, places);
}

}  // namespace sortwire::cuda
