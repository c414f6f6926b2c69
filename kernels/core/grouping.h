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
template <typename Count = uint64_t>
struct Standing {
  Count place;
  Count group;
  Count group_begin;
  Count group_end;

  // An average comes doubled, which makes it whole.
  constexpr Count rank(Ties ties) const {
    if (ties == Ties::kAverage) return group_begin + 1 + group_end;
    if (ties == Ties::kMax) return group_end;
    if (ties == Ties::kGroupNumber) return group;
    return 1 + (ties == Ties::kMin ? group_begin : ties == Ties::kDense ? group : place);
  }
};

// Takes a Standing's rank.
template <typename Count>
constexpr void store_rank(Ties ties, Count rank, std::byte* ranks, size_t width, uint64_t i) {
  const auto put = [&]<typename Rank>(Rank value) { reinterpret_cast<Rank*>(ranks)[i] = value; };
  if (ties != Ties::kAverage) return width == 4 ? put(static_cast<uint32_t>(rank)) : put(uint64_t{rank});
  width == 4 ? put(static_cast<float>(rank) / 2) : put(static_cast<double>(rank) / 2);
}

}  // namespace sortwire
