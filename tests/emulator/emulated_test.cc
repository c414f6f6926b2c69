#include "kernels/cuda/engine.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"

namespace sortwire::test {
namespace {

Answer run_c_api(const Case& given) {
  return run_through_c_api(given, [](const auto& enqueue) { enqueue(nullptr); });
}

TEST(SeveralColumnsTest, ASmallTopKSortsOnlyWhatItSelected) {
  Random random(1);
  Case given =
      Case::top_k(KeyType::kF32, make_keys(KeyType::kF32, Pattern::kFewDistinct, 20'000, random), 1, 10);
  given.shape.keys.push_back({KeyType::kI64});
  given.columns.push_back(make_keys(KeyType::kI64, Pattern::kRandomBits, 20'000, random));
  for (const std::string& kernel : run_on_gpu(given).kernels)
    EXPECT_FALSE(kernel.starts_with("device_")) << kernel;
}

// With so few buckets, no row is short enough to place.
TEST(ScratchTest, PlacementTakesAtMostAQuarterMoreThanARadixSort) {
  for (const KeyType type : {KeyType::kF32, KeyType::kF64}) {
    for (const RowShape rows : {RowShape::equal(1024, 24'577), RowShape::equal(1, 1 << 23),
                                RowShape::equal(1, 1 << 28), RowShape::ragged(1000, 1 << 24, 1 << 24)}) {
      for (const auto index_type : {std::optional<IndexType>(), std::optional(IndexType::kU32)}) {
        const JobShape shape{.keys = {{type}}, .rows = rows, .returns_keys = true, .index_type = index_type};
        const auto bytes_with = [&](uint64_t most_buckets) {
          cuda::Scratch scratch;
          cuda::enqueue(
              {shape},
              {.multiprocessors = 132, .shared_bytes_per_block = 227 * kKiB, .most_buckets = most_buckets},
              scratch, nullptr);
          return scratch.bytes_needed();
        };
        EXPECT_LE(bytes_with(512), bytes_with(2) / 4 * 5) << rows.count << " x " << rows.length;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Emulated, Conformance,
                         testing::Values(Backend{"LowLimits", run_on_gpu_with_low_limits, false,
                                                 Effort::kReduced, false},
                                         Backend{"CApi", run_c_api, false, Effort::kReduced, false}),
                         testing::PrintToStringParamName());

std::vector<Draw> sample_by_c_api(const SampleCase& given) {
  return sample_through_c_api(given, [](const auto& enqueue) { enqueue(nullptr); });
}

INSTANTIATE_TEST_SUITE_P(Emulated, Sampling,
                         testing::Values(Sampler{"LowLimits", sample_with_low_limits, false, true},
                                         Sampler{"CApi", sample_by_c_api, false, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sortwire::test
