// Loops over rows, on all cores.
#pragma once

#include <tbb/parallel_for.h>

#include <atomic>
#include <cstdint>

namespace sortwire::cli {

inline constexpr uint64_t kStretchRows = uint64_t{1} << 16;

// Calls function(begin, end) on stretches that cover [0, count). They depend on the count alone.
template <typename Function>
void in_stretches(uint64_t count, const Function& function) {
  if (count <= kStretchRows) return function(0, count);
  tbb::parallel_for(
      tbb::blocked_range<uint64_t>(0, count, kStretchRows),
      [&](const auto& range) { function(range.begin(), range.end()); }, tbb::simple_partitioner());
}

template <typename Function>
void for_each_row(uint64_t count, const Function& function) {
  in_stretches(count, [&](uint64_t begin, uint64_t end) {
    for (uint64_t row = begin; row < end; ++row) function(row);
  });
}

// The first i for which predicate(i) is true, or else `count`. It is called for each earlier i, and for some
// later.
template <typename Predicate>
uint64_t find_first(uint64_t count, const Predicate& predicate) {
  std::atomic<uint64_t> first = count;
  in_stretches(count, [&](uint64_t begin, uint64_t end) {
    if (begin > first) return;
    while (begin < end && !predicate(begin)) ++begin;
    for (uint64_t known = first;
         begin < end && begin < known && !first.compare_exchange_weak(known, begin);) {
    }
  });
  return first;
}

}  // namespace sortwire::cli
