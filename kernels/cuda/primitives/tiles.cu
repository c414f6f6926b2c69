#include "kernels/cuda/primitives/tiles.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;

// A warp for each row claims a stretch of the table and fills it.
__global__ void list_tiles_kernel(RowList rows, uint64_t tile_length, Tile* table, uint32_t* table_size) {
  const uint64_t row = grid_thread_id() / kWarpSize;
  if (row >= rows.size()) return;
  const auto count = static_cast<uint32_t>(divide_up(rows[row].length, tile_length));
  const uint32_t first = add_for_warp(table_size, count);
  for (uint32_t i = lane_id(); i < count; i += kWarpSize) table[first + i] = {static_cast<uint32_t>(row), i};
}

}  // namespace

Tiles cut_into_tiles(Launcher& launcher, const RowList& rows, uint64_t tile_length) {
  const uint64_t per_row = divide_up(rows.max_length, tile_length);
  if (!rows.layout.shape.is_ragged) return {rows.max_count * per_row, static_cast<uint32_t>(per_row)};

  const uint64_t max_count = rows.layout.shape.element_count / tile_length + rows.max_count;
  auto* table = launcher.scratch.take<Tile>(max_count);
  auto* table_size = launcher.take_zeroed<uint32_t>(1);
  launcher.launch<list_tiles_kernel>({divide_up(rows.max_count, kThreads / kWarpSize), kThreads}, rows,
                                     tile_length, table, table_size);
  return {max_count, 0, table, table_size};
}

}  // namespace sortwire::cuda
