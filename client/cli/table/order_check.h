// Finds out whether two readings of a column put it in one order, without keeping its cells. Values that the
// second reading moves by the same amount stay in order, so only the ends of each such stretch are kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "client/cli/table/value.h"

namespace sortwire::cli {

class OrderCheck {
 public:
  // A stretch lies within one band of this width, such as a day.
  explicit OrderCheck(int64_t band) : band_(band) {}

  void add(Point first, Point second) {
    add({first.bits / band_, static_cast<uint64_t>(second.bits) - first.bits}, {first.bits, first.bits});
  }
  void add(const OrderCheck& other) {
    for (const auto& [stretch, ends] : other.ends_) add(stretch, ends);
  }

  bool finds_one_order() const {
    std::multimap<Ends, uint64_t> rising;
    for (const auto& [stretch, ends] : ends_) rising.emplace(ends, stretch.second);
    return std::ranges::adjacent_find(rising, [](const auto& low, const auto& high) {
             return low.first.second >= high.first.first ||
                    static_cast<int64_t>(low.first.second + low.second) >=
                        static_cast<int64_t>(high.first.first + high.second);
           }) == rising.end();
  }

 private:
  // A band, and a move.
  using Stretch = std::pair<int64_t, uint64_t>;
  using Ends = std::pair<int64_t, int64_t>;

  void add(Stretch stretch, Ends ends) {
    Ends& known = ends_.try_emplace(stretch, ends).first->second;
    known = {std::min(known.first, ends.first), std::max(known.second, ends.second)};
  }

  int64_t band_;
  std::map<Stretch, Ends> ends_;
};

}  // namespace sortwire::cli
