#include "client/cli/table/guess.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/cli/table/cells.h"
#include "client/cli/table/dates.h"

namespace sortwire::cli {
namespace {

using CellList = std::span<const std::string_view>;

bool holds_for_most(CellList cells, bool (*holds)(std::string_view)) {
  return 2 * static_cast<size_t>(std::ranges::count_if(cells, holds)) > cells.size();
}

bool is_duration(std::string_view cell) { return parse_value(cell, Reading::kElapsed).has_value(); }

// Cells such as 90, 45m or 1:30 are not, since they are numbers or times of day too.
bool is_only_a_duration(std::string_view cell) {
  return is_duration(cell) && classify(cell) == ColumnType::kText;
}

bool is_date(std::string_view cell) { return parse_value(cell, Reading::kDayFirst).has_value(); }

// 500ms and 2s have, but "m" may be months or metres.
bool has_several_units_of_time(CellList cells) {
  std::set<std::string_view> units;
  for (const std::string_view cell : cells)
    units.insert(is_duration(cell) ? parse_value(cell, Reading::kDecimalPoint).value_or(Value()).unit : "");
  return units.size() > 1 && !units.contains("") && !units.contains("m");
}

// Finds a cell such as 1:30 among durations of other shapes, unless one such as 1:02.5 shows what it means.
std::optional<std::string_view> find_doubtful_clock(CellList cells) {
  std::optional<std::string_view> clock;
  bool has_others = false;
  for (const std::string_view cell : cells) {
    const std::optional<Value> value = parse_value(cell, Reading::kElapsed);
    if (!value || (value->bits == 0 && value->remainder == 0)) continue;
    if (count_of(':', cell) != 1 || !is_digit(cell.back())) {
      has_others = true;
    } else if (cell.find_first_of(".,") != std::string_view::npos) {
      return std::nullopt;
    } else if (!clock) {
      clock = cell;
    }
  }
  return has_others ? clock : std::nullopt;
}

// 1.5Fin and 2Story have. Units such as Mbps and Gbps differ only in their first letters.
bool has_words_for_units(CellList cells) {
  std::set<std::string_view> endings;
  for (const std::string_view cell : cells) {
    const std::string_view unit = parse_value(cell, Reading::kDecimalPoint).value_or(Value()).unit;
    const bool is_word = unit.size() > 2 && cell.ends_with(unit) &&
                         is_digit(cell[cell.size() - unit.size() - 1]) && lower_case(unit[0]) != unit[0] &&
                         lower_case(unit.back()) == unit.back();
    if (is_word) endings.insert(unit.substr(1));
  }
  return endings.size() > 1;
}

// A few words among numbers are more likely mistakes than the reverse, and are then named as such.
ColumnType commonest_type(CellList cells) {
  std::map<std::optional<ColumnType>, size_t> counts;
  for (const std::string_view cell : cells) ++counts[classify(cell)];
  const auto is_year = [](std::string_view cell) {
    return cell.size() == 4 && std::ranges::all_of(cell, is_digit);
  };
  if (counts[ColumnType::kDate] > 0 &&
      counts[ColumnType::kNumber] == static_cast<size_t>(std::ranges::count_if(cells, is_year)) &&
      !holds_for_most(cells, is_in_no_calendar))
    counts[ColumnType::kDate] += std::exchange(counts[ColumnType::kNumber], 0);
  const size_t values = cells.size() - counts[ColumnType::kText];
  if (values < counts[ColumnType::kText] && (values < 2 || 10 * values < cells.size()))
    return ColumnType::kText;
  return counts[ColumnType::kDate] > counts[ColumnType::kNumber] ? ColumnType::kDate : ColumnType::kNumber;
}

}  // namespace

bool is_month_dot_year(std::string_view cell) {
  const std::string_view century = cell.substr(std::min<size_t>(cell.size(), 2), 3);
  return cell.size() == 7 && (century == ".19" || century == ".20") &&
         parse_date(cell, Reading::kDayFirst).value_or(Value()).is_present();
}

bool is_in_no_calendar(std::string_view cell) {
  return std::ranges::all_of(std::array{Reading::kDayFirst, Reading::kMonthFirst, Reading::kYearFirst},
                             [&](Reading reading) {
                               return parse_value(cell, reading).value_or(Value()).form == Form::kOutOfRange;
                             });
}

TypeGuess guess_type(CellList cells) {
  const auto date_if = [](bool fits) { return fits ? std::optional(ColumnType::kDate) : std::nullopt; };
  if (holds_for_most(cells, is_duration)) {
    if (const std::optional<std::string_view> clock = find_doubtful_clock(cells)) {
      return {ColumnType::kDuration, *clock,
              "could be minutes and seconds, as a duration, or hours and minutes, as a date",
              date_if(std::ranges::all_of(cells, is_date))};
    }
    if (std::ranges::any_of(cells, is_only_a_duration) || has_several_units_of_time(cells))
      return {ColumnType::kDuration};
  }
  if (std::ranges::all_of(cells, is_month_name)) return {ColumnType::kDate};
  if (has_words_for_units(cells)) return {ColumnType::kText};
  const ColumnType type = commonest_type(cells);
  if (type == ColumnType::kDate && holds_for_most(cells, is_in_no_calendar)) return {ColumnType::kText};
  if (type == ColumnType::kText && holds_for_most(cells, resembles_a_value)) {
    return {type, *std::ranges::find_if(cells, resembles_a_value),
            "may be a date or an amount, in a spelling that is not known",
            date_if(holds_for_most(cells, is_date))};
  }
  if (cells.size() > 1 && std::ranges::all_of(cells, is_month_dot_year))
    return {type, cells[0], "could be a month or a number", ColumnType::kDate};
  return {type};
}

}  // namespace sortwire::cli
