// Normally distributed floats, with something in each row that an estimate of their ranks gets wrong.
#pragma once

#include "tests/conformance/case.h"

namespace sortwire::test {

enum class Trap : uint8_t {
  kNone,
  kLumpThatFitsABlock,
  kZerosAndNans,
  kBulgeThatNoSampleSees,
  kLumpThatNoSampleSees,
  kRangeThatNoSampleSees,
  kTiesInRuns,
  kPairsOneStepApart,
  kClustersWithinClusters,
};
inline constexpr int kTrapCount = 9;

// For f32 and f64.
Blob trap_keys(KeyType type, Trap trap, uint64_t rows, uint64_t length);

}  // namespace sortwire::test
