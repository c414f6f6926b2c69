// Top-k with a start, unsorted or with lengths, and on keys made to defeat the bounds that selection relies
// on.

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/cpu/select_by_bracket.h"
#include "kernels/cuda/routing.h"
#include "tests/conformance/suite.h"

namespace sortwire::test {
namespace {

using Indices = std::vector<uint32_t>;
constexpr uint32_t kUnused = UINT32_MAX;

Case small_top_k(uint64_t k) {
  return Case::top_k(KeyType::kF32, to_blob(std::vector<float>{3, 9, 3, 7, 1, /**/ 5, 4, 8, 6, 8}), 2, k);
}

template <typename T>
Blob keys_from(uint64_t count, const auto& key_at) {
  std::vector<T> keys(count);
  for (uint64_t i = 0; i < count; ++i) keys[i] = static_cast<T>(key_at(i));
  return to_blob(keys);
}

struct Shape {
  uint64_t length;
  uint64_t k;
};

// For a warp, for a block that compares and one that places, for a tournament, and for the whole device, with
// and without a tournament.
constexpr std::array<Shape, 6> kShapes = {
    {{100, 7}, {1500, 10}, {3001, 700}, {40'003, 300}, {40'003, 5000}, {140'001, 4200}}};

std::vector<Blob> hostile_keys(uint64_t length) {
  std::vector<bool> is_sampled(length);
  if (length >= cpu::kShortestSampled)
    cpu::for_each_sampled(length, [&](uint64_t i) { is_sampled[i] = true; });
  return {
      // Every thread's best key is the same, and far from the k-th.
      keys_from<float>(
          length,
          [](uint64_t i) { return i % 256 < 32 && i < 1024 ? 1e30 : 1.0 / static_cast<double>(i + 1); }),
      // Each bin of each round holds nearly all the keys.
      keys_from<float>(length,
                       [](uint64_t i) {
                         return i < 4 ? 1 + std::exp2(40 - 14.0 * static_cast<double>(i))
                                      : 1 + static_cast<double>(i % 3) * 0x1p-23;
                       }),
      // The best groups all tie, and have the only keys that do not.
      keys_from<float>(length, [](uint64_t i) { return i % 4 == 3 ? 1e9 : static_cast<double>(i); }),
      // Only padding could come later.
      keys_from<float>(length, [=](uint64_t i) { return i + 2 < length ? NAN : -INFINITY; }),
      // The CPU's sample sees only the best keys.
      keys_from<float>(length, [&](uint64_t i) { return static_cast<double>(i) * (is_sampled[i] ? 1 : -1); }),
  };
}

}  // namespace

TEST_P(Conformance, AnUnsortedTopKKeepsTheOrderOfTheRow) {
  Case given = small_top_k(3);
  given.shape.selection.is_unsorted = true;
  EXPECT_EQ(indices_of(given), (Indices{0, 1, 3, 2, 3, 4}));
}

TEST_P(Conformance, AStartSkipsRanksAndTheRowsEndCutsTheResultShort) {
  Case given = small_top_k(2);
  given.shape.selection.start = 1;
  EXPECT_EQ(indices_of(given), (Indices{3, 0, 4, 3}));
  given.shape.selection.start = 4;
  EXPECT_EQ(indices_of(given), (Indices{4, 1}));
  given.shape.selection.start = UINT64_MAX;
  EXPECT_EQ(indices_of(given), Indices{});
}

TEST_P(Conformance, LengthsAreClampedAndUnusedSlotsAreMarked) {
  Case given = small_top_k(3);
  given.set_lengths({2, INT64_MAX});
  const Answer answer = run(given);
  EXPECT_EQ(from_blob<uint32_t>(answer.indices), (Indices{1, 0, kUnused, 2, 4, 3}));
  EXPECT_EQ(from_blob<float>(answer.columns.at(0)), (std::vector<float>{9, 3, 0, 8, 8, 6}));
  given.set_lengths({-1, 3});
  given.shape.selection.k.reset();
  EXPECT_EQ(indices_of(given),
            (Indices{kUnused, kUnused, kUnused, kUnused, kUnused, 2, 0, 1, kUnused, kUnused}));
}

TEST_P(Conformance, EveryWayOfSelectingTakesEveryOption) {
  Random random(7);
  for (int turn = 0; const auto& [length, k] : kShapes) {
    for (const KeyType type : kOneTypeOfEachWidth) {
      if (is_reduced() && length > 10'000 && type != KeyType::kF32) continue;
      const auto pattern = static_cast<Pattern>(turn++ % kPatternCount);
      Case given = Case::top_k(type, make_keys(type, pattern, 2 * length, random), 2, k);
      given.shape.selection.start = k / 30;
      expect_contract(given);
      given.shape.selection.is_unsorted = true;
      given.set_lengths({static_cast<int64_t>(k / 2), static_cast<int64_t>(length - 33)});
      expect_contract(given);
    }
  }
}

// Rows of an odd length start at every offset within a 16-byte load. The winners lie where warps' keys meet.
TEST_P(Conformance, LoneWinnersAreFoundHoweverARowIsAligned) {
  constexpr uint64_t kRows = 16;
  constexpr uint64_t kWinners = 16;
  constexpr uint64_t kLength = 2048 * kWinners + 2049;
  Random random(12);
  for (const KeyType type : kOneTypeOfEachWidth) {
    Blob keys(kRows * kLength * width_of(type));
    const uint64_t near = 16 / width_of(type);
    for (uint64_t i = 0; i < kRows * kWinners; ++i) {
      const uint64_t position = 2048 * (i % kWinners + 1) - near + random() % (2 * near);
      keys[(i / kWinners * kLength + position) * width_of(type)] = std::byte{1};
    }
    expect_contract(Case::top_k(type, keys, kRows, kWinners));
  }
}

TEST_P(Conformance, LongRaggedRowsTakeEveryOption) {
  Random random(8);
  Case given = Case::top_k(KeyType::kF64, {}, 1, 0);
  given.set_ragged_rows({3, 70'001, 0, 2100, 16'385, 600});
  given.columns[0] = make_keys(KeyType::kF64, Pattern::kClustered, given.shape.rows.element_count, random);
  given.shape.selection.start = 5;
  for (const uint64_t k : {40, 2100}) {
    given.shape.selection.k = k;
    given.shape.selection.is_unsorted = k == 40;
    expect_contract(given);
  }
}

// With little shared memory, the shorter row is too much for one block, and the longer one is not.
TEST_P(Conformance, RaggedRowsThatGoToDifferentKernelsAllComeBackSorted) {
  Random random(10);
  Case given =
      Case::top_k(KeyType::kF64, make_keys(KeyType::kF64, Pattern::kRandomBits, 36'000, random), 1, 1800);
  given.set_ragged_rows({20'000, 16'000});
  expect_contract(given);
}

TEST_P(Conformance, TheMedianAndTheLastKeyOfEveryPattern) {
  Random random(9);
  for (int pattern = 0; pattern < kPatternCount; ++pattern) {
    for (const uint64_t length : {31, 700, is_reduced() ? 17'001 : 150'001}) {
      const KeyType type = pattern % 2 == 0 ? KeyType::kF64 : KeyType::kF32;
      Case given = Case::top_k(type, make_keys(type, static_cast<Pattern>(pattern), length, random), 1, 1);
      for (const uint64_t start : {length / 2, length - 1}) {
        given.shape.selection.start = start;
        expect_contract(given);
      }
    }
  }
}

// Each column ties across both ends of the result, and has the least and the greatest code among its ties.
TEST_P(Conformance, ATopKBySeveralColumnsCutsThroughTheirTies) {
  Random random(11);
  for (const auto& [length, k] : {Shape{100, 7}, Shape{3001, 200}, Shape{20'003, 300}}) {
    Case given = Case::top_k(
        KeyType::kU8, keys_from<uint8_t>(2 * length, [&](uint64_t) { return random() % 2 * 255; }), 2, k);
    for (const KeyType type : {KeyType::kI64, KeyType::kF32}) {
      given.shape.keys.push_back({type});
      given.columns.push_back(make_keys(type, Pattern::kEdges, 2 * length, random));
    }
    for (const uint64_t start : {uint64_t{0}, uint64_t{1}, length / 2 - k / 2, length - 2}) {
      given.shape.selection.start = start;
      given.shape.selection.is_unsorted = start == 1;
      expect_contract(given);
    }
  }
}

TEST_P(Conformance, KeysMadeToDefeatEachBound) {
  for (const auto& [length, k] : kShapes) {
    if (is_reduced() && length > 100'000) continue;
    for (const Blob& keys : hostile_keys(length)) {
      Case given = Case::top_k(KeyType::kF32, keys, 1, k);
      expect_contract(given);
      if (is_reduced() && length > 10'000) continue;
      given.shape.selection.is_unsorted = true;
      given.shape.selection.start = k / 2;
      given.shape.keys[0].nans = NanOrder::kGreatest;
      expect_contract(given);
    }
  }
}

TEST_P(Conformance, KAroundEachChangeOfKernel) {
  if (is_reduced()) GTEST_SKIP() << "reduced run";
  Random random(4);
  for (const KeyType type : {KeyType::kI8, KeyType::kF32, KeyType::kF64}) {
    for (const uint64_t length : {256, 16'384, 50'000}) {
      Case given = Case::top_k(type, make_keys(type, Pattern::kRandomBits, length, random), 1, 0);
      for (const bool is_unsorted : {false, true}) {
        const auto kernels_for = [&](uint64_t k) {
          const cuda::Workload work{1, length, k, width_of(type), 0, is_unsorted};
          return std::pair(choose_kernel(work, {1, 64 * kKiB}), choose_kernel(work, {132, 227 * kKiB}));
        };
        given.shape.selection.is_unsorted = is_unsorted;
        for (uint64_t k = 1; k < length; ++k) {
          if (kernels_for(k) == kernels_for(k + 1)) continue;
          for (const uint64_t kept : {k, k + 1}) {
            given.shape.selection.k = kept;
            expect_contract(given);
          }
        }
      }
    }
  }
}

}  // namespace sortwire::test
