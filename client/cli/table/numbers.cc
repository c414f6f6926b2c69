#include "client/cli/table/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>

#include "client/cli/table/cells.h"
#include "client/cli/table/decimal.h"

namespace sortwire::cli {
namespace {

// They are in UTF-8, and then as Windows-1252 has them.
constexpr auto kCurrencySigns =
    std::to_array<std::string_view>({"$", "€", "£", "¥", "₹", "₩", "₽", "R$", "US$", "kr.", "kr", "Fr.",
                                     "Rs.", "Rs", "Rp", "\x80", "\xa3", "\xa5"});
constexpr auto kCurrenciesOfCommas =
    std::to_array<std::string_view>({"€", "\x80", "EUR", "R$", "kr.", "kr", "Rp"});
constexpr std::array<std::string_view, 8> kGroupMarks = {" ",      "'",      "_",      "\u00a0",
                                                         "\u2009", "\u202f", "\u2019", "\xa0"};
constexpr std::array<std::string_view, 3> kMinusSigns = {"-", "\u2212", "\u2013"};
// They end a price such as 10,-
constexpr std::array<std::string_view, 4> kDashesForCents = {"--", "-", "\u2013", "\u2014"};

// Removes whichever of the choices the text starts with, and returns it.
std::string_view take_any(std::string_view& text, std::span<const std::string_view> choices) {
  const auto found =
      std::ranges::find_if(choices, [&](std::string_view choice) { return text.starts_with(choice); });
  if (found == choices.end()) return {};
  text.remove_prefix(found->size());
  return *found;
}

// Reads a number as C writes it.
std::optional<Value> parse_plain(std::string_view text) {
  // Longer ones are hashes and addresses, which are text.
  constexpr size_t kLongestHexadecimal = 2 + 16;
  if (uint64_t integer = 0; equal_ignoring_case(text.substr(0, 2), "0x") &&
                            text.size() <= kLongestHexadecimal &&
                            parse_whole(text.substr(2), integer, 16) == std::errc())
    return parse_plain(std::to_string(integer));
  const std::optional<Point> decimal = parse_decimal(text);
  return decimal ? std::optional(Value{*decimal, {}, std::string(text)}) : std::nullopt;
}

// Takes the digits before the decimal mark. Their groups have three digits, or as in India two before the
// last.
bool take_whole_part(std::string_view& text, std::string_view group_mark, std::string& plain) {
  const std::string_view first = take_digits(text);
  plain += first;
  std::string_view last = first;
  for (std::string_view rest = text;
       !take_any(rest, std::span(&group_mark, 1)).empty() || !take_any(rest, kGroupMarks).empty();
       text = rest) {
    const std::string_view group = take_digits(rest);
    if (group.empty()) break;
    if (first.empty() || first.size() > 3 || first[0] == '0' || group.size() < 2 || group.size() > 3)
      return false;
    plain += last = group;
  }
  return last.data() == first.data() || last.size() == 3;
}

void take_exponent(std::string_view& text, std::string& plain) {
  std::string_view rest = text;
  if (!take(rest, 'e') && !take(rest, 'E') && !take(rest, 'D')) return;
  const bool is_negative = take_sign(rest);
  const std::string_view digits = take_digits(rest);
  if (digits.empty()) return;
  plain.append(is_negative ? "e-" : "e").append(digits);
  text = rest;
}

bool is_currency_code(std::string_view text) {
  return text.size() == 3 &&
         std::ranges::all_of(text, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

std::string_view take_currency(std::string_view& text) {
  const bool has_code = text.size() > 4 && text[3] == ' ' && is_currency_code(text.substr(0, 3));
  const std::string_view unit = has_code ? text.substr(0, 3) : take_any(text, kCurrencySigns);
  text = trim(text.substr(has_code ? 3 : 0));
  return unit;
}

bool is_unit(std::string_view text) {
  constexpr size_t kLongest = 8;
  if (text.size() > 2 && text.ends_with('.')) text.remove_suffix(1);
  return text.size() <= kLongest && text.find_first_of("0123456789.,:+-() ") == std::string_view::npos;
}

bool is_ordinal_ending(std::string_view text) {
  return std::ranges::any_of(std::array{"st", "nd", "rd", "th"},
                             [&](std::string_view ending) { return equal_ignoring_case(text, ending); });
}

bool has_dash_for_cents(std::string_view text) {
  const size_t mark = text.find_last_not_of('-');
  return mark != std::string_view::npos && mark > 0 && (text[mark] == '.' || text[mark] == ',') &&
         is_digit(text[mark - 1]);
}

// Accountants write zero as a dash beside the currency, which may have been taken already.
std::optional<Value> parse_dash_for_zero(std::string_view text, std::string_view currency) {
  if (!take(text, '-')) return std::nullopt;
  text = trim(text);
  if (currency.empty() ? !is_currency_sign(text) : !text.empty()) return std::nullopt;
  return Value{{Form::kInteger}, currency.empty() ? text : currency};
}

// They also put losses in brackets, or the sign last.
bool take_final_minus(std::string_view& text) {
  const bool is_loss =
      text.ends_with(')') ? take(text, '(') : text.ends_with('-') && !has_dash_for_cents(text);
  if (is_loss) text.remove_suffix(1);
  return is_loss;
}

std::optional<Value> parse_decorated(std::string_view text, Reading reading) {
  std::string_view currency = take_currency(text);
  if (const std::optional<Value> zero = parse_dash_for_zero(text, currency)) return zero;
  int minus_signs = take_final_minus(text) ? 1 : 0;
  if (take_sign(text)) ++minus_signs;
  if (currency.empty()) currency = take_currency(text);
  if (minus_signs > 1) return std::nullopt;

  std::string plain(minus_signs, '-');
  if (text == "∞" || equal_ignoring_case(text, "inf") || equal_ignoring_case(text, "infinity"))
    return parse_plain(plain + "inf");
  const bool has_point = reading == Reading::kDecimalPoint;
  if (!take_whole_part(text, has_point ? "," : ".", plain)) return std::nullopt;
  if (take(text, has_point ? '.' : ',') && take_any(text, kDashesForCents).empty())
    plain.append(".").append(take_digits(text));
  take_exponent(text, plain);
  text = trim(text.substr(text.starts_with("\u202f") ? 3 : 0));
  std::optional<Value> value = (currency.empty() ? is_unit(text) : text.empty() || is_currency_code(text))
                                   ? parse_plain(plain)
                                   : std::nullopt;
  if (value) value->unit = text.empty() ? currency : is_ordinal_ending(text) ? "th" : text;
  return value;
}

}  // namespace

bool take_sign(std::string_view& text) { return !take(text, '+') && !take_any(text, kMinusSigns).empty(); }

std::optional<Value> parse_number(std::string_view cell, Reading reading) {
  if (reading == Reading::kDecimalPoint || cell.find('.') == std::string_view::npos) {
    if (const std::optional<Value> value = parse_plain(cell)) return value;
  }
  return parse_decorated(cell, reading);
}

std::optional<Value> parse_size(std::string_view cell) {
  std::optional<Value> number = parse_number(cell, Reading::kDecimalPoint);
  if (!number) number = parse_number(cell, Reading::kDecimalComma);
  if (!number || !number->is_present()) return number;
  std::string_view unit = number->unit;
  const size_t power = unit.empty() ? 0 : std::string_view("kmgtpezy").find(lower_case(unit[0])) + 1;
  if (power != 0) unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  if (!unit.empty() && !equal_ignoring_case(unit, "b") && !equal_ignoring_case(unit, "bytes"))
    return std::nullopt;
  double count = 0;
  if (parse_whole(number->plain, count) == std::errc::result_out_of_range) return Value{{Form::kOutOfRange}};
  return Value{parse_decimal(fmt::format("{:.16e}", std::ldexp(count, 10 * static_cast<int>(power))))
                   .value_or(Point())};
}

bool is_currency_sign(std::string_view unit) {
  return std::ranges::find(kCurrencySigns, unit) != kCurrencySigns.end();
}

bool suggests_decimal_comma(std::string_view unit) {
  return std::ranges::find(kCurrenciesOfCommas, unit) != kCurrenciesOfCommas.end();
}

}  // namespace sortwire::cli
