#include "client/cli/table/column.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace sortwire::cli {

void ValueColumn::unify(bool needs_nan) {
  using Int128 = __int128;
  const auto has = [&](Form form) {
    return !forms.empty() && std::memchr(forms.data(), static_cast<int>(form), forms.size()) != nullptr;
  };
  const auto integer = [&](uint64_t row) {
    return forms[row] == Form::kSigned ? Int128{static_cast<int64_t>(bits[row])} : Int128{bits[row]};
  };
  if (!has(Form::kFloat) && !(needs_nan && has(Form::kMissing))) {
    if (!has(Form::kUnsigned)) return;
    type = KeyType::kU64;
    uint64_t row = 0;
    while (row < bits.size() && integer(row) >= 0) ++row;
    if (row == bits.size()) return;
  }
  type = KeyType::kF64;
  for (uint64_t row = 0; row < bits.size(); ++row) {
    if (is_missing(row)) bits[row] = std::bit_cast<uint64_t>(std::numeric_limits<double>::quiet_NaN());
    if (is_missing(row) || forms[row] == Form::kFloat) continue;
    const Int128 exact = integer(row);
    const auto nearest = static_cast<double>(exact);
    bits[row] = std::bit_cast<uint64_t>(nearest);
    if (exact == static_cast<Int128>(nearest)) continue;
    if (remainders.empty()) std::ranges::fill(remainders = Array<int32_t>(bits.size()), 0);
    remainders[row] = static_cast<int32_t>(exact - static_cast<Int128>(nearest));
  }
}

}  // namespace sortwire::cli
