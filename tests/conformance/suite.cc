#include "tests/conformance/suite.h"

#include <algorithm>

#include "kernels/cpu/parallel.h"
#include "tests/conformance/oracle.h"
#include "tests/support/settings.h"

namespace sortwire::test {
namespace {

void expect_same_bytes(const Blob& actual, const Blob& expected, const std::string& name) {
  ASSERT_EQ(actual.size(), expected.size()) << name;
  const auto difference = std::ranges::mismatch(actual, expected).in1;
  EXPECT_TRUE(difference == actual.end()) << name << " first differs at byte " << difference - actual.begin();
}

}  // namespace

void expect_same_answer(const Answer& actual, const Answer& expected) {
  EXPECT_EQ(actual.result_offsets, expected.result_offsets);
  EXPECT_TRUE(actual.group_offsets == expected.group_offsets);
  EXPECT_TRUE(actual.of_keys.text_offsets == expected.of_keys.text_offsets);
  EXPECT_TRUE(actual.of_keys.validity == expected.of_keys.validity);
  expect_same_bytes(actual.indices, expected.indices, "indices");
  ASSERT_EQ(actual.columns.size(), expected.columns.size());
  for (size_t i = 0; i < actual.columns.size(); ++i) {
    expect_same_bytes(actual.columns[i], expected.columns[i], concat("column ", i));
  }
}

void Conformance::SetUp() {
  if (GetParam().needs_gpu && !has_gpu()) skip_for_want_of_gpu();
}

bool Conformance::is_reduced() {
  return GetParam().effort == Effort::kReduced || is_set("SORTWIRE_TEST_REDUCED");
}

void Conformance::expect_contract(const Case& given) {
  if (HasFailure()) return;
  SCOPED_TRACE(given.describe());
  expect_same_answer(run(given), expected_answer(given));
}

TEST_P(Conformance, RandomSmallJobs) {
  for (uint64_t seed = 0; seed < (is_reduced() ? 150 : 1500); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    expect_contract(random_case(seed, 3000));
  }
}

TEST_P(Conformance, RandomLargeJobs) {
  for (uint64_t seed = 0; seed < (is_reduced() ? 40 : 200); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    expect_contract(random_case(seed, is_reduced() ? 60'000 : 400'000));
  }
}

TEST_P(Conformance, EdgeValuesOfEveryTypeInEveryOrder) {
  Random random(1);
  for (const KeyTraits& traits : kKeyTraits) {
    for (const Direction direction : {Direction::kAscending, Direction::kDescending}) {
      for (const NanOrder nans : {NanOrder::kLast, NanOrder::kGreatest}) {
        for (const uint64_t length : {50, is_reduced() ? 1100 : 25'000}) {
          Case given = Case::argsort({traits.type, direction, nans},
                                     make_keys(traits.type, Pattern::kEdges, length, random));
          given.shape.returns_keys = true;
          expect_contract(given);
          given.shape.index_type.reset();
          expect_contract(given);
        }
      }
    }
  }
}

TEST_P(Conformance, EmptyInputAndEmptyRows) {
  Case given = Case::argsort({KeyType::kF32}, {});
  given.shape.rows = RowShape::equal(0, 7);
  expect_contract(given);
  given.set_ragged_rows({0, 0, 0});
  expect_contract(given);
  given.shape.selection.k = 2;
  EXPECT_EQ(run(given).result_offsets, (std::vector<uint64_t>{0, 0, 0, 0}));
}

TEST_P(Conformance, RowLengthsAroundEachThreshold) {
  Random random(2);
  const uint64_t longest = is_reduced() ? 16384 : cpu::kParallelLength;
  std::vector<uint64_t> thresholds = {12, 20, 40, 320, 12'288, 24'576};
  for (uint64_t power = 2; power <= longest; power *= 2) thresholds.push_back(power);
  for (const KeyType type : kOneTypeOfEachWidth) {
    for (const uint64_t threshold : thresholds) {
      for (const uint64_t length : {threshold - 1, threshold, threshold + 1}) {
        // The size of a block also depends on whether the rows are enough to fill a device.
        const uint64_t rows = length <= 1025 ? (is_reduced() ? 9 : 600) : (is_reduced() ? 1 : 2);
        const Blob keys = make_keys(type, Pattern::kRandomBits, rows * length, random);
        expect_contract(Case::argsort({type}, keys, rows));
        expect_contract(Case::top_k(type, keys, rows, 3));
      }
    }
  }
}

TEST_P(Conformance, KAroundEachThreshold) {
  Random random(3);
  for (const uint64_t length : {40, 1000, 5000, 20'000}) {
    const Blob keys = make_keys(KeyType::kF32, Pattern::kRandomBits, 2 * length, random);
    for (const uint64_t threshold : {uint64_t{1}, uint64_t{2}, uint64_t{8}, uint64_t{64}, length / 32,
                                     length / 8, length / 3 - 2, length}) {
      for (const uint64_t k : {threshold - 1, threshold, threshold + 1}) {
        expect_contract(Case::top_k(KeyType::kF32, keys, 2, k));
      }
    }
  }
}

TEST_P(Conformance, LongRowsOfEveryPattern) {
  Random random(5);
  const uint64_t length = is_reduced() ? 25'001 : 150'001;
  for (const KeyType type : kOneTypeOfEachWidth) {
    for (int pattern = 0; pattern < kPatternCount; ++pattern) {
      SCOPED_TRACE(concat("pattern ", pattern));
      const Blob keys = make_keys(type, static_cast<Pattern>(pattern), 2 * length, random);
      expect_contract(Case::top_k(type, keys, 2, pattern % 2 == 0 ? 50 : 300));
      Case sort = Case::argsort({type}, keys, 2);
      sort.shape.returns_keys = true;
      if (!is_reduced() || pattern % 2 == 0) expect_contract(sort);
      sort.shape.index_type.reset();
      if (!is_reduced() || pattern % 2 == 1) expect_contract(sort);
    }
  }
}

TEST_P(Conformance, TopKFindsWinnersAtBothEndsOfVeryLongRows) {
  const uint64_t length = is_reduced() ? 140'003 : 4'500'003;
  std::vector<float> keys(2 * length);
  for (const uint64_t row : {uint64_t{0}, length}) {
    keys[row + length - 1] = 4;
    keys[row] = 3;
    keys[row + length - 700] = 2;
    keys[row + 700] = 1;
  }
  const auto last = static_cast<uint32_t>(length - 1);
  EXPECT_EQ(indices_of(Case::top_k(KeyType::kF32, to_blob(keys), 2, 6)),
            (std::vector<uint32_t>{last, 0, last - 699, 700, 1, 2, last, 0, last - 699, 700, 1, 2}));
}

TEST_P(Conformance, RaggedRowsOfEveryLengthClass) {
  Random random(6);
  std::vector<uint64_t> lengths;
  for (uint64_t length = 1; length <= 32'768; length *= 2)
    lengths.insert(lengths.end(), {length + 1, 0, length});
  std::ranges::shuffle(lengths, random);
  Case given = Case::argsort({KeyType::kF32}, {});
  given.set_ragged_rows(lengths);
  given.columns[0] = make_keys(KeyType::kF32, Pattern::kRandomBits, given.shape.rows.element_count, random);
  expect_contract(given);
  given.shape.selection.k = 10;
  expect_contract(given);
  given.shape.selection.k = 299;
  given.shape.selection.has_row_k = true;
  for (size_t i = 0; i < lengths.size(); ++i) given.row_k.push_back(random() % 300);
  expect_contract(given);
}

}  // namespace sortwire::test
