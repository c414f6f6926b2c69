#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/job.h"
#include "kernels/cuda/primitives/launcher.cuh"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

// For each place in a layout's result, the index in its row of the element that belongs there.
struct Order {
  std::byte* indices;
  IndexType type;
  // It is a bound, if the layout has result offsets.
  uint64_t count;

  __device__ uint64_t operator[](uint64_t slot) const {
    return type == IndexType::kU32 ? reinterpret_cast<const uint32_t*>(indices)[slot]
                                   : reinterpret_cast<const uint64_t*>(indices)[slot];
  }
  __device__ void set(uint64_t slot, uint64_t index) const {
    if (type == IndexType::kU32) reinterpret_cast<uint32_t*>(indices)[slot] = static_cast<uint32_t>(index);
    if (type == IndexType::kI64) reinterpret_cast<uint64_t*>(indices)[slot] = index;
  }
};

__device__ inline uint64_t slot_count(const Order& order, const RowLayout& layout) {
  return layout.result_offsets == nullptr ? order.count : layout.result_offsets[layout.shape.count];
}

inline Order take_order(Scratch& scratch, IndexType type, uint64_t count) {
  return {scratch.take<std::byte>(checked_multiply(count, width_of(type))), type, count};
}

__device__ inline uint64_t row_of_result(const RowLayout& layout, uint64_t result) {
  if (layout.result_offsets == nullptr) return result / layout.result_length;
  uint64_t low = 0;
  for (uint64_t high = layout.shape.count; high - low > 1;) {
    const uint64_t middle = low + (high - low) / 2;
    (layout.result_offsets[middle] <= result ? low : high) = middle;
  }
  return low;
}

// Returns the same rows, each sorted whole.
inline RowLayout without_k(const RowLayout& layout) {
  return {.shape = layout.shape,
          .offsets = layout.offsets,
          .result_length = layout.shape.length,
          .result_offsets = layout.offsets,
          .lengths = layout.lengths,
          .has_result_offsets = layout.shape.is_ragged};
}

// Returns the same rows with no gaps between them, as they lie in scratch.
inline RowLayout without_gaps(RowLayout layout) {
  if (!layout.shape.is_ragged) layout.shape.stride = layout.shape.length;
  return layout;
}

// Returns a layout's results, as rows to be sorted whole.
inline RowLayout rows_of_result(const RowLayout& layout) {
  const uint64_t count = layout.shape.count;
  const uint64_t length = layout.result_length;
  const RowShape shape = layout.has_result_offsets
                             ? RowShape::ragged(count, length, layout.shape.most_kept(length))
                             : RowShape::equal(count, length);
  return {.shape = shape,
          .offsets = layout.result_offsets,
          .result_length = length,
          .result_offsets = layout.result_offsets,
          .lengths = layout.lengths,
          .dropped = layout.selection.start,
          .has_result_offsets = layout.has_result_offsets};
}

// Calls function(row, the key's place in the input, its place with no gaps) for this thread's share of the
// keys that matter to the result. `whole` is without_k(layout).
template <typename Function>
__device__ void for_each_key(const RowLayout& layout, const RowLayout& whole, const Function& function) {
  for (uint64_t i = grid_thread_id(); i < layout.shape.element_count; i += grid_thread_count()) {
    const Row row = layout[layout.shape.count == 1 ? 0 : row_of_result(whole, i)];
    const uint64_t index = i - layout.packed_begin(row);
    if (index < row.length && row.result_length != 0) function(row, row.begin + index, i);
  }
}

inline Grid grid_for_keys(const Launcher& launcher, uint64_t count) {
  constexpr unsigned kThreads = 256;
  return {launcher.limit_blocks(divide_up(count, kThreads), 16), kThreads};
}

// Calls function(a zero of the widest integer whose width divides each of some sizes and addresses), given
// the union of their bits.
template <typename Function>
void with_pieces(uint64_t bits, const Function& function) {
  with_bits((bits | 8) & -(bits | 8), function);
}

void gather(Launcher& launcher, Column column, uint64_t width, const Order& order, const RowLayout& layout);
// Copies a column's bitmap into that order.
void gather_validity(Launcher& launcher, Column column, const Order& order, const RowLayout& layout);

}  // namespace sortwire::cuda
