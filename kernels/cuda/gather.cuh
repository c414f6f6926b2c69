#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/cuda/launcher.cuh"

namespace sortwire::cuda {

// For each place in a layout's result, the index in its row of the element that belongs there.
struct Order {
  std::byte* indices;
  IndexType type;
  // A bound, when the layout has result offsets.
  uint64_t count;
};

inline Order take_order(Scratch& scratch, IndexType type, uint64_t count) {
  return {scratch.take<std::byte>(checked_multiply(count, width_of(type))), type, count};
}

// The number of the row that has a place in a layout's result.
__device__ inline uint64_t row_of_result(const RowLayout& layout, uint64_t result) {
  if (layout.result_offsets == nullptr) return result / layout.result_length;
  uint64_t low = 0;
  for (uint64_t high = layout.shape.count; high - low > 1;) {
    const uint64_t middle = low + (high - low) / 2;
    (layout.result_offsets[middle] <= result ? low : high) = middle;
  }
  return low;
}

// Copies a column of `width`-byte elements into that order.
void gather(Launcher& launcher, Column column, uint64_t width, const Order& order, const RowLayout& layout);

}  // namespace sortwire::cuda
