#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "kernels/cpu/engine.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"

namespace sortwire::test {
namespace {

Answer run_on_threads(const Case& given, int threads) {
  Answer answer = blank_answer(given);
  const Job job = host_job(given, answer);
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  answer.kernels = tbb::task_arena(threads).execute([&] { return cpu::run(job); }).names();
  return answer;
}

// Eight threads, whatever the machine has, so that long rows take the parallel paths.
INSTANTIATE_TEST_SUITE_P(Cpu, Conformance,
                         testing::Values(Backend{"EightThreads",
                                                 [](const Case& given) { return run_on_threads(given, 8); }}),
                         testing::PrintToStringParamName());

TEST(CpuTest, SmallKSelectsAndLargeKSorts) {
  const Blob keys = to_blob(std::vector<float>(10'000));
  EXPECT_EQ(run_on_threads(Case::top_k(KeyType::kF32, keys, 1, 10), 1).kernels,
            std::vector<std::string>{"cpu_select"});
  EXPECT_EQ(run_on_threads(Case::top_k(KeyType::kF32, keys, 1, 5000), 1).kernels,
            std::vector<std::string>{"cpu_sort"});
}

}  // namespace
}  // namespace sortwire::test
