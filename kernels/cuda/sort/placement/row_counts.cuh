// Histograms of long rows: making them, and adding them up.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/block.cuh"
#include "kernels/cuda/primitives/tiles.cuh"

namespace sortwire::cuda {

struct Counters {
  uint32_t* first;
  uint32_t count;
};

// Counts into the block's bins over a stretch of tiles, and goes to device memory only when the row changes.
// count_stretch(place in the list, row, first tile, end tile) counts, and totals_of(row) gives the row's
// counters.
template <typename CountStretch, typename TotalsOf>
__device__ void count_tiles(const RowList& rows, const Tiles& tiles, unsigned block_number, unsigned blocks,
                            unsigned bin_count, const CountStretch& count_stretch,
                            const TotalsOf& totals_of) {
  for (unsigned i = threadIdx.x; i < bin_count; i += blockDim.x) Block::bins()[i] = 0;
  const uint32_t each = divide_up(tiles.size(), blocks);
  for (uint32_t i = block_number * each, end = lesser(i + each, tiles.size()); i < end;) {
    const Tile first = tiles[i];
    uint32_t count = tiles.table == nullptr ? lesser(tiles.per_row - first.number, end - i) : 1;
    while (tiles.table != nullptr && i + count < end && tiles[i + count].row == first.row) ++count;
    i += count;
    const Row row = rows[first.row];
    __syncthreads();
    count_stretch(first.row, row, first.number, first.number + count);
    __syncthreads();
    const auto [totals, size] = totals_of(row);
    for (unsigned bin = threadIdx.x; bin < size; bin += blockDim.x) {
      if (Block::bins()[bin] != 0) atomicAdd(&totals[bin], Block::bins()[bin]);
      Block::bins()[bin] = 0;
    }
  }
}

// A block's sums over a row's counts. Each warp has a stretch of them.
class CountScan {
 public:
  __device__ CountScan(Block& block, const uint32_t* counts, uint32_t size) : counts_(counts) {
    const uint32_t stretch = divide_up(size, blockDim.x) * kWarpSize;
    begin_ = warp_id() * stretch;
    end_ = lesser(begin_ + stretch, size);
    uint32_t own = 0;
#pragma unroll 8
    for (uint32_t i = begin_ + lane_id(); i < end_; i += kWarpSize) own += counts[i];
    sums_ = block.sum(own);
  }

  __device__ uint32_t total() const { return sums_.total; }

  // Calls visit(i, sum of the counts before it, its count), which may overwrite that count.
  template <typename Visit>
  __device__ void for_each(const Visit& visit) const {
    uint32_t before = read_lane(sums_.before, 0);
    uint32_t next = count_at(begin_ + lane_id());
    for (uint32_t i = begin_ + lane_id(); i - lane_id() < end_; i += kWarpSize) {
      const uint32_t count = next;
      next = count_at(i + kWarpSize);
      const uint32_t sum = warp_inclusive_sum(count);
      if (i < end_) visit(i, before + sum - count, count);
      before += read_lane(sum, kWarpSize - 1);
    }
  }

 private:
  __device__ uint32_t count_at(uint32_t i) const { return i < end_ ? counts_[i] : 0; }

  const uint32_t* counts_;
  uint32_t begin_;
  uint32_t end_;
  Sums<uint32_t> sums_;
};

}  // namespace sortwire::cuda
