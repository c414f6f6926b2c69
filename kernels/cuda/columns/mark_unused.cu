// Fills the slots of a result that no key will take.

#include "kernels/cuda/columns/columns.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;
constexpr uint64_t kStretch = 32 * kWarpSize;

// An entry has `pieces`, and a row's result has at most `stretches` of kStretch pieces. A warp takes each.
template <typename Piece>
__global__ void mark_unused_kernel(Piece* result, uint64_t pieces, Piece mark, RowLayout layout,
                                   uint64_t stretches) {
  await_previous_kernel();
  for (uint64_t i = grid_thread_id() / kWarpSize; i < layout.shape.count * stretches;
       i += grid_thread_count() / kWarpSize) {
    const Row row = layout[i / stretches];
    const uint64_t begin = row.result_length * pieces + i % stretches * kStretch;
    const uint64_t end = lesser(begin + kStretch, layout.padded(row.number).result_length * pieces);
    for (uint64_t j = begin + lane_id(); j < end; j += kWarpSize)
      result[row.result_begin * pieces + j] = mark;
  }
}

}  // namespace

void mark_unused(Launcher& launcher, const DeviceJob& job) {
  const RowLayout layout = job.layout();
  for (const JobArray& array : arrays_of(job.shape)) {
    if (!array.holds_entries()) continue;
    std::byte* result = job.start_of(array);
    // Lengths tell which slots are unused, but conditions do not. Later kernels then write over the others.
    if (job.shape.where || array.kind == ArrayKind::kValidity) {
      launcher.fill(result, array.unused_byte(), array.bytes());
      continue;
    }
    with_pieces(array.width | reinterpret_cast<uintptr_t>(result), [&]<typename Piece>(Piece) {
      const uint64_t pieces = array.width / sizeof(Piece);
      const uint64_t stretches = divide_up(layout.result_length * pieces, kStretch);
      launcher.launch<mark_unused_kernel<Piece>>(
          {launcher.limit_blocks(divide_up(layout.shape.count * stretches, kThreads / kWarpSize), 8),
           kThreads, 0, Start::kEarly},
          reinterpret_cast<Piece*>(result), pieces,
          static_cast<Piece>(array.unused_byte() == 0 ? 0 : UINT64_MAX), layout, stretches);
    });
  }
}

}  // namespace sortwire::cuda
