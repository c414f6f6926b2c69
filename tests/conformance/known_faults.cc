// Inputs that have broken other sorters.

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/conformance/suite.h"
#include "tests/support/settings.h"

namespace sortwire::test {
namespace {

using Indices = std::vector<uint32_t>;

template <typename T>
std::vector<T> counting(size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Blob uniform_floats(uint64_t count, float low, float high) {
  Random random(count);
  std::vector<float> keys(count);
  for (float& key : keys) key = std::uniform_real_distribution<float>(low, high)(random);
  return to_blob(keys);
}

}  // namespace

TEST_P(Conformance, RowLongerThanABlock) {
  expect_contract(Case::argsort({KeyType::kF32}, uniform_floats(2048, -1, 1)));
  expect_contract(Case::argsort({KeyType::kF32}, uniform_floats(128'650, -1, 1)));
}

TEST_P(Conformance, TopKOfARowLongerThanABlock) {
  const Indices rising = counting<uint32_t>(512, 7488);
  EXPECT_EQ(indices_of(Case::top_k(KeyType::kF32, to_blob(counting<float>(8000)), 1, 512)),
            Indices(rising.rbegin(), rising.rend()));
}

TEST_P(Conformance, EqualKeysKeepTheirOrder) {
  for (const Direction direction : {Direction::kAscending, Direction::kDescending}) {
    EXPECT_EQ(indices_of(Case::argsort({KeyType::kF32, direction}, to_blob(std::vector<float>(32'000)))),
              counting<uint32_t>(32'000));
  }
}

TEST_P(Conformance, MoreRowsThanAGridDimension) {
  constexpr uint64_t kRows = 70'000;
  Case given = Case::argsort({KeyType::kF32}, uniform_floats(kRows * 8, -1, 1), kRows);
  expect_contract(given);
  if (is_reduced()) return;
  given.set_ragged_rows(std::vector<uint64_t>(kRows, 8));
  given.shape.selection.k = 2;
  expect_contract(given);
}

TEST_P(Conformance, LastRowIsSortedToo) {
  const uint64_t rows = is_reduced() ? 16 : 256;
  expect_contract(Case::argsort({KeyType::kF32}, uniform_floats(rows * 1025, -1, 1), rows));
}

TEST_P(Conformance, NanWithTheSignBitSetComesLast) {
  std::vector<float> keys = counting<float>(129);
  std::fill_n(keys.begin(), 6, std::bit_cast<float>(0xffc0'0000));
  Indices expected = counting<uint32_t>(123, 6);
  expected.insert(expected.end(), {0, 1, 2, 3, 4, 5});
  EXPECT_EQ(indices_of(Case::argsort({KeyType::kF32}, to_blob(keys))), expected);
}

TEST_P(Conformance, NanAmongNumbers) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  Case given = Case::argsort({KeyType::kF64}, to_blob(std::array{0.77, 0.0, kNan, 0.5, 0.85}));
  given.shape.returns_keys = true;
  EXPECT_EQ(run(given).columns[0], to_blob(std::array{0.0, 0.5, 0.77, 0.85, kNan}));
  given.shape.keys[0].direction = Direction::kDescending;
  EXPECT_EQ(indices_of(given), (Indices{4, 0, 3, 1, 2}));
  given.shape.keys[0].nans = NanOrder::kGreatest;
  EXPECT_EQ(indices_of(given), (Indices{2, 4, 0, 3, 1}));
}

TEST_P(Conformance, TopKOfARowOfNan) {
  std::vector<uint16_t> keys = counting<uint16_t>(size_t{512} * 32);
  std::fill_n(keys.begin(), 32, 0x7fc0);
  const Indices indices = indices_of(Case::top_k(KeyType::kBF16, to_blob(keys), 512, 4));
  ASSERT_EQ(indices.size(), 2048);
  EXPECT_EQ(Indices(indices.begin(), indices.begin() + 8), (Indices{0, 1, 2, 3, 31, 30, 29, 28}));
}

TEST_P(Conformance, SignedZerosAreEqual) {
  for (const Direction direction : {Direction::kAscending, Direction::kDescending}) {
    EXPECT_EQ(indices_of(Case::argsort({KeyType::kF32, direction}, to_blob(std::array{0.0F, -0.0F}))),
              (Indices{0, 1}));
    EXPECT_EQ(indices_of(Case::argsort({KeyType::kF32, direction}, to_blob(std::array{-0.0F, 0.0F}))),
              (Indices{0, 1}));
  }
}

TEST_P(Conformance, KeysEqualToThePaddingValueGiveRealIndices) {
  const auto check = [&]<typename T>(KeyType type, Direction direction, T worst) {
    for (const uint32_t length : {5, 100, 3000, 20'000}) {
      std::vector<T> keys(length, worst);
      keys.back() = 1;
      Case given = Case::top_k(type, to_blob(keys), 1, 4);
      given.shape.keys[0].direction = direction;
      EXPECT_EQ(indices_of(given), (Indices{length - 1, 0, 1, 2})) << given.describe();
    }
  };
  check(KeyType::kF32, Direction::kDescending, -INFINITY);
  check(KeyType::kF32, Direction::kAscending, INFINITY);
  check(KeyType::kI32, Direction::kDescending, INT32_MIN);
  check(KeyType::kI32, Direction::kAscending, INT32_MAX);
  check(KeyType::kU64, Direction::kAscending, UINT64_MAX);
  check(KeyType::kU16, Direction::kAscending, uint16_t{UINT16_MAX});
}

TEST_P(Conformance, TopKOfKeysTooCloseForAFilter) {
  const uint64_t rows = is_reduced() ? 3 : 33;
  expect_contract(Case::top_k(KeyType::kF32, uniform_floats(rows * 16'385, 1, 1.245F), rows, 2048));
}

TEST_P(Conformance, HugeBatchOfMoreThan32BitsOfElements) {
  if (is_reduced() || !is_set("SORTWIRE_TEST_HUGE")) GTEST_SKIP() << "set SORTWIRE_TEST_HUGE=1";
  constexpr uint64_t kRows = 65'537;
  constexpr uint64_t kLength = 65'536;
  // A row alternates between two values, and the pair differs from the first row to the last.
  const auto low = [](uint64_t row) { return static_cast<std::byte>(row % 101); };
  const auto high = [](uint64_t row) { return static_cast<std::byte>(101 + row % 151); };
  Blob keys(kRows * kLength);
  for (uint64_t row = 0; row < kRows; ++row) {
    std::fill_n(reinterpret_cast<uint16_t*>(&keys[row * kLength]), kLength / 2,
                std::bit_cast<uint16_t>(std::array{high(row), low(row)}));
  }
  Case given = Case::argsort({KeyType::kU8}, std::move(keys), kRows);
  given.shape.index_type.reset();
  given.shape.returns_keys = true;
  const Answer answer = run(given);
  ASSERT_EQ(answer.columns[0].size(), kRows * kLength);
  Blob expected(kLength);
  for (uint64_t row = 0; row < kRows; ++row) {
    std::fill_n(std::fill_n(expected.begin(), kLength / 2, low(row)), kLength / 2, high(row));
    ASSERT_EQ(std::memcmp(&answer.columns[0][row * kLength], expected.data(), kLength), 0) << "row " << row;
  }
}

TEST_P(Conformance, HugeTopKWithByteOffsetsPast31Bits) {
  if (is_reduced() || !is_set("SORTWIRE_TEST_HUGE")) GTEST_SKIP() << "set SORTWIRE_TEST_HUGE=1";
  constexpr uint64_t kRows = 2120;
  constexpr uint64_t kLength = 500'000;
  constexpr uint64_t kWinners = 20;
  const Blob background = uniform_floats(kLength, -1, 1);
  Blob keys;
  keys.reserve(kRows * background.size());
  Indices expected;
  for (uint64_t row = 0; row < kRows; ++row) {
    keys.insert(keys.end(), background.begin(), background.end());
    for (uint64_t rank = 0; rank < kWinners; ++rank) {
      expected.push_back(static_cast<uint32_t>((row * 7919 + rank * 24'989) % kLength));
      reinterpret_cast<float*>(keys.data())[row * kLength + expected.back()] = static_cast<float>(100 - rank);
    }
  }
  EXPECT_EQ(indices_of(Case::top_k(KeyType::kF32, std::move(keys), kRows, kWinners)), expected);
}

}  // namespace sortwire::test
