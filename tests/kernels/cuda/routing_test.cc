// The conformance suite shows that each kernel is exact, and the emulator that each launch fits its GPU.
// These show that common jobs get the kernel which was written for them.

#include "kernels/cuda/routing.h"

#include <gtest/gtest.h>

#include "tests/kernels/cuda/gpu_models.h"

namespace sortwire::cuda {
namespace {

std::string kernel_for(const Workload& work) {
  return kKernelNames.at(static_cast<size_t>(choose_kernel(work, test::kH100.limits)));
}

std::string sort_of(uint64_t rows, uint64_t length, size_t key_width = 4) {
  return kernel_for({rows, length, length, key_width});
}

std::string top_k_of(uint64_t rows, uint64_t length, uint64_t k) { return kernel_for({rows, length, k, 4}); }

TEST(RoutingTest, LongerRowsAreSortedByAWarpABlockAndThenTheDevice) {
  EXPECT_EQ(sort_of(65'536, 256), "bitonic");
  EXPECT_EQ(sort_of(4096, 4096), "block_sort");
  EXPECT_EQ(sort_of(64, 128'256), "device_placement");
  EXPECT_EQ(sort_of(1, 30'000'000, 8), "device_placement");
}

TEST(RoutingTest, SmallJobsNarrowKeysAndHugeRowsTakeTheRadixSort) {
  EXPECT_EQ(sort_of(1, 128'256), "device_radix");
  EXPECT_EQ(sort_of(64, 128'256, 2), "device_radix");
  EXPECT_EQ(sort_of(1, 5'000'000'000), "device_radix");
}

TEST(RoutingTest, CommonTopKsAreSelectedAndNotSorted) {
  EXPECT_EQ(top_k_of(65'536, 256, 8), "warp_select");
  EXPECT_EQ(top_k_of(4096, 8192, 512), "block_select");
  EXPECT_EQ(top_k_of(256, 128'256, 50), "tournament");
  EXPECT_EQ(top_k_of(1, 50'000'000, 500'000), "device_select");
}

TEST(RoutingTest, MostOfARowIsSortedUnlessItHasAStartOrIsUnsorted) {
  EXPECT_EQ(top_k_of(4096, 4096, 4000), "block_sort");
  EXPECT_EQ(kernel_for({4096, 4096, 4000, 4, 1}), "block_select");
  EXPECT_EQ(kernel_for({4096, 4096, 4000, 4, 0, true}), "block_select");
}

}  // namespace
}  // namespace sortwire::cuda
