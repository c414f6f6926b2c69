#include "kernels/cuda/engine.h"
#include "kernels/cuda/primitives/prefix_sums.cuh"

namespace sortwire::cuda {
namespace {

struct SlotCounts {
  RowLayout layout;
  const uint64_t* row_k;

  __device__ uint64_t size() const { return layout.shape.count; }
  __device__ uint64_t operator[](uint64_t row) const { return layout.slot_count(row, row_k); }
};

}  // namespace

void enqueue_top_k_offsets(const DeviceJob& job, Scratch& scratch, cudaStream_t stream) {
  prefix_sums({{}, scratch, stream}, SlotCounts{job.layout(), job.row_k}, job.shape.rows.count,
              const_cast<uint64_t*>(job.result_offsets));
}

}  // namespace sortwire::cuda
