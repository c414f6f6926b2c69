// What the choice of a kernel, and of its sizes, depends on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/sizes.h"

namespace sortwire::cuda {

inline constexpr unsigned kWarpSize = 32;

struct DeviceLimits {
  uint64_t multiprocessors = 0;
  uint64_t shared_bytes_per_block = 0;
  // Longer rows take 64-bit positions and counts. The device radix sort's counters give two bits to a tag.
  uint64_t longest_narrow_row = (uint64_t{1} << 30) - (uint64_t{1} << 16);
  // The most buckets that one pass distributes a row into. It is a power of two, and at most the block's
  // size.
  uint64_t most_buckets = 512;
  // Whether the kernels were compiled to wait for their predecessors themselves: see Start.
  bool can_start_early = false;

  // The most that each of so many blocks can have, on one multiprocessor. CUDA keeps 1 KiB for each.
  constexpr uint64_t shared_bytes_each(unsigned blocks) const {
    return (shared_bytes_per_block + kKiB) / blocks - kKiB;
  }
};

// Rows that go to one kernel together. For ragged rows, the counts are bounds.
struct Workload {
  uint64_t row_count = 0;
  uint64_t row_length = 0;
  // It is at least 1, and no more than the row has from `start` on.
  uint64_t k = 0;
  size_t key_width = 0;
  uint64_t start = 0;
  bool is_unsorted = false;
  bool has_indices = true;
  // It is 0 unless values travel with the keys, in place of indices.
  size_t value_width = 0;

  // Placement needs indices to keep equal keys in order, unless nothing tells those apart.
  constexpr bool tracks_indices() const { return has_indices || value_width != 0; }
  constexpr uint64_t reach() const { return start + k; }
  constexpr uint64_t sorted_count() const { return is_unsorted ? 0 : k; }
};

}  // namespace sortwire::cuda
