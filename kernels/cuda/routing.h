// Which kernel takes which rows, and the sizes that decide it. It is free of CUDA, so it is tested without a
// GPU.
#pragma once

#include "kernels/core/kernel_set.h"
#include "kernels/cuda/primitives/workload.h"
#include "kernels/cuda/select/select_sizes.h"
#include "kernels/cuda/sort/placement/bucket_sizes.h"

namespace sortwire::cuda {

inline Kernel choose_sort(const Workload& work, const DeviceLimits& device) {
  // With too few rows to fill the device, a whole block finishes a row sooner than a few lanes do.
  const bool is_sparse = work.row_length > 128 && work.row_count < 4 * device.multiprocessors;
  if (work.row_length <= kWarpRowLimit && !is_sparse) return Kernel::kBitonic;
  if (work.row_length <= block_sort_row_limit(work.key_width, device) ||
      suits_an_overfull_block(work, device))
    return Kernel::kBlockSort;
  return device_placement_pays(work, device) ? Kernel::kDevicePlacement : Kernel::kDeviceRadix;
}

inline Kernel choose_selection(const Workload& work, const DeviceLimits& device) {
  // A team's time for each key grows with the reach. A block's shrinks as rows get longer.
  if (work.row_length <= kWarpRowLimit && work.reach() * work.row_length * work.row_length <= 2 * kMiB)
    return Kernel::kWarpSelect;
  if (work.sorted_count() > kMostPlaced || !suits_one_block(work)) return Kernel::kDeviceSelect;
  const SelectSizes sizes(work, device);
  if (sizes.shared_bytes > device.shared_bytes_per_block) return Kernel::kDeviceSelect;
  return sizes.levels.top == 0 ? Kernel::kBlockSelect : Kernel::kTournament;
}

// kDeviceSelect cannot sort what it selects. For a sorted result, it stands for two steps: select, then sort.
inline Kernel choose_kernel(const Workload& work, const DeviceLimits& device) {
  if (work.start != 0 || work.is_unsorted) return choose_selection(work, device);
  const bool keeps_much = 3 * (work.k + 2) > work.row_length;
  // Two steps take many launches, which a small job does not repay.
  const bool is_small =
      work.k > kMostPlaced && 10 * work.k >= work.row_length && work.row_count * work.row_length < 2 * kMiB;
  return keeps_much || is_small ? choose_sort(work, device) : choose_selection(work, device);
}

// Whether the rows' kernel can move their values along with the keys. Otherwise a gather follows it.
inline bool carries_values(const Workload& work, const DeviceLimits& device) {
  const Kernel kernel = choose_kernel(work, device);
  if (work.value_width != 4 && work.value_width != 8) return false;
  if (kernel == Kernel::kBlockSort) return block_sort_has_room_for_values(work, device);
  // The radix sort has them in place of its indices.
  return (kernel == Kernel::kDevicePlacement || kernel == Kernel::kDeviceRadix) &&
         (work.row_length <= device.longest_narrow_row || work.value_width == 8);
}

}  // namespace sortwire::cuda
