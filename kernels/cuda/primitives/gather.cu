// Carries columns along with sorted keys. A thread moves one piece of an element, as wide a piece as the
// element's width and the column's addresses allow.

#include "kernels/cuda/primitives/gather.cuh"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;

// Calls function(where in the input the entry is), unless the slot is unused.
template <typename Function>
__device__ void with_source(const Order& order, const RowLayout& layout, uint64_t slot,
                            const Function& function) {
  const Row row = layout[row_of_result(layout, slot)];
  if (slot - row.result_begin >= row.result_length) return;
  // The index of a slot that no key has met the conditions for lies past the row.
  if (const uint64_t index = order[slot]; index < layout.shape.length) function(row.begin + index);
}

template <typename Piece>
__global__ void gather_kernel(const Piece* input, Piece* output, uint64_t pieces, Order order,
                              RowLayout layout) {
  for (uint64_t i = grid_thread_id(), end = slot_count(order, layout) * pieces; i < end;
       i += grid_thread_count()) {
    const uint64_t slot = pieces == 1 ? i : i / pieces;
    with_source(order, layout, slot,
                [&](uint64_t position) { output[i] = input[position * pieces + (i - slot * pieces)]; });
  }
}

__global__ void gather_bits_kernel(const uint8_t* input, uint8_t* output, Order order, RowLayout layout) {
  const uint64_t count = slot_count(order, layout);
  for (uint64_t i = grid_thread_id(); i < bitmap_bytes(count); i += grid_thread_count()) {
    unsigned bits = 0;
    for (uint64_t slot = 8 * i; slot < lesser(8 * i + 8, count); ++slot)
      with_source(order, layout, slot,
                  [&](uint64_t position) { bits |= bit_at(input, position) ? 1U << slot % 8 : 0; });
    output[i] = static_cast<uint8_t>(bits);
  }
}

}  // namespace

void gather_validity(Launcher& launcher, Column column, const Order& order, const RowLayout& layout) {
  launcher.launch<gather_bits_kernel>(grid_for_keys(launcher, bitmap_bytes(order.count)), column.validity,
                                      column.result_validity, order, layout);
}

void gather(Launcher& launcher, Column column, uint64_t width, const Order& order, const RowLayout& layout) {
  launcher.kernels_used.add(Kernel::kGather);
  const uint64_t addresses =
      reinterpret_cast<uintptr_t>(column.input) | reinterpret_cast<uintptr_t>(column.result);
  with_pieces(width | addresses, [&]<typename Piece>(Piece) {
    const uint64_t pieces = width / sizeof(Piece);
    const Grid grid{launcher.limit_blocks(divide_up(order.count * pieces, kThreads), 256), kThreads};
    launcher.launch<gather_kernel<Piece>>(grid, reinterpret_cast<const Piece*>(column.input),
                                          reinterpret_cast<Piece*>(column.result), pieces, order, layout);
  });
}

}  // namespace sortwire::cuda
