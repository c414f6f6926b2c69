// A tournament over each row. Level 0 is the keys; each entry of a higher level is the least code of a group
// of entries below it. The first k keys of a row lie under the first k entries of every level, so after one
// read of the keys a top-k looks at only k groups a level, whatever the keys are.
#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/select/candidates.cuh"
#include "kernels/cuda/select/levels.h"

namespace sortwire::cuda {

template <typename Bits>
struct Tournament {
  Levels levels;
  // Only the levels above the keys have these.
  Bits* minima[Levels::kMost] = {};

  // Where a row starts in a level, and the room for all rows. One entry more for each allows for rounding.
  __device__ uint64_t begin(const RowLayout& layout, const Row& row, unsigned level) const {
    return (layout.packed_begin(row) >> levels.shifts[level]) + row.number;
  }
  uint64_t room(const RowShape& shape, unsigned level) const {
    return (shape.element_count >> levels.shifts[level]) + shape.count;
  }

  template <typename Count>
  __device__ Candidates<Bits, Count> entries(const KeyColumn<Bits>& column, const RowLayout& layout,
                                             const Row& row, unsigned level) const {
    if (level == 0) return {column.keys + row.begin, column.codec, static_cast<Count>(row.length)};
    return {
        minima[level] + begin(layout, row, level), {}, static_cast<Count>(levels.entries(row.length, level))};
  }
};

template <typename Bits>
Tournament<Bits> build_tournament(Launcher& launcher, const KeyColumn<Bits>& column, const RowList& rows,
                                  const Levels& levels);

}  // namespace sortwire::cuda
