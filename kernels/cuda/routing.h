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
};

// Rows that go to one kernel together. For ragged rows the first two are bounds.
struct Workload {
  uint64_t row_count = 0;
  uint64_t row_length = 0;
  uint64_t k = 0;
  size_t key_width = 0;
};

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kRadixBits = 8;
inline constexpr unsigned kRadix = 1U << kRadixBits;

constexpr uint64_t bitonic_row_limit(size_t key_width) { return key_width == 8 ? 512 : 1024; }
inline constexpr uint64_t kWarpSelectLimit = 16;

constexpr unsigned block_radix_keys_per_thread(size_t key_width) { return key_width == 8 ? 8 : 16; }

// The longest row that fits: a key and a 16-bit index for each element, and counters for each warp.
constexpr uint64_t block_radix_row_limit(size_t key_width, const DeviceLimits& device) {
  const uint64_t keys_per_thread = block_radix_keys_per_thread(key_width);
  const uint64_t bytes_per_thread = keys_per_thread * (key_width + 2) + kRadix * sizeof(uint32_t) / kWarpSize;
  uint64_t threads = 1024;
  while (threads * bytes_per_thread + kKiB > device.shared_bytes_per_block) threads /= 2;
  return threads * keys_per_thread;
}

// The shared memory of a block that selects k keys.
struct SelectSizes {
  static constexpr unsigned kThreads = 512;
  static constexpr unsigned kDigitBits = 11;

  uint64_t k;
  size_t key_width;

  static constexpr unsigned keys_per_thread(size_t key_width) { return key_width == 8 ? 4 : 8; }
  // More candidates than this are pruned before the next chunk of keys is read.
  constexpr uint64_t high_water() const { return std::max<uint64_t>(2 * k, 1024); }
  constexpr uint64_t capacity() const {
    return high_water() + uint64_t{kThreads} * keys_per_thread(key_width);
  }
  // Pruning to a few more than k takes fewer rounds than pruning to k exactly.
  constexpr uint64_t winners() const { return k + k / 8 + 8; }
  constexpr uint64_t shared_bytes() const {
    const uint64_t counters = (1U << kDigitBits) + 64;
    return capacity() * (key_width == 8 ? 16 : 8) + (counters + winners()) * sizeof(uint32_t);
  }
};

inline constexpr uint64_t kBlockSelectRowLimit = 16384;
// Candidates carry 32-bit positions, with a little room past the end of the row.
inline constexpr uint64_t kTournamentRowLimit = (uint64_t{1} << 32) - (uint64_t{1} << 16);

constexpr bool selection_pays(const Workload& work, const DeviceLimits& device) {
  return work.k <= work.row_length / 8 && work.row_length <= kTournamentRowLimit &&
         SelectSizes{work.k, work.key_width}.shared_bytes() <= device.shared_bytes_per_block;
}

constexpr Kernel choose_kernel(const Workload& work, const DeviceLimits& device) {
  if (work.row_length <= bitonic_row_limit(work.key_width)) {
    if (work.k <= kWarpSelectLimit && work.k <= work.row_length / 4) return Kernel::kWarpSelect;
    // With too few rows to fill the device, a whole block finishes a row sooner than one warp does.
    const bool is_sparse = work.row_length > 256 && work.row_count < 4 * device.multiprocessors;
    return is_sparse ? Kernel::kBlockRadix : Kernel::kBitonic;
  }
  if (selection_pays(work, device)) {
    return work.row_length <= kBlockSelectRowLimit ? Kernel::kBlockSelect : Kernel::kTournament;
  }
  if (work.row_length <= block_radix_row_limit(work.key_width, device)) return Kernel::kBlockRadix;
  return Kernel::kDeviceRadix;
}

}  // namespace sortwire::cuda
