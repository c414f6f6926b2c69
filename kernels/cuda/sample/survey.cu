#include "kernels/cuda/sample/survey.cuh"

namespace sortwire::cuda {
namespace {

template <KeyType kType>
__global__ void __launch_bounds__(ChunkShares::kThreads)
    survey_kernel(const __grid_constant__ SampleWork work, ChunkShares shares) {
  // The last rows to be weighed are the likeliest to be in the cache.
  const uint64_t row = work.job.row_count - 1 - shares.row();
  await_previous_kernel();
  if (row >= work.job.row_count) return;
  const RowPlan& plan = work.plans[row];
  Surveyor<kType>(work, row, plan.scale.weigher, plan.window)
      .survey(shares.first_chunk(), shares.chunks_each);
}

}  // namespace

void survey(const Launcher& launcher, const SampleWork& work) {
  const ChunkShares shares(work, launcher.device, 8);
  with_logit_type(work.job.type, [&]<typename Type>(Type) {
    launcher.launch<survey_kernel<Type::value>>(shares.grid(work.job.row_count), work, shares);
  });
}

}  // namespace sortwire::cuda
