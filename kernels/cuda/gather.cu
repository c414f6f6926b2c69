// Carries columns along with sorted keys. A thread moves one piece of an element, as wide a piece as the
// element's width and the column's addresses allow.

#include "kernels/cuda/gather.cuh"
#include "kernels/cuda/threads.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;

template <typename Piece>
__global__ void gather_kernel(const Piece* input, Piece* output, uint64_t pieces, Order order,
                              RowLayout layout) {
  const uint64_t count =
      layout.result_offsets == nullptr ? order.count : layout.result_offsets[layout.shape.count];
  for (uint64_t i = grid_thread_id(); i < count * pieces; i += grid_thread_count()) {
    const uint64_t result = pieces == 1 ? i : i / pieces;
    const Row row = layout[row_of_result(layout, result)];
    if (result - row.result_begin >= row.result_length) continue;
    const uint64_t index = order.type == IndexType::kU32
                               ? reinterpret_cast<const uint32_t*>(order.indices)[result]
                               : reinterpret_cast<const uint64_t*>(order.indices)[result];
    output[i] = input[(row.begin + index) * pieces + (i - result * pieces)];
  }
}

}  // namespace

void gather(Launcher& launcher, Column column, uint64_t width, const Order& order, const RowLayout& layout) {
  launcher.kernels_used.add(Kernel::kGather);
  const uint64_t low_bits =
      width | reinterpret_cast<uintptr_t>(column.input) | reinterpret_cast<uintptr_t>(column.result) | 8;
  with_bits(low_bits & -low_bits, [&]<typename Piece>(Piece) {
    const uint64_t pieces = width / sizeof(Piece);
    const Grid grid{launcher.limit_blocks(divide_up(order.count * pieces, kThreads), 256), kThreads};
    launcher.launch(gather_kernel<Piece>, grid, reinterpret_cast<const Piece*>(column.input),
                    reinterpret_cast<Piece*>(column.result), pieces, order, layout);
  });
}

}  // namespace sortwire::cuda
