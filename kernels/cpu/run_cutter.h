// Finds where an exact rank falls in several sorted runs, without merging them: a quickselect whose partition
// step is a binary search in each run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/core/key_type.h"

namespace sortwire::cpu {

// The runs lie in the same arrays. Of equal keys, the one that lies first comes first.
class RunCutter {
 public:
  void add_column(KeyOrder order, const std::byte* keys);

  // Run i is [begins[i], ends[i]). Returns, for each, the end of its share of the first `count` keys of all.
  std::vector<uint64_t> cut(std::span<const uint64_t> begins, std::span<const uint64_t> ends,
                            uint64_t count) const;

 private:
  bool comes_before(uint64_t position, uint64_t other) const;

  // Each gives the code of one column's key at a position.
  std::vector<std::function<uint64_t(uint64_t)>> codes_;
};

}  // namespace sortwire::cpu
