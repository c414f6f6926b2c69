// Conditions, and the shortlist that a small top-k by several columns shares with them.

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/cpu/select_by_bracket.h"
#include "tests/conformance/suite.h"

namespace sortwire::test {
namespace {

using enum Comparison;
using Indices = std::vector<uint32_t>;

constexpr uint32_t kNone = UINT32_MAX;

// All the keys that meet the condition, in the order of the row.
template <typename T>
Case all_meeting(KeyType type, const std::vector<T>& keys, Comparison comparison, Constants constants) {
  Case given = Case::top_k(type, to_blob(keys), 1, keys.size());
  given.shape.selection.is_unsorted = true;
  given.add_condition({0, comparison, std::move(constants)});
  return given;
}

Constants doubles(const std::vector<double>& numbers) { return constants_of(KeyType::kF64, numbers); }

TEST_P(Conformance, IntegersAreComparedWithAnyNumberExactly) {
  const auto meeting = [](Comparison comparison, const Constants& constants) {
    return indices_of(all_meeting(KeyType::kI8, std::vector<int8_t>{-128, 2, 3, 127}, comparison, constants));
  };
  EXPECT_EQ(meeting(kLess, doubles({2.5})), (Indices{0, 1, kNone, kNone}));
  EXPECT_EQ(meeting(kGreaterOrEqual, doubles({2.5})), (Indices{2, 3, kNone, kNone}));
  EXPECT_EQ(meeting(kEqual, doubles({2.5})), Indices(4, kNone));
  EXPECT_EQ(meeting(kLess, doubles({300})), (Indices{0, 1, 2, 3}));
  EXPECT_EQ(meeting(kLessOrEqual, doubles({-128.5})), Indices(4, kNone));
  EXPECT_EQ(meeting(kIn, doubles({258, 3, 128})), (Indices{2, kNone, kNone, kNone}));
  EXPECT_EQ(meeting(kLess, constants_of(KeyType::kU64, std::vector{UINT64_MAX})), (Indices{0, 1, 2, 3}));

  const std::vector<int64_t> large = {int64_t{1} << 53, (int64_t{1} << 53) + 1};
  EXPECT_EQ(indices_of(all_meeting(KeyType::kI64, large, kGreater, doubles({0x1p53}))), (Indices{1, kNone}));
}

TEST_P(Conformance, FloatsAreComparedAsInIeee754ButAListCanHoldNan) {
  const auto meeting = [](Comparison comparison, const Constants& constants) {
    const std::vector<float> keys = {-0.0F, 0.1F, NAN, INFINITY};
    return indices_of(all_meeting(KeyType::kF32, keys, comparison, constants));
  };
  EXPECT_EQ(meeting(kEqual, doubles({0})), (Indices{0, kNone, kNone, kNone}));
  EXPECT_EQ(meeting(kGreater, doubles({0.1})), (Indices{1, 3, kNone, kNone}));
  EXPECT_EQ(meeting(kGreater, doubles({1e300})), (Indices{3, kNone, kNone, kNone}));
  EXPECT_EQ(meeting(kNotEqual, doubles({0})), (Indices{1, 2, 3, kNone}));
  EXPECT_EQ(meeting(kEqual, doubles({NAN})), Indices(4, kNone));
  EXPECT_EQ(meeting(kIn, doubles({NAN})), (Indices{2, kNone, kNone, kNone}));
  EXPECT_EQ(meeting(kNotIn, doubles({})), (Indices{0, 1, 2, 3}));
}

TEST_P(Conformance, EveryTypeIsComparedWithConstantsOfEveryType) {
  Random random(11);
  for (const KeyTraits& column : kKeyTraits) {
    Blob keys = make_keys(column.type, Pattern::kEdges, 50, random);
    std::ranges::copy(make_keys(column.type, Pattern::kRandomBits, 200, random), std::back_inserter(keys));
    for (const KeyTraits& constant : kKeyTraits) {
      for (int turn = 0; turn < (is_reduced() ? 1 : 8); ++turn) {
        const Pattern pattern = random() % 2 == 0 ? Pattern::kEdges : Pattern::kRandomBits;
        Case given = Case::top_k(column.type, keys, 1, 250);
        given.add_condition({0,
                             static_cast<Comparison>(1 + random() % 8),
                             {constant.type, make_keys(constant.type, pattern, 1, random)}});
        expect_contract(given);
      }
    }
  }
}

TEST_P(Conformance, ANullMeetsNoCondition) {
  Case given = Case::top_k(KeyType::kI32, to_blob(std::vector{1, 2, 3}), 1, 3);
  given.set_nulls(0, {false, true, false});
  given.add_condition({0, kNotEqual, doubles({3})});
  EXPECT_EQ(indices_of(given), (Indices{0, kNone, kNone}));
}

TEST_P(Conformance, TextIsComparedByItsBytes) {
  if (!GetParam().takes_text) return;
  Case given = Case::top_k(KeyType::kI32, to_blob(std::vector{1, 2, 3, 4}), 1, 3);
  given.set_text(given.add_tested_column(KeyType::kU8, {}), {"Lima", "Oslo", "", "Oslo fjord"});
  given.add_condition({1, kLessOrEqual, constants_of({"Oslo"})});
  EXPECT_EQ(indices_of(given), (Indices{2, 1, 0}));
  given.add_condition({1, kIn, constants_of({"Oslo fjord", "Rome", "Lima"})});
  EXPECT_EQ(indices_of(given), (Indices{0, kNone, kNone}));
}

// Keys that are last in the order must not be taken for keys that were left out.
TEST_P(Conformance, PagesOfALongRowUnderConditionsThatFewOrManyMeet) {
  Random random(12);
  const uint64_t length = is_reduced() ? 33'001 : 300'001;
  std::vector<uint32_t> prices(length);
  std::iota(prices.begin(), prices.end(), 0);
  std::ranges::shuffle(prices, random);
  for (const KeyType type : kOneTypeOfEachWidth) {
    for (const uint64_t meeting : {uint64_t{0}, uint64_t{7}, length / 10, length}) {
      const Pattern pattern =
          meeting == 7 ? Pattern::kMostlyLowest : static_cast<Pattern>(random() % kPatternCount);
      Case given = Case::top_k(type, make_keys(type, pattern, length, random), 1, 20);
      given.shape.selection.start = meeting == 7 ? 0 : random() % 2 * length / 200;
      given.shape.selection.is_unsorted = random() % 3 == 0;
      given.add_condition({given.add_tested_column(KeyType::kU32, to_blob(prices)), kLess,
                           constants_of(KeyType::kU64, std::vector{meeting})});
      expect_contract(given);
    }
  }
}

TEST_P(Conformance, ASmallTopKOfLongRowsBySeveralColumnsWithNulls) {
  Random random(13);
  const uint64_t length = is_reduced() ? 33'003 : 200'003;
  for (int turn = 0; turn < (is_reduced() ? 6 : 24); ++turn) {
    Case given = Case::top_k(KeyType::kU8, {}, 1, 1 + random() % 60);
    given.shape.rows = RowShape::equal(1 + turn % 2, length);
    given.shape.keys.resize(1 + turn % 3);
    given.columns.clear();
    for (KeyOrder& key : given.shape.keys) {
      key = {kOneTypeOfEachWidth.at(random() % 4), static_cast<Direction>(random() % 2), NanOrder::kLast,
             static_cast<NullOrder>(random() % 2)};
      const Pattern pattern = random() % 2 == 0 ? Pattern::kFewDistinct : Pattern::kEdges;
      given.columns.push_back(make_keys(key.type, pattern, given.shape.rows.element_count, random));
    }
    std::vector<bool> is_null(given.shape.rows.element_count);
    const uint64_t chances = turn % 4 < 2 ? 2 : 5000;
    std::generate(is_null.begin(), is_null.end(), [&] { return random() % chances == 0; });
    given.set_nulls(random() % given.shape.keys.size(), is_null);
    expect_contract(given);
  }
}

TEST_P(Conformance, ASampleThatHasAllTheBestKeysSetsNoBound) {
  constexpr uint64_t kLength = 40'000;
  std::vector<uint32_t> keys(kLength);
  cpu::for_each_sampled(kLength, [&](uint64_t i) { keys[i] = i; });
  Case given = Case::top_k(KeyType::kU32, to_blob(keys), 1, 1000);
  given.add_condition({0, kNotEqual, doubles({5})});
  expect_contract(given);
}

}  // namespace
}  // namespace sortwire::test
