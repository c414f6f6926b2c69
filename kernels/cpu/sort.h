// Sorts numbers that a function makes on demand. A long run is first distributed into buckets by a sample of
// its values, and each bucket is then sorted by one thread, in its cache.
#pragma once

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "kernels/cpu/array.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/tuning.h"

namespace sortwire::cpu {

// A branch on the values would be mispredicted, so each place takes the median of itself, the one before it,
// and the new value.
template <typename T>
void insertion_sort(std::span<T> values) {
  for (size_t i = 1; i < values.size(); ++i) {
    const T value = values[i];
    for (size_t j = i; j > 0; --j) values[j] = std::max(values[j - 1], std::min(values[j], value));
    values[0] = std::min(values[0], value);
  }
}

template <typename T>
void vector_sort(std::span<T> values) {
  if (values.size() <= longest_scalar_sort()) return insertion_sort(values);
  using Element = std::conditional_t<sizeof(T) == 16, hwy::uint128_t, T>;
  thread_local const hwy::Sorter sorter;
  sorter(reinterpret_cast<Element*>(values.data()), values.size(), hwy::SortAscending());
}

// kCount is a power of two.
template <typename T, size_t kCount>
class Buckets {
 public:
  template <typename ValueAt>
  Buckets(uint64_t count, const ValueAt& value_at) {
    constexpr size_t kSamplesPerBucket = 32;
    std::vector<T> sample(kCount * kSamplesPerBucket);
    std::mt19937_64 random(count);
    for (T& value : sample) value = value_at(random() % count);
    vector_sort(std::span(sample));
    for (size_t i = 0; i < kCount; ++i) starts_[i] = sample[i * kSamplesPerBucket];
  }

  // Arithmetic takes the place of branches, which would be mispredicted half the time.
  uint8_t of(T value) const {
    size_t bucket = 0;
    for (size_t step = kCount / 2; step > 0; step /= 2)
      bucket += step * size_t{starts_[bucket + step] <= value};
    return static_cast<uint8_t>(bucket);
  }

 private:
  std::array<T, kCount> starts_{};
};

template <size_t kBuckets, typename T, typename ValueAt>
void sample_sort(std::span<T> sorted, const ValueAt& value_at) {
  using Counts = std::array<uint64_t, kBuckets>;
  const Buckets<T, kBuckets> buckets(sorted.size(), value_at);
  const uint64_t piece_length = divide_up(sorted.size(), 4 * thread_count());
  std::vector<Counts> cursors(divide_up(sorted.size(), piece_length));
  Array<uint8_t> bucket_of(sorted.size());

  const auto for_each_value = [&](const auto& visit) {
    parallel_stretches(cursors.size(), 1, [&](uint64_t first_piece, uint64_t end_piece) {
      for (uint64_t piece = first_piece; piece < end_piece; ++piece) {
        const ValueAt local = value_at;
        const uint64_t end = std::min(sorted.size(), (piece + 1) * piece_length);
        for (uint64_t i = piece * piece_length; i < end; ++i) visit(cursors[piece], bucket_of[i], local(i));
      }
    });
  };
  for_each_value([&](Counts& counts, uint8_t& bucket, T value) { ++counts[bucket = buckets.of(value)]; });
  uint64_t position = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    for (Counts& piece : cursors) position += std::exchange(piece[bucket], position);
  }
  for_each_value([&](Counts& cursor, uint8_t bucket, T value) { sorted[cursor[bucket]++] = value; });

  const Counts& ends = cursors.back();
  parallel_stretches(ends.size(), 1, [&](uint64_t first_bucket, uint64_t end_bucket) {
    for (uint64_t bucket = first_bucket; bucket < end_bucket; ++bucket) {
      const uint64_t begin = bucket == 0 ? 0 : ends[bucket - 1];
      vector_sort(sorted.subspan(begin, ends[bucket] - begin));
    }
  });
}

// Fills `sorted` with value_at(0), value_at(1), ... in ascending order. `threads` is how many could help.
template <typename T, typename ValueAt>
void sort_values(std::span<T> sorted, const ValueAt& value_at, uint64_t threads) {
  // Distributing into many buckets adds about as much work again, which two threads would not repay.
  if (sorted.size() >= kParallelLength && threads > 1)
    return threads > 2 ? sample_sort<128>(sorted, value_at) : sample_sort<8>(sorted, value_at);
  for_each_index(sorted.size(), [=](uint64_t i) { sorted[i] = value_at(i); });
  vector_sort(sorted);
}

}  // namespace sortwire::cpu
