#include "kernels/cuda/primitives/tiles.cuh"

#include "kernels/cuda/primitives/block.cuh"

namespace sortwire::cuda {
namespace {

// Only long rows have tiles, so the rows are few, and one block lists them all.
__global__ void __launch_bounds__(kMostThreads)
    list_tiles_kernel(RowList rows, uint64_t tile_length, Tile* table, uint32_t* table_size) {
  await_previous_kernel();
  Block block;
  uint32_t listed = 0;
  // Neighbouring rows go to different warps, since a whole warp writes each row's tiles.
  const unsigned turn = lane_id() * (kMostThreads / kWarpSize) + warp_id();
  for (uint64_t first_row = 0, row_count = rows.size(); first_row < row_count; first_row += kMostThreads) {
    const auto row = static_cast<uint32_t>(first_row + turn);
    const auto count = static_cast<uint32_t>(row < row_count ? divide_up(rows[row].length, tile_length) : 0);
    const Sums<uint32_t> sums = block.sum(count);
    for_each_bit(__ballot_sync(kAllLanes, count != 0), [&](unsigned lane) {
      Tile* tiles = table + listed + read_lane(sums.before, lane);
      const uint32_t their_row = read_lane(row, lane);
      for (uint32_t i = lane_id(), end = read_lane(count, lane); i < end; i += kWarpSize)
        tiles[i] = {their_row, i};
    });
    listed += sums.total;
  }
  if (threadIdx.x == 0) *table_size = listed;
}

}  // namespace

Tiles cut_into_tiles(Launcher& launcher, const RowList& rows, uint64_t tile_length) {
  const uint64_t per_row = divide_up(rows.max_length, tile_length);
  if (!rows.layout.shape.is_ragged) return {rows.max_count * per_row, static_cast<uint32_t>(per_row)};

  const uint64_t max_count = rows.layout.shape.element_count / tile_length + rows.max_count;
  auto* table = launcher.scratch.take<Tile>(max_count);
  auto* table_size = launcher.scratch.take<uint32_t>(1);
  launcher.launch<list_tiles_kernel>({1, kMostThreads, kExchangeBytes, Start::kEarly}, rows, tile_length,
                                     table, table_size);
  return {max_count, 0, table, table_size};
}

}  // namespace sortwire::cuda
