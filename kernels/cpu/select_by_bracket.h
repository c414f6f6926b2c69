// Selects ranks anywhere in a row. Two entries are found that very probably lie on either side of them, and
// one read of the row keeps what is between the two, and counts what is before.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <utility>

#include "kernels/core/key_codec.h"
#include "kernels/cpu/entry.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/sort.h"

namespace sortwire::cpu {

inline constexpr uint64_t kShortestSampled = 1024;

constexpr bool bracket_pays(uint64_t length, uint64_t start, uint64_t k) {
  return (length < kShortestSampled ? start + k : k) <= length / 8;
}

constexpr uint64_t sample_size(uint64_t length) { return std::min<uint64_t>(length / 8, 1 << 16); }

// Takes one position from each of sample_size() equal stretches.
inline void for_each_sampled(uint64_t length, const auto& function) {
  std::minstd_rand random(length);
  const uint64_t size = sample_size(length);
  const uint64_t stretch = length / size;
  for (uint64_t i = 0; i < size; ++i) function(i * stretch + i * (length % size) / size + random() % stretch);
}

// Returns ranks in the sample that very probably lie before a row's rank `first`, and after its rank `last`.
// The margin is over three standard deviations.
inline std::pair<double, double> ranks_in_sample(uint64_t length, uint64_t first, uint64_t last) {
  const auto shifted = [&](uint64_t rank, double way) {
    const double share = static_cast<double>(rank) / static_cast<double>(length);
    const double expected = share * static_cast<double>(sample_size(length));
    return expected + way * (3 * std::sqrt(expected * (1 - share)) + 4);
  };
  return {shifted(first, -1), shifted(last, 1)};
}

// Brackets the first ranks of a short row. Of twice as many groups, `reach` have their least entry up to this
// bound.
template <typename Entry, typename EntryAt>
std::pair<Entry, Entry> bracket_by_groups(std::span<Entry> room, const EntryAt& entry_at, uint64_t reach) {
  const std::span<Entry> least = room.first(2 * reach);
  std::ranges::fill(least, kPastAll<Entry>);
  for (size_t first = 0; first + least.size() <= room.size(); first += least.size()) {
    for (size_t i = 0; i < least.size(); ++i) least[i] = std::min(least[i], entry_at(first + i));
  }
  vector_sort(least);
  return {pack<Entry>(0, 0), least[reach - 1]};
}

template <typename Entry, typename EntryAt>
std::pair<Entry, Entry> bracket_by_sample(std::span<Entry> room, const EntryAt& entry_at, uint64_t start,
                                          uint64_t k) {
  size_t size = 0;
  for_each_sampled(room.size(), [&](uint64_t i) { room[size++] = entry_at(i); });
  vector_sort(room.first(size));
  const auto [first, last] = ranks_in_sample(room.size(), start, start + k);
  return {first < 0 ? pack<Entry>(0, 0) : room[static_cast<size_t>(first)],
          last < static_cast<double>(size) ? room[static_cast<size_t>(last)] : kPastAll<Entry>};
}

// Returns how many of a stretch's codes are below `low`, if all the others are above `high`. It is
// vectorised.
template <uint64_t kLength, typename Bits>
std::optional<uint64_t> count_if_none_between(const Bits* keys, KeyCodec<Bits> codec, Bits low, Bits high) {
  Bits lower = 0;
  Bits higher = 0;
  for (uint64_t i = 0; i < kLength; ++i) {
    lower += codec.encode(keys[i]) < low ? 1 : 0;
    higher += codec.encode(keys[i]) > high ? 1 : 0;
  }
  return lower + higher == kLength ? std::optional<uint64_t>(lower) : std::nullopt;
}

// Returns the k entries from rank `start` on, in order, or none if a sample misled. `room` is as long as the
// row.
template <typename Entry, typename Bits>
std::span<Entry> select_by_bracket(std::span<Entry> room, const Bits* keys, KeyCodec<Bits> codec,
                                   uint64_t start, uint64_t k) {
  const auto entry_at = [=](uint64_t i) { return pack<Entry>(codec.encode(keys[i]), i); };
  const auto [low, high] = room.size() < kShortestSampled ? bracket_by_groups(room, entry_at, start + k)
                                                          : bracket_by_sample(room, entry_at, start, k);
  std::atomic<uint64_t> before = 0;
  std::atomic<uint64_t> kept = 0;
  const auto keep_between = [&, low = low, high = high, keys, codec, entry_at](uint64_t begin, uint64_t end) {
    constexpr uint64_t kStretch = 32;
    const auto low_code = static_cast<Bits>(code_of(low));
    const auto high_code = static_cast<Bits>(code_of(high));
    std::array<Entry, 1024> between;
    while (begin < end) {
      uint64_t below = 0;
      size_t count = 0;
      while (begin < end && count + kStretch <= between.size()) {
        // Most stretches of a long row have no key between the two.
        const auto lower = room.size() >= kParallelLength && begin + kStretch <= end
                               ? count_if_none_between<kStretch>(keys + begin, codec, low_code, high_code)
                               : std::nullopt;
        below += lower.value_or(0);
        const uint64_t stop = std::min(begin + kStretch, end);
        if (lower) begin = stop;
        // Arithmetic takes the place of branches, which would often be mispredicted.
        for (; begin < stop; ++begin) {
          const Entry entry = between[count] = entry_at(begin);
          below += uint64_t{entry < low};
          count += size_t{entry >= low} & size_t{entry <= high};
        }
      }
      before += below;
      std::copy_n(between.begin(), count, room.data() + kept.fetch_add(count));
    }
  };
  room.size() < kParallelLength ? keep_between(0, room.size())
                                : parallel_stretches(room.size(), kParallelLength, keep_between);
  if (before > start || before + kept < start + k) return {};
  vector_sort(room.first(kept));
  return room.subspan(start - before, k);
}

}  // namespace sortwire::cpu
