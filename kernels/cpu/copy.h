#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/core/sizes.h"
#include "kernels/cpu/parallel.h"

namespace sortwire::cpu {

// Calls function(width). A width that the compiler knows turns each copy of an element into one move.
void with_width(uint64_t width, const auto& function) {
  if (width == 4) return function(std::integral_constant<uint64_t, 4>());
  if (width == 8) return function(std::integral_constant<uint64_t, 8>());
  function(width);
}

// One core copies at a fraction of a GPU bus's speed, and slower still into pages that are new.
inline void parallel_copy(std::byte* target, const std::byte* source, uint64_t size) {
  if (size == 0) return;
  parallel_stretches(size, 512 * kKiB, [=](uint64_t begin, uint64_t end) {
    std::memcpy(target + begin, source + begin, end - begin);
  });
}

// Copies pieces in the same way, and lays them end to end.
inline void parallel_join(std::byte* target, std::span<const std::span<const std::byte>> pieces) {
  std::vector<uint64_t> starts = {0};
  for (const auto piece : pieces) starts.push_back(starts.back() + piece.size());
  parallel_stretches(starts.back(), 512 * kKiB, [&](uint64_t begin, uint64_t end) {
    for (size_t i = std::ranges::upper_bound(starts, begin) - starts.begin() - 1; begin < end; ++i) {
      const uint64_t size = std::min(end, starts[i + 1]) - begin;
      std::copy_n(pieces[i].data() + (begin - starts[i]), size, target + begin);
      begin += size;
    }
  });
}

// Brings new memory into being. Left to a copy, several threads would each clear the same huge page.
inline void parallel_touch(std::span<std::byte> memory) {
  constexpr uint64_t kPage = 4 * kKiB;
  constexpr uint64_t kHugePage = 2 * kMiB;
  parallel_stretches(divide_up(memory.size(), kHugePage), 1, [=](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin * kHugePage; i < std::min(end * kHugePage, memory.size()); i += kPage)
      memory[i] = {};
  });
}

}  // namespace sortwire::cpu
