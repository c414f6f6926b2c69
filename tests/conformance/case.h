// A job with its data, and what a backend answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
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

// For the key columns that have them.
struct TextAndNulls {
  std::map<size_t, std::vector<uint64_t>> text_offsets = {};
  std::map<size_t, std::vector<uint8_t>> validity = {};
};

struct Case : TextAndNulls {
  JobShape shape;
  std::vector<Blob> columns;
  std::vector<uint64_t> row_offsets;
  std::vector<uint64_t> row_k;
  std::vector<int64_t> lengths;
  std::vector<Where::Condition> where;

  // An argsort with u32 indices of `rows` equal rows.
  static Case argsort(KeyOrder order, Blob keys, uint64_t rows = 1);
  // The same, for the largest k, with the keys returned too.
  static Case top_k(KeyType type, Blob keys, uint64_t rows, uint64_t k);

  void set_text(size_t column, const std::vector<std::string>& keys);
  void set_nulls(size_t column, const std::vector<bool>& is_null);
  void set_ragged_rows(const std::vector<uint64_t>& row_lengths);
  void set_lengths(std::vector<int64_t> counted);
  // Adds a column of random values.
  void add_values(uint64_t width, Random& random);
  // Adds a key column with no direction, and returns its number.
  size_t add_tested_column(KeyType type, Blob keys);
  // Its column must have its text and its type by now.
  void add_condition(Where::Condition condition);
  std::string describe() const;
};

struct Answer {
  // One for each column of the case; empty where it is not returned.
  std::vector<Blob> columns;
  Blob indices;
  std::vector<uint64_t> result_offsets;
  std::vector<std::string> kernels;
  TextAndNulls of_keys = {};
  std::vector<uint64_t> group_offsets = {};
  // Only backends that are given memory for them report these.
  std::vector<uint64_t> sizes = {};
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

template <typename T>
Constants constants_of(KeyType type, const std::vector<T>& numbers) {
  return {type, to_blob(numbers)};
}
Constants constants_of(const std::vector<std::string>& texts);

// The keys have few letters, the least and the greatest byte among them, with ties and shared prefixes of
// every length.
std::vector<std::string> make_text(uint64_t count, Random& random);

// A case that draws every option but text, with at most `max_elements` keys in a column.
Case random_case(uint64_t seed, uint64_t max_elements);
// The same, with one or more columns of text.
Case random_text_case(uint64_t seed, uint64_t max_elements);

// One of those two, made into a job that finds groups or ranks, or a top-k of groups.
Case random_case_with_ties(uint64_t seed, uint64_t max_elements, bool has_text);

}  // namespace sortwire::test
