#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/core/sizes.h"
#include "kernels/cpu/parallel.h"

namespace sortwire::cpu {

// One core copies at a fraction of a GPU bus's speed, and slower still into pages that are new.
inline void parallel_copy(std::byte* target, const std::byte* source, uint64_t size) {
  if (size == 0) return;
  parallel_stretches(size, 512 * kKiB, [=](uint64_t begin, uint64_t end) {
    std::memcpy(target + begin, source + begin, end - begin);
  });
}

}  // namespace sortwire::cpu
