// A job with its data, and what a backend answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire::test {

using Blob = std::vector<std::byte>;
using Random = std::mt19937_64;

template <typename Range>
Blob to_blob(const Range& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

template <typename T>
std::vector<T> from_blob(std::span<const std::byte> blob) {
  const auto* values = reinterpret_cast<const T*>(blob.data());
  return {values, values + blob.size() / sizeof(T)};
}

struct Case {
  JobShape shape;
  std::vector<Blob> columns;
  std::vector<uint64_t> row_offsets;
  std::vector<uint64_t> row_k;
  std::vector<int64_t> lengths;

  // An argsort with u32 indices of `rows` equal rows.
  static Case argsort(KeyOrder order, Blob keys, uint64_t rows = 1);
  // The same, for the largest k, with the keys returned too.
  static Case top_k(KeyType type, Blob keys, uint64_t rows, uint64_t k);

  void set_ragged_rows(const std::vector<uint64_t>& row_lengths);
  void set_lengths(std::vector<int64_t> counted);
  std::string describe() const;
};

struct Answer {
  // One for each column of the case; empty where it is not returned.
  std::vector<Blob> columns;
  Blob indices;
  std::vector<uint64_t> result_offsets;
  std::vector<std::string> kernels;
};

enum class Pattern : uint8_t {
  kRandomBits,
  kFewDistinct,
  kEdges,  // Zeros, infinities, NaNs and extremes of both signs.
  kAllEqual,
  kRising,
  kFalling,
  kClustered,
  kMostlyLowest,
};
inline constexpr int kPatternCount = 8;

Blob make_keys(KeyType type, Pattern pattern, uint64_t count, Random& random);

// A case that draws every option, with at most `max_elements` keys in a column.
Case random_case(uint64_t seed, uint64_t max_elements);

}  // namespace sortwire::test
