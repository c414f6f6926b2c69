// Sorts of keys made to defeat the estimates that the GPU's kernels rely on.

#include <utility>

#include "tests/conformance/suite.h"
#include "tests/conformance/traps.h"

namespace sortwire::test {

// Within a warp, whose entries hold only the first bits of a code, and within a block.
TEST_P(Conformance, ShortRowsOfKeysThatDefeatAnEstimate) {
  for (const uint64_t length : {17, 33, 257, 500, 3001}) {
    const uint64_t rows = length > 512 ? 1 : is_reduced() ? 9 : 600;
    for (const KeyType type : {KeyType::kF32, KeyType::kF64}) {
      for (int trap = 0; trap < kTrapCount; ++trap) {
        SCOPED_TRACE(concat("trap ", trap));
        Case given = Case::argsort({type}, trap_keys(type, static_cast<Trap>(trap), rows, length), rows);
        given.shape.returns_keys = trap % 2 == 0;
        expect_contract(given);
      }
    }
  }
}

// On a GPU with much shared memory, these fit a block only if its bins are few.
TEST_P(Conformance, CrammedRowsOfKeysThatDefeatAnEstimate) {
  for (const auto& [type, length] : {std::pair(KeyType::kF32, 24'001), std::pair(KeyType::kF64, 12'001)}) {
    for (int trap = 0; trap < kTrapCount; ++trap) {
      SCOPED_TRACE(concat("trap ", trap));
      Case given = Case::argsort({type}, trap_keys(type, static_cast<Trap>(trap), 1, length));
      given.shape.returns_keys = trap % 2 == 0;
      expect_contract(given);
    }
  }
}

TEST_P(Conformance, ManyCrammedRowsOfNarrowKeys) {
  Random random(1);
  const uint64_t rows = is_reduced() ? 2 : 40;
  for (const KeyType type : {KeyType::kI8, KeyType::kBF16})
    expect_contract(
        Case::argsort({type}, make_keys(type, Pattern::kRandomBits, rows * 24'001, random), rows));
}

// With low limits, the first shape is distributed once and the second twice.
TEST_P(Conformance, LongRowsOfKeysThatDefeatAnEstimate) {
  for (const auto& [rows, length] : {std::pair(6, 11'003), std::pair(1, 70'001)}) {
    for (int trap = 0; trap < kTrapCount; ++trap) {
      SCOPED_TRACE(concat("trap ", trap));
      const KeyType type = (trap + rows / 2) % 2 == 0 ? KeyType::kF64 : KeyType::kF32;
      Case given = Case::argsort({type}, trap_keys(type, static_cast<Trap>(trap), rows, length), rows);
      given.shape.returns_keys = true;
      if (trap % 3 == 1) given.shape.index_type.reset();
      expect_contract(given);
    }
  }
}

// Values travel with their keys in a block, through both kinds of distribution, and in the radix sort.
TEST_P(Conformance, ValuesOfKeysThatDefeatAnEstimate) {
  Random random(1);
  for (const auto& [rows, length] : {std::pair(3, 1501), std::pair(6, 11'003), std::pair(1, 70'001)}) {
    for (int trap = 0; trap < kTrapCount; ++trap) {
      SCOPED_TRACE(concat("trap ", trap));
      const KeyType type = (trap + rows / 2) % 2 == 0 ? KeyType::kF32 : KeyType::kF64;
      Case given = Case::argsort({type}, trap_keys(type, static_cast<Trap>(trap), rows, length), rows);
      given.shape.returns_keys = trap != 0;
      given.shape.index_type.reset();
      given.add_values(trap % 4 < 2 ? 4 : 8, random);
      if (trap % 3 == 1) given.shape.selection.k = length / 2;
      expect_contract(given);
    }
  }
}

TEST_P(Conformance, LongRowsThatArePaddedRaggedOrCutShort) {
  constexpr uint64_t kLength = 30'000;
  Case given = Case::argsort({KeyType::kF64, Direction::kDescending},
                             trap_keys(KeyType::kF64, Trap::kNone, 4, kLength), 4);
  given.shape.selection.k = kLength / 2;
  given.set_lengths({kLength, 0, 3, 20'001});
  expect_contract(given);
  given.shape.selection.has_lengths = false;
  given.lengths.clear();
  given.set_ragged_rows({16'385, 2, 70'000, 0, 33'613});
  expect_contract(given);
}

}  // namespace sortwire::test
