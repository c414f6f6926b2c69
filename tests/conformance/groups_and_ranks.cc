#include <cmath>

#include "tests/conformance/suite.h"

namespace sortwire::test {
namespace {

using Offsets = std::vector<uint64_t>;
using Positions = std::vector<uint32_t>;

Case grouping(KeyType type, Blob keys, std::optional<uint64_t> count = {}) {
  Case given = Case::argsort({type}, std::move(keys));
  given.shape.returns_keys = true;
  given.shape.groups = {1, count};
  return given;
}

Case ranking(KeyType type, Blob keys, Ties ties, uint64_t rows = 1) {
  Case given = Case::argsort({type}, std::move(keys), rows);
  given.shape.index_type = IndexType::kI64;
  given.shape.ties = ties;
  return given;
}

// The groups come before the keys.
Case best_of_groups(KeyType group_type, Blob groups, KeyType type, Blob keys, uint64_t k) {
  Case given = Case::top_k(type, std::move(keys), 1, k);
  given.shape.keys.insert(given.shape.keys.begin(), {group_type});
  given.columns.insert(given.columns.begin(), std::move(groups));
  given.shape.groups = {1};
  return given;
}

TEST_P(Conformance, BothZerosAreOneGroupAndSoAreAllNans) {
  const Answer answer = run(grouping(KeyType::kF32, to_blob(std::vector{NAN, -0.0F, 2.0F, 0.0F, -NAN})));
  EXPECT_EQ(answer.columns[0], to_blob(std::vector{-0.0F, 2.0F, NAN}));
  EXPECT_EQ(answer.group_offsets, (Offsets{0, 2, 3, 5}));
  EXPECT_EQ(from_blob<uint32_t>(answer.indices), (Positions{1, 3, 2, 0, 4}));
}

TEST_P(Conformance, KeysOutsideACountFollowTheGroupsInTheirOwnOrder) {
  const Answer answer = run(grouping(KeyType::kI32, to_blob(std::vector{2, 7, 0, -1, 2, 3}), 3));
  EXPECT_EQ(from_blob<int>(answer.columns[0]), (std::vector{0, 1, 2}));
  EXPECT_EQ(answer.group_offsets, (Offsets{0, 1, 1, 3}));
  EXPECT_EQ(from_blob<uint32_t>(answer.indices), (Positions{2, 0, 4, 1, 3, 5}));
}

TEST_P(Conformance, NoKeysHaveNoGroupsOrEmptyOnes) {
  EXPECT_EQ(run(grouping(KeyType::kI32, {})).group_offsets, Offsets{0});
  EXPECT_EQ(run(grouping(KeyType::kI32, {}, 2)).group_offsets, (Offsets{0, 0, 0}));
  EXPECT_EQ(run(best_of_groups(KeyType::kI32, {}, KeyType::kF32, {}, 3)).group_offsets, Offsets{0});
}

TEST_P(Conformance, EachWayToRankTies) {
  const auto ranks = [](Ties ties) {
    return run(ranking(KeyType::kI32, to_blob(std::vector{5, 9, 5, 1}), ties)).indices;
  };
  EXPECT_EQ(from_blob<double>(ranks(Ties::kAverage)), (std::vector{2.5, 4.0, 2.5, 1.0}));
  EXPECT_EQ(from_blob<uint64_t>(ranks(Ties::kMin)), (Offsets{2, 4, 2, 1}));
  EXPECT_EQ(from_blob<uint64_t>(ranks(Ties::kMax)), (Offsets{3, 4, 3, 1}));
  EXPECT_EQ(from_blob<uint64_t>(ranks(Ties::kDense)), (Offsets{2, 3, 2, 1}));
  EXPECT_EQ(from_blob<uint64_t>(ranks(Ties::kOrdinal)), (Offsets{2, 4, 3, 1}));
}

TEST_P(Conformance, AGroupThatStartSkipsIsEmptyAndOneThatNoKeyMeetsIsAbsent) {
  Case given = best_of_groups(KeyType::kI32, to_blob(std::vector{2, 1, 2, 3, 2, 2}), KeyType::kI32,
                              to_blob(std::vector{10, 20, 30, 99, 30, 5}), 2);
  given.shape.selection.start = 1;
  given.add_condition({1, Comparison::kLess, constants_of(KeyType::kI32, std::vector{50})});
  const Answer answer = run(given);
  EXPECT_EQ(answer.group_offsets, (Offsets{0, 0, 2}));
  EXPECT_EQ(from_blob<uint32_t>(answer.indices), (Positions{4, 0}));
}

TEST_P(Conformance, RandomGroupsAndRanks) {
  for (uint64_t seed = 0; seed < (is_reduced() ? 150 : 900); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    const uint64_t most = seed % 10 != 0 ? 3000 : is_reduced() ? 30'000 : 300'000;
    expect_contract(random_case_with_ties(seed, most, GetParam().takes_text && seed % 3 == 0));
  }
}

TEST_P(Conformance, CountsAroundEachWidth) {
  Random random(21);
  for (const KeyType type : {KeyType::kU8, KeyType::kI16, KeyType::kI32, KeyType::kU64}) {
    for (const uint64_t count : {0, 1, 255, 256, 32'768, 65'535, 65'536}) {
      if (count > (type == KeyType::kU8 ? 256 : type == KeyType::kI16 ? 32'768 : count)) continue;
      Blob keys;
      for (uint64_t left = is_reduced() ? 3000 : 40'000; left > 0; --left)
        std::ranges::copy_n(to_blob(std::array{random() % (count + 4) - 2}).begin(),
                            static_cast<ptrdiff_t>(width_of(type)), std::back_inserter(keys));
      Case given = grouping(type, keys, count);
      std::vector<bool> is_null(given.shape.rows.length);
      std::generate(is_null.begin(), is_null.end(), [&] { return random() % 9 == 0; });
      if (random() % 3 == 0) given.set_nulls(0, is_null);
      expect_contract(given);
    }
  }
}

TEST_P(Conformance, RanksAndGroupsOfLongRowsOfEveryPattern) {
  Random random(22);
  const uint64_t length = is_reduced() ? 9001 : 150'001;
  for (int pattern = 0; pattern < kPatternCount; ++pattern) {
    const KeyType type = kOneTypeOfEachWidth.at(pattern % 4);
    const Blob keys = make_keys(type, static_cast<Pattern>(pattern), 2 * length, random);
    expect_contract(ranking(type, keys, Ties::kAverage, 2));
    expect_contract(ranking(type, keys, Ties::kDense, 2));
    expect_contract(grouping(type, keys));
  }
}

TEST_P(Conformance, TheBestOfFewOrManyGroupsInALongRow) {
  Random random(23);
  const uint64_t length = is_reduced() ? 20'001 : 300'001;
  for (const uint64_t group_count : {uint64_t{1}, uint64_t{300}, length}) {
    for (const Pattern pattern : {Pattern::kRandomBits, Pattern::kRising, Pattern::kEdges}) {
      std::vector<uint32_t> groups(length);
      std::vector<std::string> names;
      for (uint32_t& group : groups) {
        group = static_cast<uint32_t>(random() % group_count);
        names.push_back(std::string(group % 12, 'x') + std::to_string(group));
      }
      Case given = best_of_groups(KeyType::kU32, to_blob(groups), KeyType::kF32,
                                  make_keys(KeyType::kF32, pattern, length, random), 3);
      given.shape.selection.start = random() % 2;
      if (GetParam().takes_text && pattern == Pattern::kRandomBits) given.set_text(0, names);
      expect_contract(given);
    }
  }
}

}  // namespace
}  // namespace sortwire::test
