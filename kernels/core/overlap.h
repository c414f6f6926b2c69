#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/error.h"

namespace sortwire {

// Slabs are written while others are still being read, so a job cannot sort in place.
class OverlapCheck {
 public:
  void add(std::span<const std::byte> bytes, std::string name, bool is_destination) {
    const auto begin = reinterpret_cast<uintptr_t>(bytes.data());
    if (!bytes.empty()) extents_.push_back({begin, begin + bytes.size(), std::move(name), is_destination});
  }

  // Throws if a destination overlaps anything else.
  void run() {
    std::ranges::sort(extents_, {}, &Extent::begin);
    // These two reach furthest so far.
    const Extent none;
    const Extent* any = &none;
    const Extent* destination = &none;
    for (const Extent& extent : extents_) {
      if (const Extent* rival = extent.is_destination ? any : destination; extent.begin < rival->end)
        throw InvalidArgument(extent.name, " overlaps ", rival->name, "; give each result memory of its own");
      if (extent.end > any->end) any = &extent;
      if (extent.is_destination) destination = &extent;
    }
  }

 private:
  struct Extent {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    std::string name = {};
    bool is_destination = false;
  };

  std::vector<Extent> extents_;
};

}  // namespace sortwire
