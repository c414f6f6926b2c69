#include <array>
#include <cmath>

#include "tests/conformance/suite.h"

namespace sortwire::test {
namespace {

using Indices = std::vector<uint32_t>;
using namespace std::string_literals;

Case argsort_of(const std::vector<std::string>& keys) {
  Case given = Case::argsort({KeyType::kU8}, Blob(keys.size()));
  given.set_text(0, keys);
  return given;
}

}  // namespace

TEST_P(Conformance, NullsAreEqualAndLieBeyondNans) {
  Case given = Case::argsort({KeyType::kF32}, to_blob(std::vector<float>{9, NAN, 1, -5, 2}));
  given.set_nulls(0, {true, false, false, true, false});
  EXPECT_EQ(indices_of(given), (Indices{2, 4, 1, 0, 3}));
  given.shape.keys[0].direction = Direction::kDescending;
  EXPECT_EQ(indices_of(given), (Indices{4, 2, 1, 0, 3}));
  given.shape.keys[0].nans = NanOrder::kGreatest;
  given.shape.keys[0].nulls = NullOrder::kFirst;
  EXPECT_EQ(indices_of(given), (Indices{0, 3, 1, 4, 2}));
}

TEST_P(Conformance, NullsBesideIntegersOfEverySize) {
  Case given = Case::argsort({KeyType::kU8}, to_blob(std::vector<uint8_t>{0, 0, 0, 0, 0, 0}));
  given.shape.keys.insert(given.shape.keys.end(), {{KeyType::kI64}, {KeyType::kI8}});
  given.columns.push_back(to_blob(std::vector<int64_t>{INT64_MAX, 7, INT64_MIN, 3, 0, 0}));
  given.columns.push_back(to_blob(std::vector<int8_t>{0, 2, 0, 1, 5, 4}));
  given.set_nulls(1, {false, true, false, true, false, false});
  EXPECT_EQ(indices_of(given), (Indices{2, 5, 4, 0, 3, 1}));
}

TEST_P(Conformance, TextIsInTheOrderOfItsBytes) {
  if (!GetParam().takes_text) GTEST_SKIP() << "no text";
  Case given = argsort_of({"é", "a\0"s, "Z", "", "a", "abcdefgh", "abcdefg", "a", "abcdefg\0"s});
  EXPECT_EQ(indices_of(given), (Indices{3, 2, 4, 7, 1, 6, 8, 5, 0}));
  given.shape.keys[0].direction = Direction::kDescending;
  EXPECT_EQ(indices_of(given), (Indices{0, 5, 8, 6, 1, 4, 7, 2, 3}));
}

TEST_P(Conformance, RandomJobsWithText) {
  if (!GetParam().takes_text) GTEST_SKIP() << "no text";
  for (uint64_t seed = 0; seed < (is_reduced() ? 100 : 500); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    expect_contract(random_text_case(seed, seed % 10 == 0 ? 100'000 : 2000));
  }
}

TEST_P(Conformance, PrefixesOfEveryLengthAndLongTextsThatDifferLast) {
  if (!GetParam().takes_text) GTEST_SKIP() << "no text";
  std::vector<std::string> keys(1500);
  for (size_t i = 0; i < keys.size(); ++i) keys[i].assign(i * 7 % keys.size(), 'x');
  for (const char last : {'c', 'a', 'c', 'b'}) keys.push_back(std::string(100'000, 'y') + last);
  Case given = argsort_of(keys);
  given.shape.returns_keys = true;
  expect_contract(given);
  given.shape.selection.k = 3;
  given.shape.selection.start = 1500;
  EXPECT_EQ(indices_of(given), (Indices{1501, 1503, 1500}));
}

}  // namespace sortwire::test
