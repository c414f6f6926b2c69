// What a job makes of the keys that tie once they are sorted: groups, or ranks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace sortwire {

// Keys that tie in a job's first `columns` key columns are a group. A top-k then selects from each group, and
// a full sort returns each group's keys once.
struct Grouping {
  size_t columns = 0;
  // With it, the groups are the integers below it. All other keys follow them, in the order of the input.
  std::optional<uint64_t> count = {};

  // The width of the narrowest integer that holds the count.
  size_t code_width() const {
    return count <= UINT8_MAX ? 1 : count <= UINT16_MAX ? 2 : count <= UINT32_MAX ? 4 : 8;
  }
};

// A job whose result has a size that depends on the keys reports it in an array of these two.
struct ResultSizes {
  uint64_t groups;
  uint64_t entries;
};

// How keys that tie are ranked. They are numbered as in the C API, and all but the last as in the protocol.
enum class Ties : uint8_t { kAverage = 1, kMin, kMax, kDense, kOrdinal, kGroupNumber };

// A key's place in its sorted row, and the places of its group. All count from 0.
struct Standing {
  uint64_t place;
  uint64_t group;
  uint64_t group_begin;
  uint64_t group_end;

  // An average comes doubled, which makes it whole.
  constexpr uint64_t rank(Ties ties) const {
    switch (ties) {
      case Ties::kAverage: return group_begin + 1 + group_end;
      case Ties::kMin: return group_begin + 1;
      case Ties::kMax: return group_end;
      case Ties::kDense: return group + 1;
      case Ties::kOrdinal: return place + 1;
      default: return group;
    }
  }

  constexpr void store(Ties ties, std::byte* ranks, size_t width, uint64_t i) const {
    const auto put = [&]<typename Rank>(Rank value) { reinterpret_cast<Rank*>(ranks)[i] = value; };
    const uint64_t whole = rank(ties);
    if (ties != Ties::kAverage) return width == 4 ? put(static_cast<uint32_t>(whole)) : put(whole);
    width == 4 ? put(static_cast<float>(whole) / 2) : put(static_cast<double>(whole) / 2);
  }
};

}  // namespace sortwire
