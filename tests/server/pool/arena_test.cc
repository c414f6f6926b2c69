#include "server/pool/arena.h"

#include <gtest/gtest.h>

#include <deque>
#include <future>
#include <random>

namespace sortwire::test {
namespace {

using server::Arena;
using server::CacheableInput;

// Sizes here are in units of the alignment.
constexpr uint64_t kUnit = Arena::kAlignment;

class ArenaTest : public testing::Test {
 protected:
  CacheableInput column(uint64_t size) {
    const auto original = originals_.emplace_back(std::make_shared<server::Original>());
    original->bytes = hosts_.emplace_back(size * kUnit, static_cast<std::byte>(originals_.size()));
    return {{ArrayKind::kKeys, static_cast<uint32_t>(originals_.size())}, original->bytes, 4, original};
  }

  // Does as a worker would, and returns the size of the hits. It spoils all the memory that is its own.
  uint64_t run(const std::vector<CacheableInput>& inputs, uint64_t scratch) {
    uint64_t bytes = scratch * kUnit;
    for (const CacheableInput& input : inputs) bytes += round_up(input.bytes.size(), kUnit);
    Arena::Lease lease(arena_, bytes, inputs);
    std::fill_n(lease.memory().data, lease.memory().size, std::byte{0xff});
    for (const CacheableInput& input : inputs) {
      const std::optional<Arena::Place> place = lease.place_of(input.id);
      if (place && !place->is_hit) std::ranges::copy(input.bytes, place->data);
      EXPECT_TRUE(!place || std::equal(input.bytes.begin(), input.bytes.end(), place->data));
    }
    return lease.keep_inputs().cache_hit_bytes / kUnit;
  }

  server::DeviceStatus status() const {
    server::DeviceStatus status;
    arena_.describe(status);
    return status;
  }

  alignas(kUnit) std::array<std::byte, 100 * kUnit> memory_{};
  Arena arena_{{memory_.data(), memory_.size()}};
  std::deque<std::vector<std::byte>> hosts_;
  std::vector<std::shared_ptr<server::Original>> originals_;
};

TEST_F(ArenaTest, ALeaseWaitsForRoomAndTakesTheGap) {
  std::optional<Arena::Lease> first(std::in_place, arena_, 50 * kUnit);
  const Arena::Lease second(arena_, 30 * kUnit);
  EXPECT_EQ(status().memory_in_use_bytes, 80 * kUnit);
  auto third = std::async(std::launch::async, [&] { return Arena::Lease(arena_, 40 * kUnit).memory().data; });
  EXPECT_EQ(third.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  first.reset();
  EXPECT_EQ(third.get(), memory_.data());
  EXPECT_THROW(Arena::Lease(arena_, 101 * kUnit), TooLarge);
}

TEST_F(ArenaTest, ACopyServesItsAlignedPartsUntilTheOriginalChanges) {
  const CacheableInput whole = column(10);
  EXPECT_EQ(run({whole}, 5), 0);
  EXPECT_EQ(status().cache_bytes, 10 * kUnit);
  EXPECT_EQ(status().memory_in_use_bytes, 0);
  CacheableInput part = whole;
  part.bytes = whole.bytes.subspan(4, 3 * kUnit);
  EXPECT_EQ(run({part}, 5), 3);
  part.bytes = whole.bytes.subspan(1, 3 * kUnit);
  EXPECT_EQ(run({part}, 5), 0);
  originals_[0]->has_changed = true;
  EXPECT_EQ(status().cache_bytes, 0);
  EXPECT_FALSE(arena_.has(whole));
}

TEST_F(ArenaTest, TheLeastRecentlyUsedCopyMakesRoom) {
  const std::vector columns = {column(30), column(30), column(30), column(30)};
  for (const int i : {0, 1, 2, 0, 3}) run({columns[i]}, 5);
  EXPECT_FALSE(arena_.has(columns[1]));
  EXPECT_EQ(run({columns[0], columns[2], columns[3]}, 5), 90);
}

TEST_F(ArenaTest, ACopyThatWasNeverFilledIsNotKept) {
  const std::vector inputs = {column(10)};
  {
    const Arena::Lease failed(arena_, 20 * kUnit, inputs);
    EXPECT_FALSE(Arena::Lease(arena_, 20 * kUnit, inputs).place_of(inputs[0].id));
  }
  EXPECT_EQ(run(inputs, 1), 0);
}

TEST_F(ArenaTest, AnyJobThatFitsRunsWhateverTheCacheHolds) {
  std::mt19937 random(1);
  std::vector<CacheableInput> columns(12);
  for (CacheableInput& each : columns) each = column(1 + random() % 30);
  uint64_t hits = 0;
  for (int turn = 0; turn < 3000; ++turn) {
    std::ranges::shuffle(columns, random);
    const std::vector inputs(columns.begin(), columns.begin() + static_cast<int>(random() % 4));
    uint64_t room = 100;
    for (const CacheableInput& input : inputs) room -= input.bytes.size() / kUnit;
    hits += run(inputs, turn % 5 == 0 ? room : random() % (room / 4 + 1));
  }
  EXPECT_GT(hits, 0);
}

}  // namespace
}  // namespace sortwire::test
