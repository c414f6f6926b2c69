// How long rows are sampled, and cut into buckets that a block can sort. Host code includes it too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/primitives/block_sizes.h"

namespace sortwire::cuda {

inline constexpr unsigned kDistributingThreads = 512;
// It is for a block that distributes keys, or sorts a usual bucket. A block that sorts a hard one needs more
// registers.
constexpr unsigned long_row_keys_per_thread(size_t key_width) { return 64 / key_width; }
inline constexpr unsigned kHardKeysPerThread = 8;

// A distributing block has two tables, and for each key its code and where it came from. Then come the row's
// RankTable in the first pass, and the keys' indices in the second.
constexpr uint64_t distributing_bytes(uint64_t tile_length, size_t key_width, uint64_t more_words) {
  return kExchangeBytes + (2 * kDistributingThreads + kWarpSize + more_words) * sizeof(uint32_t) +
         tile_length * (key_width + 4);
}

// A sample takes 16 neighbouring keys from each stretch of 16 * stride, by a hash of the stretch's number.
constexpr uint32_t sampled_position(uint32_t number, uint32_t stride) {
  const uint32_t stretch = number / 16;
  return (stretch * stride + ((stretch * 0x9e37'79b1 >> 16) * stride >> 16)) * 16 + number % 16;
}

struct BucketSizes {
  // The usual blocks sort nearly all buckets. The hard ones take the rest, and hold about twice as many keys.
  unsigned usual_threads = kMostThreads;
  unsigned hard_threads = kMostThreads;
  uint32_t bucket_length = 0;
  // A row with too many buckets is first distributed into groups of 2^group_bits of them.
  unsigned group_bits = 0;
  uint64_t longest_row = 0;
  // The sample takes one key in `stride`, and its table has at most `most_pieces`.
  uint32_t stride = 0;
  uint32_t most_pieces = 0;
  uint32_t tile_length = 0;
  // How many passes of the radix sort take as long as placement does.
  uint32_t cost_in_passes = 0;

  BucketSizes(const Workload& work, const DeviceLimits& device) {
    while (sorting_bytes(hard_threads, kHardKeysPerThread, work.key_width, 4) > device.shared_bytes_per_block)
      hard_threads -= kWarpSize;
    const uint32_t each = long_row_keys_per_thread(work.key_width);
    while (3 * usual_threads * each > 2 * hard_threads * kHardKeysPerThread) usual_threads /= 2;
    bucket_length = usual_threads * each * 7 / 8;

    // The second pass's tiles may reach into two groups.
    const uint64_t buckets = divide_up(work.row_length, bucket_length);
    longest_row = device.most_buckets * device.most_buckets / 2 * bucket_length;
    if (buckets > device.most_buckets)
      group_bits = std::min(std::bit_width(buckets) / 2, std::bit_width(device.most_buckets) - 2);

    // Most of a 64-bit float's range is empty.
    const bool is_wide = work.key_width == 8;
    const uint64_t root = uint64_t{1} << std::bit_width(work.row_length) / 2;
    most_pieces = std::min(
        {is_wide ? 16 * root : 2 * root, is_wide ? 16 * kKiB : 4 * kKiB, device.shared_bytes_per_block / 14});
    stride = std::clamp<uint64_t>(work.row_length / (7 * most_pieces), 4, 16);
    tile_length = choose_tile_length(work, device);

    // In a small job, the short kernels count too.
    const uint64_t overhead = 16 * kKiB * device.multiprocessors / work.row_count / work.row_length;
    cost_in_passes = (is_wide || group_bits != 0 ? 3 : 2) + overhead;
  }

  constexpr uint32_t bucket_count(uint64_t length) const {
    return divide_up(static_cast<uint32_t>(length), bucket_length);
  }
  // With few samples each, too many pieces would seem empty and be crowded.
  constexpr uint32_t piece_count(uint64_t length) const {
    return std::min(static_cast<uint32_t>(length) / (7 * stride) + 2, uint32_t{most_pieces});
  }

 private:
  // A row's tiles are equal, and as long as shared memory allows.
  uint32_t choose_tile_length(const Workload& work, const DeviceLimits& device) const {
    constexpr unsigned kStep = 2 * kDistributingThreads;
    uint64_t most = uint64_t{kDistributingThreads} * long_row_keys_per_thread(work.key_width);
    while (distributing_bytes(most, work.key_width, std::max<uint64_t>(most, most_pieces + 1)) >
           device.shared_bytes_per_block)
      most -= kStep;
    return round_up(divide_up(work.row_length, divide_up(work.row_length, most)), kStep);
  }
};

// Narrow keys take few passes of a radix sort. And if the radix sort takes over, placement's launches were
// wasted, which only a large job can afford: the radix sort's time grows with the square of the keys' width,
// and is less for keys alone.
inline bool device_placement_pays(const Workload& work, const DeviceLimits& device) {
  const uint64_t least_keys = 480 * kKiB * device.multiprocessors / (work.key_width * work.key_width);
  return work.key_width > 2 && work.row_count * work.row_length >= (work.has_indices ? 1 : 2) * least_keys &&
         work.row_length <= BucketSizes(work, device).longest_row;
}

}  // namespace sortwire::cuda
