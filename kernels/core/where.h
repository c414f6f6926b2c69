// The conditions that a key must meet to count. Kernels see them only as ranges of a column's own bits, so
// they need no arithmetic on its type.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/core/comparison.h"

namespace sortwire {

// It includes both of its ends.
struct BitRange {
  uint64_t low;
  uint64_t high;
};

// The ranges rise, and do not touch.
constexpr bool any_range_has(const BitRange* ranges, uint64_t count, uint64_t bits) {
  for (; count > 1; count -= count / 2) ranges += ranges[count / 2].low <= bits ? count / 2 : 0;
  return count == 1 && ranges->low <= bits && bits <= ranges->high;
}

struct Where {
  // All the conditions of a job may have this many.
  static constexpr uint64_t kMostConstants = uint64_t{1} << 18;

  struct Condition {
    // It counts among the key columns.
    uint64_t column;
    Comparison comparison;
    Constants constants;
  };

  // All the conditions on one column. A key meets them if it is not null, and a range has its bits.
  struct Test {
    size_t column;
    std::vector<BitRange> ranges;
    // For text, these are the constants in order. A key's bits are 2 i + 1 if it is text i, and 2 i if it
    // lies just before that one.
    std::vector<std::string> texts;
  };

  std::vector<Condition> conditions;
  std::vector<Test> tests = {};
  // No other values of the constants would give more ranges than this in all.
  uint64_t most_ranges = 0;
};

}  // namespace sortwire
