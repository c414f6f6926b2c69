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
            for (const Workload& work :
                 {Workload{rows, length, k, width}, Workload{rows, length, k, width, 0, true},
                  Workload{rows, length, k, width, (length - k) / 2}})
              check(work, device, choose_kernel(work, device));
          }
        }
      }
    }
  }
}

bool sorts(Kernel kernel) {
  return kernel == Kernel::kBitonic || kernel == Kernel::kBlockRadix || kernel == Kernel::kDevicePlacement ||
         kernel == Kernel::kDeviceRadix;
}

TEST(RoutingTest, WhatAKernelKeepsOnTheChipFitsThere) {
  for_each_workload([](const Workload& work, const DeviceLimits& device, Kernel kernel) {
    if (kernel == Kernel::kDevicePlacement || kernel == Kernel::kDeviceRadix ||
        kernel == Kernel::kDeviceSelect)
      return;
    ASSERT_LE(work.row_length, UINT32_MAX);
    if (kernel != Kernel::kBlockSelect && kernel != Kernel::kTournament) {
      ASSERT_LE(work.row_length * work.key_width, device.shared_bytes_per_block);
      return;
    }
    const SelectSizes sizes(work, device);
    ASSERT_LE(sizes.threads, 1024);
    ASSERT_LE(sizes.held * work.key_width, sizes.threads * 128);
    ASSERT_GE(sizes.list_room, kernel == Kernel::kTournament ? work.reach() : work.k);
    ASSERT_LT(sizes.levels.top, Levels::kMost);
  });
}

TEST(RoutingTest, LongRowsArePlacedWithinABlocksCountersAndSharedMemory) {
  for_each_workload([](const Workload& work, const DeviceLimits& device, Kernel kernel) {
    if (kernel != Kernel::kDevicePlacement) return;
    const BucketSizes sizes(work, device);
    ASSERT_LE(divide_up(sizes.bucket_count(work.row_length), 1U << sizes.group_bits), kDealingThreads);
    ASSERT_LE(2U << sizes.group_bits, kDealingThreads);
    ASSERT_GT(sizes.tile_length, 0);
    ASSERT_LE((sizes.tile_length * work.key_width + sizes.most_pieces * 4), device.shared_bytes_per_block);
    ASSERT_GE(sizes.hard_threads * kHardKeysPerThread, 3 * sizes.bucket_length / 2);
  });
}

TEST(RoutingTest, KernelsThatSortGetEverySortAndNoStartOrUnsortedResult) {
  for_each_workload([](const Workload& work, const DeviceLimits&, Kernel kernel) {
    if (work.start != 0 || work.is_unsorted) {
      ASSERT_FALSE(sorts(kernel));
    } else if (work.k == work.row_length) {
      ASSERT_TRUE(sorts(kernel));
    }
  });
}

TEST(RoutingTest, LessThanATenthOfARowIsNeverFoundBySortingIt) {
  for_each_workload([](const Workload& work, const DeviceLimits&, Kernel kernel) {
    ASSERT_FALSE(10 * work.k < work.row_length && sorts(kernel));
  });
}

}  // namespace
}  // namespace sortwire::cuda
