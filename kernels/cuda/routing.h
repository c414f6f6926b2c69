// Which kernel takes which rows, and the sizes that decide it. Free of CUDA, so it is tested without a GPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/kernel_set.h"
#include "kernels/core/sizes.h"

namespace sortwire::cuda {

struct DeviceLimits {
  uint64_t multiprocessors = 0;
  uint64_t shared_bytes_per_block = 0;
  // Longer rows take 64-bit positions in the device radix sort, whose counters give two bits to a tag.
  uint64_t longest_narrow_row = (uint64_t{1} << 30) - (uint64_t{1} << 16);
  // Whether the kernels were compiled to wait for their predecessors themselves: see Start.
  bool can_start_early = false;
};

// Rows that go to one kernel together. For ragged rows, the counts are bounds.
struct Workload {
  uint64_t row_count = 0;
  uint64_t row_length = 0;
  uint64_t k = 0;
  size_t key_width = 0;
};

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kRadixBits = 8;
inline constexpr unsigned kRadix = 1U << kRadixBits;

inline constexpr uint64_t kBitonicRowLimit = 512;
inline constexpr uint64_t kWarpSelectLimit = 16;

// The most that a warp's registers hold.
constexpr uint64_t warp_row_limit(size_t key_width) { return key_width == 8 ? 512 : 1024; }

constexpr unsigned block_radix_keys_per_thread(size_t key_width) { return key_width == 8 ? 8 : 16; }

// The longest row that fits: a key and a 16-bit index for each element, and counters for each warp.
constexpr uint64_t block_radix_row_limit(size_t key_width, const DeviceLimits& device) {
  const uint64_t keys_per_thread = block_radix_keys_per_thread(key_width);
  const uint64_t bytes_per_thread = keys_per_thread * (key_width + 2) + kRadix * sizeof(uint32_t) / kWarpSize;
  uint64_t threads = 1024;
  while (threads * bytes_per_thread + kKiB > device.shared_bytes_per_block) threads /= 2;
  return threads * keys_per_thread;
}

// The shared memory of a block that selects k keys: counters, candidates, and the positions of winners.
struct SelectSizes {
  static constexpr unsigned kThreads = 512;
  static constexpr unsigned kDigitBits = 11;
  static constexpr unsigned kBatchLength = 4;

  static constexpr unsigned batches_per_thread(size_t key_width) { return key_width == 8 ? 2 : 4; }
  // Up to this many candidates are not worth pruning.
  static constexpr uint64_t settled_count(uint64_t k) { return k + k / 4 + 64; }

  // In candidates; 0 if the device has too little room.
  uint64_t capacity = 0;
  uint64_t shared_bytes = 0;

  constexpr SelectSizes(uint64_t k, size_t key_width, const DeviceLimits& device) {
    const uint64_t entry_bytes = key_width == 8 ? 16 : 8;
    const uint64_t other_bytes = ((1U << kDigitBits) + 64 + settled_count(k)) * sizeof(uint32_t);
    // With less free room than this, the block would do little but prune.
    const uint64_t least_capacity = settled_count(k) + std::max<uint64_t>(k, 1024);
    if (other_bytes + least_capacity * entry_bytes > device.shared_bytes_per_block) return;
    const uint64_t read_at_once = uint64_t{kThreads} * kBatchLength * batches_per_thread(key_width);
    capacity = std::min(settled_count(k) + read_at_once,
                        (device.shared_bytes_per_block - other_bytes) / entry_bytes);
    shared_bytes = other_bytes + capacity * entry_bytes;
  }
};

inline constexpr uint64_t kBlockSelectRowLimit = 16384;
// Candidates carry 32-bit positions, with a little room past the end of the row.
inline constexpr uint64_t kTournamentRowLimit = (uint64_t{1} << 32) - (uint64_t{1} << 16);

constexpr bool selection_pays(const Workload& work, const DeviceLimits& device) {
  // One block does a row's selecting. For a k in the thousands, the whole device sorts a few short rows
  // sooner.
  if (work.k > 2048 && work.row_count * work.row_length < 1024 * work.k) return false;
  return work.row_length >= 2048 && work.k <= work.row_length / 8 && work.row_length <= kTournamentRowLimit &&
         SelectSizes(work.k, work.key_width, device).capacity != 0;
}

constexpr Kernel choose_kernel(const Workload& work, const DeviceLimits& device) {
  if (work.row_length > 8 && work.row_length <= warp_row_limit(work.key_width) &&
      work.k <= kWarpSelectLimit && work.k <= work.row_length / 4) {
    return Kernel::kWarpSelect;
  }
  // With too few rows to fill the device, a whole block finishes a row sooner than a few lanes do.
  const bool is_sparse = work.row_length > 128 && work.row_count < 4 * device.multiprocessors;
  if (work.row_length <= kBitonicRowLimit && !is_sparse) return Kernel::kBitonic;
  if (selection_pays(work, device)) {
    return work.row_length <= kBlockSelectRowLimit ? Kernel::kBlockSelect : Kernel::kTournament;
  }
  if (work.row_length <= block_radix_row_limit(work.key_width, device)) return Kernel::kBlockRadix;
  return Kernel::kDeviceRadix;
}

}  // namespace sortwire::cuda
