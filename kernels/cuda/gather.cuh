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

// Copies a column of `width`-byte elements into that order.
void gather(Launcher& launcher, Column column, uint64_t width, const Order& order, const RowLayout& layout);

}  // namespace sortwire::cuda
