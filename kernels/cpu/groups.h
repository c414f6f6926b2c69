// Stretches of an order, and a way to go through them all on several threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/cpu/parallel.h"

namespace sortwire::cpu {

// Keys of one row that have tied so far.
struct Group {
  uint64_t begin;
  uint64_t end;
  uint64_t row;
  // How many bytes of the text column at hand they are known to share.
  uint64_t depth = 0;
};

struct Piece {
  size_t group;
  uint64_t begin;
  uint64_t end;
};

// Calls function(for_each_piece) on each thread's share of some groups' members, given rising offsets to the
// groups.
template <typename Function>
void divide_among_threads(const std::vector<uint64_t>& offsets, const Function& function) {
  parallel_stretches(offsets.back(), kParallelLength / 4, [&](uint64_t begin, uint64_t end) {
    function([&](const auto& visit) {
      for (size_t i = std::ranges::upper_bound(offsets, begin) - offsets.begin() - 1; offsets[i] < end; ++i)
        visit(Piece{i, std::max(begin, offsets[i]) - offsets[i], std::min(end, offsets[i + 1]) - offsets[i]});
    });
  });
}

template <typename Visit>
void for_each_piece(const std::vector<uint64_t>& offsets, const Visit& visit) {
  divide_among_threads(offsets, [&](const auto& for_each_own) { for_each_own(visit); });
}

// Where each would start if they lay end to end, and where the last would end.
inline std::vector<uint64_t> offsets_of(const std::vector<Group>& groups, const auto& size_of) {
  std::vector<uint64_t> offsets(groups.size() + 1);
  for (size_t i = 0; i < groups.size(); ++i) offsets[i + 1] = offsets[i] + size_of(groups[i]);
  return offsets;
}

}  // namespace sortwire::cpu
