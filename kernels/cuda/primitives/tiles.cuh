// Cuts long rows into tiles of one block each. The tiles of a row have consecutive numbers, in order. A row
// that its length cuts short may have tiles past its end.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"

namespace sortwire::cuda {

struct Tile {
  // The row's place in the RowList, and the tile's place in the row.
  uint32_t row;
  uint32_t number;
};

struct Tiles {
  uint64_t max_count = 0;
  // Equal rows need arithmetic only; ragged rows have a table.
  uint32_t per_row = 0;
  const Tile* table = nullptr;
  const uint32_t* table_size = nullptr;

  __device__ uint32_t size() const {
    return table == nullptr ? static_cast<uint32_t>(max_count) : *table_size;
  }
  __device__ Tile operator[](uint32_t i) const {
    return table == nullptr ? Tile{i / per_row, i % per_row} : table[i];
  }
};

Tiles cut_into_tiles(Launcher& launcher, const RowList& rows, uint64_t tile_length);

}  // namespace sortwire::cuda
