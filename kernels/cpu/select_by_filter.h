// Top-k by a threshold filter. Keys that beat the k-th best so far are collected, and when enough have come
// the best k are kept and the threshold tightens. Most stretches of keys have none, which one vectorised test
// shows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "kernels/core/key_codec.h"
#include "kernels/cpu/entry.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/sort.h"

namespace sortwire::cpu {

// It must keep all the keys before `start` too, so a page far into a long row is found sooner by a bracket.
constexpr bool filter_pays(uint64_t length, uint64_t start, uint64_t k) {
  return length >= 128 && start + k <= length / 32 && (length < kParallelLength || start <= length / 1024);
}

template <typename Entry>
void keep_best(std::vector<Entry>& entries, uint64_t k) {
  if (entries.size() < k) return;
  std::ranges::nth_element(entries, entries.begin() + static_cast<ptrdiff_t>(k - 1));
  entries.resize(k);
}

// Leaves in `best` the first k entries among keys[begin, end), in any order.
template <typename Entry, typename Bits>
void filter_best(const Bits* keys, KeyCodec<Bits> codec, uint64_t begin, uint64_t end, uint64_t k,
                 std::vector<Entry>& best) {
  constexpr uint64_t kStretch = 32;
  best.clear();
  uint64_t i = begin;
  for (; i < std::min(end, begin + k); ++i) best.push_back(pack<Entry>(codec.encode(keys[i]), i));
  auto threshold = static_cast<Bits>(code_of(std::ranges::max(best)));
  // A later key that equals the threshold loses the tie.
  const auto collect = [&](uint64_t count) {
    for (uint64_t j = i; j < i + count; ++j) {
      if (const Bits code = codec.encode(keys[j]); code < threshold) best.push_back(pack<Entry>(code, j));
    }
  };
  for (; i + kStretch <= end; i += kStretch) {
    Bits hits = 0;
    for (uint64_t j = 0; j < kStretch; ++j) hits += codec.encode(keys[i + j]) < threshold ? 1 : 0;
    if (hits == 0) continue;
    collect(kStretch);
    if (best.size() < 2 * k) continue;
    keep_best(best, k);
    threshold = static_cast<Bits>(code_of(best.back()));
  }
  collect(end - i);
  keep_best(best, k);
}

// Leaves in `best` the row's first k entries, in order. k is at least 1.
template <typename Entry, typename Bits>
void select_best(std::span<const Bits> keys, KeyCodec<Bits> codec, uint64_t k, uint64_t threads,
                 std::vector<Entry>& best) {
  const uint64_t grain = std::max({kParallelLength, 64 * k, keys.size() / threads});
  if (keys.size() <= grain) {
    filter_best(keys.data(), codec, 0, keys.size(), k, best);
  } else {
    best.clear();
    std::mutex mutex;
    parallel_stretches(keys.size(), grain, [&](uint64_t begin, uint64_t end) {
      std::vector<Entry> part;
      filter_best(keys.data(), codec, begin, end, k, part);
      const std::lock_guard lock(mutex);
      best.insert(best.end(), part.begin(), part.end());
    });
    keep_best(best, k);
  }
  vector_sort(std::span(best));
}

}  // namespace sortwire::cpu
