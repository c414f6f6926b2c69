#include "kernels/cuda/sample/sample.cuh"

namespace sortwire::cuda {

void sample_rows(const Launcher& launcher, const SampleJob& job) {
  Scratch& scratch = launcher.scratch;
  SampleWork work{job, divide_up(job.row_length, Chunk::kLength),
                  std::min(job.row_length, job.row_length / 4 + 1024)};
  work.chunks = scratch.take<Chunk>(job.row_count * work.chunk_count);
  work.plans = scratch.take<RowPlan>(job.row_count);
  work.weights_before = scratch.take<uint64_t>(job.row_count * work.chunk_count);
  work.lists = scratch.take<ListedKey>(job.row_count * work.list_capacity);
  for (const auto step : {weigh_chunks, guess_window, survey, draw}) step(launcher, work);
}

}  // namespace sortwire::cuda
