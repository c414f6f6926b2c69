#include "client/cli/table/durations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "client/cli/table/cells.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

constexpr double kSecond = 1e9;

struct Unit {
  double nanoseconds;
  std::array<std::string_view, 9> names;
};

constexpr auto kUnits = std::to_array<Unit>({
    {604'800 * kSecond, {"w", "week", "weeks"}},
    {86'400 * kSecond, {"d", "day", "days"}},
    {3600 * kSecond, {"h", "hr", "hrs", "hour", "hours"}},
    {60 * kSecond, {"m", "min", "mins", "minute", "minutes", "'", "\u2032"}},
    {kSecond, {"s", "sec", "secs", "second", "seconds", "\"", "\"\"", "''", "\u2033"}},
    {1e6, {"ms"}},
    {1e3, {"us", "\u00b5s", "\u03bcs"}},
    {1, {"ns"}},
});
constexpr const Unit* kDays = &kUnits[1];
constexpr const Unit* kHours = &kUnits[2];
constexpr const Unit* kMinutes = &kUnits[3];
constexpr const Unit* kSeconds = &kUnits[4];

std::string_view take_until(std::string_view& text, size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

// A clock's fraction may follow a comma.
std::string take_count(std::string_view& text) {
  std::string count(take_until(text, text.find_first_not_of("0123456789.:")));
  if (count_of(':', count) > 0 && text.size() > 1 && text[0] == ',' && is_digit(text[1]))
    count.append(".").append(take_until(text, text.find_first_not_of("0123456789", 1)).substr(1));
  return count;
}

// Reads a number, or up to three with colons between them, each counting sixty of the next.
std::optional<double> parse_count(std::string_view text) {
  double count = 0;
  for (int i = 0; i < 3; ++i, text.remove_prefix(1)) {
    const std::string_view digits = take_until(text, text.find(':'));
    double field = 0;
    if (parse_whole(digits, field) != std::errc() ||
        (!text.empty() && digits.find('.') != std::string_view::npos))
      break;
    if (i > 0 && (field >= 60 || digits.substr(0, digits.find('.')).size() != 2)) break;
    count = 60 * count + field;
    if (text.empty()) return count;
  }
  return std::nullopt;
}

// Returns what the last number of `count` counts, with `name` after it and `previous` before it. It is null
// if that is unclear.
const Unit* unit_of(std::string_view count, std::string_view name, const Unit* previous) {
  const Unit* named = std::ranges::find_if(kUnits, [&](const Unit& unit) {
    return std::ranges::count(unit.names, name.empty() ? "s" : name) > 0;
  });
  if (named == kUnits.end()) return nullptr;
  const size_t colons = count_of(':', count);
  if (previous != nullptr && name.empty()) {
    // 9h30 and "2 days 10:30:00" are clear, and "2 days 10:30" is not.
    if (colons == 2) return kSeconds;
    return count.size() == 2 && (previous == kHours || previous == kMinutes) ? previous + 1 : nullptr;
  }
  if (colons == 0) return named;
  if (previous != nullptr || named < kHours || named > kSeconds) return nullptr;
  return named == kHours && colons == 1 ? kMinutes : kSeconds;
}

}  // namespace

std::optional<Value> parse_duration(std::string_view cell) {
  bool is_negative = take_sign(cell);
  double total = 0;
  const Unit* previous = nullptr;
  do {
    // After days, a clock has a sign of its own: to Python and PostgreSQL, "-1 day 23:00:00" is minus an
    // hour.
    if (previous == kDays && count_of(':', cell) > 0) is_negative = take_sign(cell);
    const std::string digits = take_count(cell);
    take_until(cell, cell.find_first_not_of(' '));
    const std::string_view name = take_until(cell, cell.find_first_of("0123456789 ,"));
    take_until(cell, cell.find_first_not_of(" ,"));
    const std::optional<double> count = parse_count(digits);
    const Unit* unit = unit_of(digits, name, previous);
    // Units get smaller from left to right, and only the last may be left out.
    if (!count || unit == nullptr || (previous != nullptr && unit <= previous) ||
        (name.empty() && !cell.empty()))
      return std::nullopt;
    total += std::round((is_negative ? -*count : *count) * unit->nanoseconds);
    previous = unit;
  } while (!cell.empty());
  if (!(std::abs(total) < 1e27)) return Value{{Form::kOutOfRange}};
  const auto nanoseconds = static_cast<__int128>(total);
  const auto second = static_cast<int64_t>(kSecond);
  return Value{{Form::kInteger, static_cast<int64_t>(nanoseconds / second),
                static_cast<int32_t>(nanoseconds % second)}};
}

}  // namespace sortwire::cli
