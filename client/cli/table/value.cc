#include "client/cli/table/value.h"

#include <algorithm>
#include <array>
#include <regex>

#include "client/cli/table/cells.h"
#include "client/cli/table/dates.h"
#include "client/cli/table/durations.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

// Programs write ="007" to keep Excel from changing a cell. Within quotes, its own are doubled.
std::string_view unwrap(std::string_view cell) {
  cell = trim(cell);
  if (!cell.starts_with("=\"") || !cell.ends_with('"')) return cell;
  const size_t begin = cell.find_first_not_of('"', 1);
  return begin == std::string_view::npos ? "" : cell.substr(begin, cell.find_last_not_of('"') + 1 - begin);
}

// "WHO (2004)" is a source more often than a loss in some currency.
bool is_citation(std::string_view cell) {
  const std::string_view start = cell.substr(0, cell.size() - 3);
  return is_letter(cell[0]) && (start.ends_with(" (19") || start.ends_with(" (20"));
}

std::optional<Value> parse_present(std::string_view cell, Reading reading) {
  if (reading == Reading::kElapsed) return parse_duration(cell);
  if (reading == Reading::kBytes) return parse_size(cell);
  const bool is_number = reading == Reading::kDecimalPoint || reading == Reading::kDecimalComma;
  return is_number ? parse_number(cell, reading) : parse_date(cell, reading);
}

}  // namespace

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
  cell = unwrap(cell);
  const std::optional<Value> value = parse_present(cell, reading);
  return !value && is_missing(cell, ColumnType::kNumber) ? Value() : value;
}

std::optional<ColumnType> classify(std::string_view cell) {
  cell = unwrap(cell);
  if (is_missing(cell, ColumnType::kNumber)) return std::nullopt;
  const auto is_plain = [](const std::optional<Value>& number) { return number && number->unit.empty(); };
  const std::optional<Value> with_point = parse_number(cell, Reading::kDecimalPoint);
  const std::optional<Value> with_comma = parse_number(cell, Reading::kDecimalComma);
  if (is_plain(with_point) || is_plain(with_comma)) return ColumnType::kNumber;
  // 1.2.10 is a version as often as a date.
  const bool is_short_and_dotted = cell.size() < 8 && count_of('.', cell) == 2;
  // Dates are tried before numbers with units, which "5 pm" would pass for. One cell such as "May" is too
  // little to show a date.
  if (!is_short_and_dotted && std::ranges::any_of(cell, is_digit) && parse_date(cell, Reading::kDayFirst))
    return ColumnType::kDate;
  return (with_point || with_comma) && !is_citation(cell) ? ColumnType::kNumber : ColumnType::kText;
}

bool resembles_a_value(std::string_view cell) {
  static const std::regex shapes(
      // 5.1.24, 5 janv. 2024, or a date before an unknown kind of time
      R"(\d\d?\.\d\d?\.\d\d|\d\d?[ .-]+[^\d ]{3,10}[ .-]+(\d\d){1,2}|(\d{4}/\d\d?/\d\d?|\d\d?[./]\d\d?[./]\d{4})\D.*)"
      // A date with a month's name, before an unknown kind of time
      R"(|\W?([a-z]{3,9},? )?(\d\d?[ ./-]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
      R"([ ./-]+\d[\d ,./-]+[T:]?\d\d?[:.h]\d\d.*)"
      // Montag, 1. Januar 2024; 5 de enero de 2024; Dez 23
      R"(|([^\d ]{2,15} )?\d\d?[ .]+(de )?[^\d ]{3,10} (de )?\d{4})"
      R"(|((mrz|mär|okt|dez|janv|fév|avr|juin|juil|aoû|déc|mrt)[^\d ]{0,7}|mai|mei|ene|abr|dic)\.?[ -]+(\d\d){1,2})"
      // RM5.00, 20:-, A$5, 2 days 10:30
      R"(|\D{0,4}[\d ,.]+([.,](\d\d|-|–)|:-)\D{0,10}|\D{0,3}(\$|€|£)\D?[\d,.]+\D{0,3}|-?\d+ days?,? .*)",
      std::regex::icase);
  constexpr size_t kLongest = 96;
  return cell.size() <= kLongest && std::regex_match(cell.begin(), cell.end(), shapes);
}

}  // namespace sortwire::cli
