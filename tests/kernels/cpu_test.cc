#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "kernels/cpu/engine.h"
#include "kernels/cpu/tuning.h"
#include "tests/conformance/oracle.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"

namespace sortwire::test {
namespace {

Answer run_on_threads(const Case& given, int threads) {
  Answer answer = blank_answer(given);
  const HostJob job = host_job(given, answer);
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  answer.kernels = tbb::task_arena(threads).execute([&] { return cpu::run(job); }).names();
  return answer;
}

// Eight threads, whatever the machine has, so that long rows take the parallel paths.
INSTANTIATE_TEST_SUITE_P(Cpu, Conformance,
                         testing::Values(Backend{"EightThreads",
                                                 [](const Case& given) { return run_on_threads(given, 8); }}),
                         testing::PrintToStringParamName());

TEST(CpuTest, ShortRowsOfEveryLengthSortWithAndWithoutIndices) {
  constexpr uint64_t kRows = 20;
  Random random(1);
  for (const KeyTraits& traits : kKeyTraits) {
    for (uint64_t length = 1; length <= cpu::longest_scalar_sort() + 2; ++length) {
      for (const Pattern pattern : {Pattern::kRandomBits, Pattern::kEdges}) {
        Case given =
            Case::argsort({traits.type}, make_keys(traits.type, pattern, kRows * length, random), kRows);
        SCOPED_TRACE(given.describe());
        given.shape.returns_keys = true;
        expect_same_answer(run_on_threads(given, 1), expected_answer(given));
        given.shape.index_type.reset();
        expect_same_answer(run_on_threads(given, 1), expected_answer(given));
      }
    }
  }
}

TEST(CpuTest, SmallKSelectsAndLargeKSorts) {
  const Blob keys = to_blob(std::vector<float>(10'000));
  EXPECT_EQ(run_on_threads(Case::top_k(KeyType::kF32, keys, 1, 10), 1).kernels,
            std::vector<std::string>{"cpu_select"});
  EXPECT_EQ(run_on_threads(Case::top_k(KeyType::kF32, keys, 1, 5000), 1).kernels,
            std::vector<std::string>{"cpu_sort"});
}

}  // namespace
}  // namespace sortwire::test
