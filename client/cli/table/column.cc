#include "client/cli/table/column.h"

#include <algorithm>
#include <cstring>

#include "client/cli/stretches.h"
#include "client/cli/table/decimal.h"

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
  if (has_decimals && remainders.empty()) scale_up_if_exact(bits);
}

}  // namespace sortwire::cli
