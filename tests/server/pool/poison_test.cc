// A worker whose scratch and staging are full of an earlier job's bytes. None may reach a result.

#include <gmock/gmock.h>

#include "kernels/cuda/engine.h"
#include "server/pool/gpu_worker.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"

namespace sortwire::test {
namespace {

constexpr std::byte kPoison{0xa5};

class PoisonedWorker {
 public:
  Answer run(const Case& given) {
    Answer answer = blank_answer(given);
    const HostJob job = host_job(given, answer);
    if (job.shape.max_result_count() == 0 && !job.shape.has_groups()) return answer;
    poison(gpu_.footprint(job.shape));
    answer.kernels = worker_.run({job}).kernels.names();
    trim(given, answer);
    return answer;
  }

 private:
  void poison(uint64_t scratch_bytes) {
    Answer unused = blank_answer(poison_);
    worker_.run({host_job(poison_, unused)});
    cuda::check(cudaMemset(memory_.get(), static_cast<int>(kPoison), scratch_bytes), "poison scratch");
    cuda::check(cudaDeviceSynchronize(), "poison scratch");
  }

  // As large as an express worker's staging.
  const Case poison_ = Case::top_k(KeyType::kU8, Blob(server::kSmallJobBytes, kPoison), 1, 1);
  const server::Gpu gpu_{0, "cuda:0", cuda::current_device_limits()};
  server::DeviceMemory memory_ = server::allocate_on_device(2 * kGiB);
  server::Arena arena_{{memory_.get(), 2 * kGiB}};
  server::GpuWorker worker_{gpu_, server::WorkerKind::kExpress, arena_};
};

Answer run_poisoned(const Case& given) {
  static PoisonedWorker& worker = *new PoisonedWorker();  // Not destroyed, since CUDA may have ended by then.
  return worker.run(given);
}

INSTANTIATE_TEST_SUITE_P(Worker, Conformance,
                         testing::Values(Backend{"Poisoned", run_poisoned, true, Effort::kFull, false}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sortwire::test
