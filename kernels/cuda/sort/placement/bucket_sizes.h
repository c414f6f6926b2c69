// How long rows are sampled, and cut into buckets that a block can sort. Host code includes it too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/core/code_range.h"
#include "kernels/cuda/primitives/block_sizes.h"

namespace sortwire::cuda {

inline constexpr unsigned kDistributingThreads = 512;
// It is for a block that distributes keys, or sorts a usual bucket. A block that sorts a hard one needs more
// registers.
constexpr unsigned long_row_keys_per_thread(size_t key_width) { return 64 / key_width; }
inline constexpr unsigned kHardKeysPerThread = 8;
// So many usual blocks should fit a multiprocessor.
constexpr unsigned usual_blocks_at_once(size_t key_width) { return key_width == 4 ? 3 : 2; }

inline constexpr unsigned kSamplesPerThread = 8;
// A sample takes 16 neighbouring keys from each stretch of 16 * stride, by a hash of the stretch's number.
constexpr uint32_t sampled_position(uint32_t number, uint32_t stride) {
  const uint32_t stretch = number / 16;
  return (stretch * stride + ((stretch * 0x9e37'79b1 >> 16) * stride >> 16)) * 16 + number % 16;
}

// Keys are first distributed into regions of scratch, which have room to spare so that they need no counting.
// A row has this much scratch for each of its keys.
constexpr uint64_t room_for(uint64_t key_count) { return key_count * 9 / 4; }

// A region is a bucket, or if the row has too many of those, a group of 2^group_bits. Groups vary less, and
// leave the end of the row's scratch for the buckets.
struct Regions {
  uint32_t count;
  uint32_t group_bits;
  uint32_t capacity;

  constexpr uint32_t bucket_count() const { return count << group_bits; }
};

struct TileSizes {
  uint32_t length = 0;
  uint32_t shared_bytes = 0;

  TileSizes() = default;
  // A distributing block has two tables, and for each key its code, where it came from, and `staged_width`
  // bytes. The tiles are as long as lets two blocks share a multiprocessor, if it has the memory for that.
  TileSizes(size_t key_width, size_t staged_width, uint64_t table_bytes, uint64_t most_length,
            const DeviceLimits& device) {
    constexpr unsigned kStep = 2 * kDistributingThreads;
    const uint64_t fixed =
        kExchangeBytes + (2 * kDistributingThreads + kWarpSize) * 4 + round_up(table_bytes, 16);
    const auto bytes_of = [&](uint64_t keys) { return fixed + keys * (key_width + 4 + staged_width); };
    const uint64_t half = device.shared_bytes_each(2);
    const uint64_t room = bytes_of(3 * kStep) <= half ? half : device.shared_bytes_per_block;
    uint64_t most = std::min<uint64_t>(round_up(most_length, kStep),
                                       kDistributingThreads * long_row_keys_per_thread(key_width));
    while (bytes_of(most) > room) most -= kStep;
    length = most;
    shared_bytes = bytes_of(length);
  }
};

struct BucketSizes {
  // The usual blocks sort nearly all buckets. The hard ones take the rest, and hold about twice as many keys.
  unsigned usual_threads = kMostThreads;
  unsigned hard_threads = kMostThreads;
  uint32_t usual_capacity = 0;
  uint32_t bucket_length = 0;
  uint32_t most_regions = 0;
  // The sample takes one key in `stride`, and its table has at most `most_pieces`.
  uint32_t stride = 0;
  uint32_t most_pieces = 0;
  // Whether one block holds a row's whole sample.
  bool is_sampled_by_rows = false;
  // Finding the range takes fewer samples. A few hundred keys of a long row may lie beyond it.
  uint32_t range_stride = 0;
  // They are for the pass into regions, and for that from groups into buckets.
  TileSizes first_tiles;
  TileSizes second_tiles;
  // How many passes of the radix sort take as long as placement does.
  uint32_t cost_in_passes = 0;

  BucketSizes(const Workload& work, const DeviceLimits& device) : most_regions(device.most_buckets) {
    choose_blocks(work, device);
    const uint64_t root = uint64_t{1} << std::bit_width(work.row_length) / 2;
    // Much of a wide range may be empty.
    const bool is_wide = work.key_width == 8;
    most_pieces = std::min(
        {is_wide ? 16 * root : 2 * root, is_wide ? 12 * kKiB : 4 * kKiB, device.shared_bytes_per_block / 14});
    stride = std::clamp<uint64_t>(work.row_length / (7 * most_pieces), 4, 16);

    is_sampled_by_rows = work.row_length <= uint64_t{stride} * kSamplesPerThread * kMostThreads;
    range_stride = is_sampled_by_rows ? stride : work.row_length < 32 * kMiB ? 16 : 64;

    // A small job has shorter tiles, so that every multiprocessor gets some.
    const uint64_t share = divide_up(work.row_count * work.row_length, 2 * device.multiprocessors);
    const uint64_t table_bytes = (piece_count(work.row_length) + 1) * sizeof(uint32_t);
    first_tiles = {work.key_width, work.value_width, table_bytes, share, device};
    // A row's tiles are equal.
    const uint64_t equal_length = divide_up(work.row_length, divide_up(work.row_length, first_tiles.length));
    first_tiles = {work.key_width, work.value_width, table_bytes, equal_length, device};
    second_tiles = {work.key_width, (work.tracks_indices() ? 4 : 0) + work.value_width, 0, share, device};

    // In a small job, the short kernels count too.
    const uint64_t overhead = 8 * kKiB * device.multiprocessors / work.row_count / work.row_length;
    cost_in_passes = (is_wide || needs_groups(work.row_length) ? 3 : 2) + overhead;
  }

  constexpr bool needs_groups(uint64_t length) const {
    return length > uint64_t{most_regions} * bucket_length;
  }
  constexpr uint64_t longest_row() const {
    return (uint64_t{most_regions} * most_regions - 1) * bucket_length;
  }

  // The row must have a key.
  constexpr Regions regions(uint64_t length) const {
    const auto keys = static_cast<uint32_t>(length);
    const uint32_t buckets = divide_up(keys, bucket_length);
    const uint32_t group_bits = needs_groups(length) ? count_bits(buckets) / 2 : 0;
    const uint32_t count = divide_up(buckets, 1U << group_bits);
    return {count, group_bits,
            (static_cast<uint32_t>(room_for(length)) - (group_bits == 0 ? 0 : keys)) / count};
  }
  // No row of up to that length has more.
  constexpr uint32_t most_buckets(uint64_t length) const { return regions(length).bucket_count(); }
  // With few samples each, too many pieces would seem empty and be crowded.
  constexpr uint32_t piece_count(uint64_t length) const {
    return std::min(static_cast<uint32_t>(length) / (7 * stride) + 2, uint32_t{most_pieces});
  }

  static constexpr uint64_t bucket_bytes(const Workload& work, unsigned threads, unsigned keys_per_thread,
                                         uint64_t capacity) {
    return bin_bytes(threads, keys_per_thread) + round_up(placed_bytes(capacity, work.key_width, 4), 8) +
           capacity * work.value_width;
  }

 private:
  void choose_blocks(const Workload& work, const DeviceLimits& device) {
    while (bucket_bytes(work, hard_threads, kHardKeysPerThread, uint64_t{hard_threads} * kHardKeysPerThread) >
           device.shared_bytes_per_block)
      hard_threads -= kWarpSize;
    const uint32_t each = long_row_keys_per_thread(work.key_width);
    while (3 * usual_threads * each > 2 * hard_threads * kHardKeysPerThread) usual_threads /= 2;
    // A bucket may be shorter, if that makes room for another block.
    const uint32_t most = usual_capacity = usual_threads * each;
    const auto leaves_room = [&](uint32_t capacity) {
      return bucket_bytes(work, usual_threads, each, capacity) <=
             device.shared_bytes_each(usual_blocks_at_once(work.key_width));
    };
    while (leaves_room(most * 2 / 3) && !leaves_room(usual_capacity)) usual_capacity -= 64;
    bucket_length = usual_capacity * 13 / 16;
  }
};

// Narrow keys take few passes of a radix sort. And if the radix sort takes over, placement's launches were
// wasted, which a small job cannot afford: the radix sort's time grows with the square of the keys' width,
// and is less for keys alone.
inline bool device_placement_pays(const Workload& work, const DeviceLimits& device) {
  const BucketSizes sizes(work, device);
  if (work.key_width <= 2 || work.row_length > sizes.longest_row()) return false;
  uint64_t least_keys = 112 * kKiB * device.multiprocessors / (work.key_width * work.key_width);
  if (work.key_width == 4 && sizes.needs_groups(work.row_length)) {
    // Three trips of codes, indices and values move as many bytes as the radix sort's four passes do.
    if (work.value_width == 4) return false;
    least_keys *= 4;
  }
  return work.row_count * work.row_length >= (work.tracks_indices() ? 1 : 2) * least_keys;
}

}  // namespace sortwire::cuda
