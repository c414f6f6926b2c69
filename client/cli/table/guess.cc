#include "client/cli/table/guess.h"

#include <algorithm>
#include <map>

#include "client/cli/table/cells.h"
#include "client/cli/table/dates.h"

namespace sortwire::cli {
namespace {

using CellList = std::span<const std::string_view>;

bool holds_for_most(CellList cells, bool (*holds)(std::string_view)) {
  return 2 * static_cast<size_t>(std::ranges::count_if(cells, holds)) > cells.size();
}

bool is_duration(std::string_view cell) { return parse_value(cell, Reading::kElapsed).has_value(); }

// Unlike 90, 45m or 1:30, which are numbers or times of day too.
bool is_only_a_duration(std::string_view cell) {
  return is_duration(cell) && classify(cell) == ColumnType::kText;
}

bool is_month_dot_year(std::string_view cell) {
  const std::string_view century = cell.substr(std::min<size_t>(cell.size(), 2), 3);
  return cell.size() == 7 && (century == ".19" || century == ".20") &&
         parse_date(cell, Reading::kDayFirst).value_or(Value()).form == Form::kSigned;
}

// A few words among numbers are more likely mistakes than the reverse, and are then named as such.
ColumnType commonest_type(CellList cells) {
  std::map<std::optional<ColumnType>, size_t> counts;
  for (const std::string_view cell : cells) ++counts[classify(cell)];
  const size_t values = cells.size() - counts[ColumnType::kText];
  if (values < counts[ColumnType::kText] && (values < 2 || 10 * values < cells.size()))
    return ColumnType::kText;
  return counts[ColumnType::kDate] > counts[ColumnType::kNumber] ? ColumnType::kDate : ColumnType::kNumber;
}

}  // namespace

TypeGuess guess_type(CellList cells) {
  if (holds_for_most(cells, is_duration) && std::ranges::any_of(cells, is_only_a_duration))
    return {ColumnType::kDuration};
  const ColumnType type = commonest_type(cells);
  if (type == ColumnType::kText && holds_for_most(cells, resembles_a_value)) {
    return {ColumnType::kDate, type, *std::ranges::find_if(cells, resembles_a_value),
            "may be a date or an amount, in a spelling that is not known"};
  }
  if (cells.size() > 1 && std::ranges::all_of(cells, is_month_dot_year))
    return {ColumnType::kDate, type, cells[0], "could be a month or a number"};
  const auto clock_with = [&](size_t colons) {
    return std::ranges::find_if(
        cells, [&](auto cell) { return count_of(':', cell) == colons && is_duration(cell); });
  };
  if (clock_with(1) != cells.end() && clock_with(2) != cells.end())
    return {ColumnType::kDuration, ColumnType::kDate, *clock_with(1),
            "could be minutes and seconds, or hours and minutes"};
  return {type};
}

}  // namespace sortwire::cli
