#include "client/cli/table/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <utility>

namespace sortwire::cli {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {"monday", "tuesday",  "wednesday", "thursday",
                                                       "friday", "saturday", "sunday"};
constexpr std::array<std::string_view, 10> kFillers = {"t",  "at",  "st", "nd", "rd",
                                                       "th", "uhr", "年", "月", "日"};
constexpr std::array<std::pair<std::string_view, int>, 13> kZoneHours = {{{"z", 0},
                                                                          {"utc", 0},
                                                                          {"gmt", 0},
                                                                          {"cet", 1},
                                                                          {"cest", 2},
                                                                          {"est", -5},
                                                                          {"edt", -4},
                                                                          {"cst", -6},
                                                                          {"cdt", -5},
                                                                          {"mst", -7},
                                                                          {"mdt", -6},
                                                                          {"pst", -8},
                                                                          {"pdt", -7}}};

// Counts from 1. Returns 0 unless the word is one of the names, or three or more of its first letters.
int number_among(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return word.size() >= 3 && equal_ignoring_case(word, name.substr(0, word.size()));
  });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

struct Number {
  int value = 0;
  size_t digits = 0;
};

struct Parts {
  std::array<Number, 3> numbers = {};
  size_t number_count = 0;
  int named_month = 0;
  bool has_dash_after_month = false;
  char separator = 0;
  bool has_time = false;
  bool has_seconds = false;
  // ISO 8601 puts a T between the date and the time.
  bool has_t = false;
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  int32_t nanoseconds = 0;
  std::optional<int> zone_minutes;
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::optional<Parts> scan() {
    if (text_.starts_with('-')) return std::nullopt;
    while (!text_.empty()) {
      if (parts_.has_time && (text_[0] == '+' || text_[0] == '-')) {
        if (!read_offset()) return std::nullopt;
      } else if (parts_.zone_minutes && text_.starts_with('(') && text_.ends_with(')')) {
        break;  // The zone's name follows its offset.
      } else if (std::string_view(" ,./-:").find(text_[0]) != std::string_view::npos) {
        last_mark_ = text_[0];
        text_.remove_prefix(1);
      } else if (text_.starts_with("\u202f") || text_.starts_with("\u00a0")) {
        text_.remove_prefix(text_.starts_with("\u202f") ? 3 : 2);
      } else if (!(is_digit(text_[0]) ? read_digits() : read_word())) {
        return std::nullopt;
      }
    }
    return parts_;
  }

 private:
  bool skip(char letter) {
    if (text_.size() < 2 || text_[0] != letter || !is_digit(text_[1])) return false;
    text_.remove_prefix(1);
    return true;
  }

  Number read_number(size_t most_digits) {
    Number number;
    for (; number.digits < most_digits && !text_.empty() && is_digit(text_[0]);
         ++number.digits, text_.remove_prefix(1))
      number.value = 10 * number.value + (text_[0] - '0');
    return number;
  }

  bool add(Number number) {
    if (parts_.number_count == parts_.numbers.size() || number.digits == 3) return false;
    if (parts_.number_count == 0 && !text_.empty()) parts_.separator = text_[0];
    parts_.numbers.at(parts_.number_count++) = number;
    return true;
  }

  bool read_digits() {
    const size_t digits = std::ranges::find_if_not(text_, is_digit) - text_.begin();
    const std::string_view after = text_.substr(digits);
    if (digits == 8 && parts_.number_count == 0)
      return add(read_number(4)) && add(read_number(2)) && add(read_number(2));
    const bool is_packed_time = parts_.number_count == 3 && (digits == 4 || digits == 6);
    // A year may be followed by a colon too, as in a web server's log.
    if (is_packed_time || (after.starts_with(':') && digits < 4)) return read_time(is_packed_time);
    // Oracle and Finland write a time as 10.30.00.
    const bool has_date = parts_.number_count + (parts_.named_month != 0 ? 1 : 0) == 3;
    if (has_date && digits <= 2 && after.starts_with('.') && last_mark_ != '.') return read_time(false, '.');
    const std::string_view word = after.substr(after.starts_with(' ') ? 1 : 0, 2);
    if (digits <= 2 && (equal_ignoring_case(word, "am") || equal_ignoring_case(word, "pm")))
      return read_time(false);
    return digits <= 4 && add(read_number(4));
  }

  bool read_time(bool is_packed, char separator = ':') {
    if (std::exchange(parts_.has_time, true)) return false;
    parts_.hours = read_number(is_packed ? 2 : 3).value;
    for (int* field : {&parts_.minutes, &parts_.seconds}) {
      if (!skip(separator) && (!is_packed || text_.empty() || !is_digit(text_[0])))
        return !text_.starts_with(':') && !skip('.');
      const Number number = read_number(is_packed ? 2 : 3);
      if (number.digits != 2) return false;
      *field = number.value;
    }
    parts_.has_seconds = true;
    if (skip('.') || skip(',')) {
      Number fraction = read_number(9);
      for (; fraction.digits < 9; ++fraction.digits) fraction.value *= 10;
      parts_.nanoseconds = fraction.value;
    }
    return text_.empty() || !(is_digit(text_[0]) || text_[0] == ':');
  }

  bool read_offset() {
    const int sign = text_[0] == '-' ? -1 : 1;
    text_.remove_prefix(1);
    const Number hours = read_number(2);
    const bool has_colon = skip(':');
    const int minutes = 60 * hours.value + read_number(2).value;
    parts_.zone_minutes = sign * minutes;
    // A span of time looks like 09:00-12:00.
    const bool is_span = sign < 0 && has_colon && !parts_.has_seconds && !parts_.has_t &&
                         minutes > 60 * parts_.hours + parts_.minutes;
    return hours.digits > 0 && hours.value <= 14 && parts_.number_count > 0 && !is_span;
  }

  bool read_word() {
    const std::string_view word = text_.substr(0, text_.find_first_of("0123456789 ,./-+:"));
    if (word.empty()) return false;
    text_.remove_prefix(word.size());
    const auto is = [&](std::string_view other) { return equal_ignoring_case(word, other); };
    if (const int month = number_among(word, kMonths)) {
      parts_.has_dash_after_month = text_.starts_with('-');
      return std::exchange(parts_.named_month, month) == 0;
    }
    const bool has_dots = (is("a") || is("p")) && equal_ignoring_case(text_.substr(0, 2), ".m");
    if (has_dots) text_.remove_prefix(2);
    if (has_dots || is("am") || is("pm")) {
      if (!parts_.has_time || parts_.hours > 12) return false;
      parts_.hours = parts_.hours % 12 + (lower_case(word[0]) == 'p' ? 12 : 0);
      return true;
    }
    if (const auto* zone = std::ranges::find_if(kZoneHours, is, &std::pair<std::string_view, int>::first);
        zone != kZoneHours.end()) {
      parts_.zone_minutes = parts_.zone_minutes.value_or(60 * zone->second);
      return parts_.has_time;
    }
    parts_.has_t |= is("t");
    return std::ranges::any_of(kFillers, is) || number_among(word, kWeekdays) != 0;
  }

  std::string_view text_;
  char last_mark_ = 0;
  Parts parts_;
};

struct Date {
  Number year;
  int month;
  int day;
  std::string_view unit = {};
};

std::optional<Date> with_named_month(const Parts& parts) {
  const auto& [first, second, third] = parts.numbers;
  if (parts.number_count == 0 && !parts.has_time) return Date{{2000, 4}, parts.named_month, 1, kYearless};
  if (parts.number_count == 1 && first.digits == 4) return Date{first, parts.named_month, 1};
  // Excel shows March 2024 as Mar-24. Otherwise the year is left out, and any leap year will do.
  if (parts.number_count == 1 && parts.has_dash_after_month) return Date{first, parts.named_month, 1};
  if (parts.number_count == 1) return Date{{2000, 4}, parts.named_month, first.value, kYearless};
  if (parts.number_count != 2) return std::nullopt;
  return first.digits == 4 ? Date{first, parts.named_month, second.value}
                           : Date{second, parts.named_month, first.value};
}

std::optional<Date> in_numbers(const Parts& parts, Reading reading) {
  const auto& [first, second, third] = parts.numbers;
  if (parts.number_count == 1 && first.digits == 4 && parts.separator == 0 && !parts.has_time)
    return Date{first, 1, 1};
  const bool is_decimal = parts.separator == '.' && first.digits != 2;
  if (parts.number_count == 2 && !is_decimal && (first.digits == 4) != (second.digits == 4))
    return first.digits == 4 ? Date{first, second.value, 1} : Date{second, first.value, 1};
  if (parts.number_count != 3 || second.digits > 2 || parts.separator == ',') return std::nullopt;
  if (first.digits == 4)
    return third.digits <= 2 ? std::optional(Date{first, second.value, third.value}) : std::nullopt;
  if (third.digits == 1) return std::nullopt;
  if (reading == Reading::kYearFirst) return Date{first, second.value, third.value};
  return reading == Reading::kDayFirst ? Date{third, second.value, first.value}
                                       : Date{third, first.value, second.value};
}

}  // namespace

bool is_month_name(std::string_view cell) {
  return number_among(cell.substr(0, cell.size() - (cell.ends_with('.') ? 1 : 0)), kMonths) != 0;
}

std::optional<Value> parse_date(std::string_view cell, Reading reading) {
  const bool has_brackets = cell.starts_with('[') && cell.ends_with(']');
  const std::optional<Parts> parts = Scanner(has_brackets ? cell.substr(1, cell.size() - 2) : cell).scan();
  if (!parts) return std::nullopt;
  int64_t seconds =
      3600 * parts->hours + 60 * (parts->minutes - parts->zone_minutes.value_or(0)) + parts->seconds;
  bool is_real = parts->minutes < 60 && parts->seconds <= 60;
  bool has_short_year = false;
  std::string_view unit = parts->zone_minutes ? kZoned : "";
  if (parts->has_time && parts->number_count == 0 && parts->named_month == 0) {
    unit = kUndated;
  } else {
    const std::optional<Date> date =
        parts->named_month != 0 ? with_named_month(*parts) : in_numbers(*parts, reading);
    if (!date) return std::nullopt;
    if (!date->unit.empty()) unit = date->unit;
    const auto& [year, digits] = date->year;
    has_short_year = digits != 4;
    const int century = year < 69 ? 2000 : 1900;
    const auto day =
        std::chrono::year(has_short_year ? century + year : year) / (date->month % 100) / (date->day % 100);
    is_real = is_real && day.ok() && date->day < 100 && parts->hours <= 24;
    if (is_real) seconds += std::chrono::sys_seconds(std::chrono::sys_days(day)).time_since_epoch().count();
  }
  return is_real ? Value{{Form::kInteger, seconds, parts->nanoseconds}, unit, {}, has_short_year}
                 : Value{{Form::kOutOfRange}};
}

}  // namespace sortwire::cli
