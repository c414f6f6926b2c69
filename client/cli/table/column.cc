#include "client/cli/table/column.h"

#include <algorithm>
#include <cstring>

#include "client/cli/table/decimal.h"
#include "client/cli/table/stretches.h"

namespace sortwire::cli {
namespace {

// Prices and the like become whole numbers, which take fewer bits than their codes.
void scale_up_if_exact(Array<int64_t>& codes) {
  for (int places = 0; places <= 9; ++places) {
    if (find_first(codes.size(), [&](uint64_t row) { return !scale_up(codes[row], places); }) < codes.size())
      continue;
    return for_each_row(codes.size(),
                        [&](uint64_t row) { codes[row] = scale_up(codes[row], places).value_or(0); });
  }
}

// The 17 digits of a float fit in one integer, unless the exponents are far apart. Returns whether they did.
bool join_if_exact(Array<int64_t>& codes, const Array<int32_t>& remainders) {
  int64_t least = INT64_MAX;
  int64_t most = 0;
  int32_t unit = 100'000'000;
  for (uint64_t row = 0; row < codes.size(); ++row) {
    if (codes[row] != 0) least = std::min(least, std::abs(codes[row]));
    most = std::max(most, std::abs(codes[row]));
    while (remainders[row] % unit != 0) unit /= 10;
  }
  const int64_t room = 1'000'000'000 / unit;
  if (most - least + 2 > INT64_MAX / room) return false;
  for_each_row(codes.size(), [&](uint64_t row) {
    const int64_t nearest_zero = codes[row] > 0 ? least - 1 : codes[row] < 0 ? 1 - least : 0;
    codes[row] = (codes[row] - nearest_zero) * room + remainders[row] / unit;
  });
  return true;
}

}  // namespace

bool ValueColumn::has(Form form) const {
  return !forms.empty() && std::memchr(forms.data(), static_cast<int>(form), forms.size()) != nullptr;
}

void ValueColumn::unify(ColumnType type) {
  const bool has_decimals = has(Form::kDecimal) || has(Form::kLongDecimal);
  if (has_decimals && has(Form::kInteger)) {
    for_each_row(bits.size(), [&](uint64_t row) {
      if (forms[row] == Form::kInteger) set(row, decimal_of(bits[row]));
    });
  }
  if ((type == ColumnType::kNumber && !has_decimals) ||
      std::ranges::all_of(remainders, [](int32_t remainder) { return remainder == 0; }))
    remainders = {};
  if (!has_decimals) return;
  if (remainders.empty()) return scale_up_if_exact(bits);
  if (join_if_exact(bits, remainders)) remainders = {};
}

}  // namespace sortwire::cli
