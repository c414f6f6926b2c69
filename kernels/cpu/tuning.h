// Steers clear of what Highway's vector sort is slow at, which depends on its release and on the CPU.
#pragma once

#include <cstddef>

namespace sortwire::cpu {

// The width, 2, 4 or 8 bytes, at which it sorts numbers of `width` bytes soonest.
size_t fastest_width(size_t width);

// The most numbers that are sorted sooner without it.
size_t longest_scalar_sort();

}  // namespace sortwire::cpu
