#include "kernels/cuda/routing.h"

#include <gtest/gtest.h>

namespace sortwire::cuda {
namespace {

constexpr DeviceLimits kHopper{132, 227 * kKiB};
constexpr DeviceLimits kTuring{40, 64 * kKiB};

// The conformance suite shows that each kernel is exact. These hold wherever the thresholds are put.
void for_each_workload(const auto& check) {
  for (const DeviceLimits& device : {kHopper, kTuring}) {
    for (const size_t width : {1, 2, 4, 8}) {
      for (const uint64_t rows : {1, 100, 100'000}) {
        for (uint64_t length = 1; length < uint64_t{1} << 34; length += 1 + length / 3) {
          for (uint64_t k = length; k != 0; k /= 3) {
            SCOPED_TRACE(concat(rows, " x ", length, ", k = ", k, ", width ", width));
            const Workload work{rows, length, k, width};
            check(work, device, choose_kernel(work, device));
          }
        }
      }
    }
  }
}

TEST(RoutingTest, WhatAKernelKeepsOnTheChipFitsThere) {
  for_each_workload([](const Workload& work, const DeviceLimits& device, Kernel kernel) {
    if (kernel == Kernel::kDeviceRadix) return;
    const bool keeps_only_winners = kernel == Kernel::kBlockSelect || kernel == Kernel::kTournament;
    ASSERT_LE((keeps_only_winners ? work.k : work.row_length) * work.key_width,
              device.shared_bytes_per_block);
    ASSERT_LE(work.row_length, UINT32_MAX);
  });
}

TEST(RoutingTest, ASortIsNeverGivenToAKernelThatSelects) {
  for_each_workload([](const Workload& work, const DeviceLimits&, Kernel kernel) {
    if (work.k < work.row_length) return;
    ASSERT_TRUE(kernel == Kernel::kBitonic || kernel == Kernel::kBlockRadix ||
                kernel == Kernel::kDeviceRadix);
  });
}

TEST(RoutingTest, SamplingFromAVocabularyDoesNotSortIt) {
  for (const DeviceLimits& device : {kHopper, kTuring}) {
    for (const uint64_t vocabulary : {32'000, 50'257, 128'256, 262'144})
      EXPECT_NE(choose_kernel({1, vocabulary, 50, 4}, device), Kernel::kDeviceRadix);
  }
}

}  // namespace
}  // namespace sortwire::cuda
