#pragma once

#include <cstddef>

namespace sortwire::cpu {

// The bytes in a lane, 2, 4 or 8, in which this CPU's vector sort is quickest for numbers of `width` bytes.
size_t lane_width(size_t width);

}  // namespace sortwire::cpu
