#include "kernels/cuda/routing.h"

#include <gtest/gtest.h>

namespace sortwire::cuda {
namespace {

constexpr DeviceLimits kHopper{132, 227 * kKiB};
constexpr DeviceLimits kTuring{40, 64 * kKiB};
constexpr uint64_t kManyRows = 100'000;

Kernel for_sort(uint64_t length, size_t width, const DeviceLimits& device = kHopper) {
  return choose_kernel({kManyRows, length, length, width}, device);
}

Kernel for_top_k(uint64_t length, uint64_t k, const DeviceLimits& device = kHopper) {
  return choose_kernel({kManyRows, length, k, 4}, device);
}

TEST(RoutingTest, SortsFollowRowLength) {
  EXPECT_EQ(for_sort(512, 4), Kernel::kBitonic);
  EXPECT_EQ(for_sort(513, 4), Kernel::kBlockRadix);
  EXPECT_EQ(for_sort(16'384, 4), Kernel::kBlockRadix);
  EXPECT_EQ(for_sort(16'385, 4), Kernel::kDeviceRadix);
  EXPECT_EQ(for_sort(8192, 8), Kernel::kBlockRadix);
  EXPECT_EQ(for_sort(8193, 8), Kernel::kDeviceRadix);
}

TEST(RoutingTest, FewRowsGetABlockEach) {
  EXPECT_EQ(choose_kernel({1, 512, 512, 4}, kHopper), Kernel::kBlockRadix);
}

TEST(RoutingTest, SmallKNeverSortsEverything) {
  EXPECT_EQ(for_top_k(64, 2), Kernel::kWarpSelect);
  EXPECT_EQ(for_top_k(8000, 512), Kernel::kBlockSelect);
  EXPECT_EQ(for_top_k(128'256, 50), Kernel::kTournament);
  EXPECT_EQ(for_top_k(128'256, 64'000), Kernel::kDeviceRadix);
}

TEST(RoutingTest, LargeKOfOneShortRowSortsIt) {
  EXPECT_EQ(choose_kernel({1, 500'000, 8000, 4}, kHopper), Kernel::kDeviceRadix);
  EXPECT_EQ(choose_kernel({1, 50'000'000, 8000, 4}, kHopper), Kernel::kTournament);
}

TEST(RoutingTest, LimitsFollowTheDevicesSharedMemory) {
  EXPECT_EQ(for_sort(4096, 4, kTuring), Kernel::kBlockRadix);
  EXPECT_EQ(for_sort(4097, 4, kTuring), Kernel::kDeviceRadix);
  EXPECT_EQ(for_top_k(1'000'000, 1024, kTuring), Kernel::kTournament);
  EXPECT_EQ(for_top_k(1'000'000, 4096, kTuring), Kernel::kDeviceRadix);
  EXPECT_EQ(for_top_k(1'000'000, 4096), Kernel::kTournament);
}

}  // namespace
}  // namespace sortwire::cuda
