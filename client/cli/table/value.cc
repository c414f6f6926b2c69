#include "client/cli/table/value.h"

#include <algorithm>
#include <array>

#include "client/cli/table/dates.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_case, lower_case);
}

bool is_missing(std::string_view cell, ColumnType type) {
  if (type == ColumnType::kText)
    return cell.empty() || cell == "NA" || cell == "#N/A" || equal_ignoring_case(cell, "n/a");
  constexpr std::array<std::string_view, 14> kSpellings = {
      "", "na", "n/a", "#n/a", "n.a.", "<na>", "null", "none", "nan", "nat", "\\n", "-", "\u2013", "\u2014"};
  return std::ranges::any_of(kSpellings,
                             [&](std::string_view spelling) { return equal_ignoring_case(cell, spelling); });
}

std::optional<Value> parse_value(std::string_view cell, Reading reading) {
  const bool is_number = reading == Reading::kDecimalPoint || reading == Reading::kDecimalComma;
  const std::optional<Value> value = is_number ? parse_number(cell, reading) : parse_date(cell, reading);
  return !value && is_missing(cell, ColumnType::kNumber) ? Value() : value;
}

std::optional<ColumnType> classify(std::string_view cell) {
  if (is_missing(cell, ColumnType::kNumber)) return std::nullopt;
  const auto is_plain = [](const std::optional<Value>& number) { return number && number->unit.empty(); };
  const std::optional<Value> with_point = parse_number(cell, Reading::kDecimalPoint);
  const std::optional<Value> with_comma = parse_number(cell, Reading::kDecimalComma);
  if (is_plain(with_point) || is_plain(with_comma)) return ColumnType::kNumber;
  // Before numbers with units, which "5 pm" would pass for.
  if (parse_date(cell, Reading::kDayFirst)) return ColumnType::kDate;
  return with_point || with_comma ? ColumnType::kNumber : ColumnType::kText;
}

}  // namespace sortwire::cli
