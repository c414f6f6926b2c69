#include "client/cli/table/durations.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

constexpr double kSecond = 1e9;

struct Unit {
  double nanoseconds;
  std::array<std::string_view, 5> names;
};

constexpr auto kUnits = std::to_array<Unit>({
    {604'800 * kSecond, {"w", "week", "weeks"}},
    {86'400 * kSecond, {"d", "day", "days"}},
    {3600 * kSecond, {"h", "hr", "hrs", "hour", "hours"}},
    {60 * kSecond, {"m", "min", "mins", "minute", "minutes"}},
    {kSecond, {"s", "sec", "secs", "second", "seconds"}},
    {1e6, {"ms"}},
    {1e3, {"us", "\u00b5s", "\u03bcs"}},
    {1, {"ns"}},
});

std::string_view take_until(std::string_view& text, size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

// A number, or up to three with colons between them, each counting sixty of the next.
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

}  // namespace

std::optional<Value> parse_duration(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  double total = 0;
  // Units get smaller from left to right.
  for (const Unit* unit = kUnits.begin(); !cell.empty(); ++unit) {
    const std::string_view digits = take_until(cell, cell.find_first_not_of("0123456789.:"));
    take_until(cell, cell.find_first_not_of(' '));
    const std::string_view name = take_until(cell, cell.find_first_of("0123456789 ,"));
    take_until(cell, cell.find_first_not_of(" ,"));
    // After a unit, what has none is seconds only as a whole clock: "1h 30" and "2 days 10:30" are not.
    const auto colons = std::ranges::count(digits, ':');
    const bool is_well_formed =
        name.empty() ? cell.empty() && (unit == kUnits.begin() || colons == 2) : colons == 0;
    unit = std::ranges::find_if(unit, kUnits.end(), [&](const Unit& other) {
      return std::ranges::count(other.names, name.empty() ? "s" : name) > 0;
    });
    const std::optional<double> count = parse_count(digits);
    if (!is_well_formed || !count || unit == kUnits.end()) return std::nullopt;
    total += std::round(*count * unit->nanoseconds);
  }
  return Value{Form::kFloat, std::bit_cast<uint64_t>(total)};
}

}  // namespace sortwire::cli
