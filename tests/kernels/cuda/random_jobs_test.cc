// Seeded random jobs, large enough to reach every kernel, routed and sized as other GPUs would have them.

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "kernels/cuda/engine.h"
#include "tests/conformance/oracle.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"
#include "tests/kernels/cuda/gpu_models.h"
#include "tests/support/settings.h"

namespace sortwire::test {
namespace {

// sortwire-turing-tests has this file's tests alone.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Conformance);

TEST_F(GpuTest, RandomJobsWithinTheLimitsOfEachModel) {
  const uint64_t own_shared_bytes = cuda::current_device_limits().shared_bytes_per_block;
  std::map<std::string, std::set<std::string>> kernels_reached;
  for (uint64_t seed = 0; seed < 360 && !HasFailure(); ++seed) {
    const uint64_t most = std::array{5000, 200'000, 8'000'000}.at(seed % 3);
    const Case given = seed < 300 ? random_case(seed, most) : random_case_with_ties(seed, most, false);
    const Answer expected = expected_answer(given);
    for (const auto& [name, limits] : kGpuModels) {
      if (limits.shared_bytes_per_block > own_shared_bytes) continue;
      SCOPED_TRACE(concat(name, ", seed ", seed, ": ", given.describe()));
      const Answer answer = run_within(given, limits);
      expect_same_answer(answer, expected);
      kernels_reached[name].insert(answer.kernels.begin(), answer.kernels.end());
    }
  }
  for (const auto& [name, kernels] : kernels_reached) {
    EXPECT_THAT(kernels, testing::IsSupersetOf({"bitonic", "block_sort", "device_placement", "device_radix",
                                                "warp_select", "block_select", "tournament", "device_select",
                                                "shortlist", "gather", "ties"}))
        << name;
  }
}

INSTANTIATE_TEST_SUITE_P(SmallGpu, Sampling,
                         testing::Values(Sampler{"LowLimits", sample_with_low_limits, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sortwire::test
