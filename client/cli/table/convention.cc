#include "client/cli/table/convention.h"

#include <algorithm>
#include <map>
#include <set>

#include "client/cli/io/quote.h"
#include "client/cli/table/advice.h"
#include "client/cli/table/cell_sample.h"
#include "client/cli/table/decimal.h"
#include "client/cli/table/guess.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

using CellList = std::span<const std::string_view>;

// In dates such as 24/01/15, the years are what varies least.
bool may_start_with_years(CellList cells) {
  std::set<std::string_view> firsts;
  std::set<std::string_view> lasts;
  for (const std::string_view cell : cells) {
    if (cell.size() < 8 || is_digit(cell[2]) || (cell.size() > 8 && is_digit(cell[8]))) return false;
    firsts.insert(cell.substr(0, 2));
    lasts.insert(cell.substr(6, 2));
  }
  return firsts.size() < lasts.size();
}

std::vector<Reading> readings_of(CellList cells, ColumnType type, const Layout& layout,
                                 const TableOptions& options) {
  using enum Reading;
  if (type == ColumnType::kText) return {};
  if (type == ColumnType::kDuration) return {kElapsed};
  if (type == ColumnType::kSize) return {kBytes};
  if (const auto given = type == ColumnType::kNumber ? options.decimal_mark : options.date_order)
    return {*given};
  if (type == ColumnType::kNumber)
    return layout.decimal_mark == kDecimalComma ? std::vector{kDecimalComma, kDecimalPoint}
                                                : std::vector{kDecimalPoint, kDecimalComma};
  const auto any_has = [&](std::string_view separator) {
    return std::ranges::any_of(cells,
                               [&](std::string_view cell) { return has_any(cell.substr(0, 3), separator); });
  };
  if (any_has("-") || may_start_with_years(cells)) return {kDayFirst, kMonthFirst, kYearFirst};
  // Nobody writes the month first with dots.
  return any_has(".") && !any_has("/") ? std::vector{kDayFirst} : std::vector{kDayFirst, kMonthFirst};
}

std::string commonest_unit(CellList cells, const std::vector<Reading>& readings) {
  std::map<std::string_view, size_t> units;
  for (const std::string_view cell : cells) {
    for (const Reading reading : readings) {
      if (const std::optional<Value> value = parse_value(cell, reading); value && value->is_present())
        ++units[value->unit];
    }
  }
  const auto weight = [](const auto& entry) {
    return std::pair(is_currency_sign(entry.first), entry.second);
  };
  return std::string(units.empty() ? "" : std::ranges::max_element(units, {}, weight)->first);
}

struct Fit {
  // They are in the order of their values.
  std::vector<std::string_view> values;
  std::vector<std::string_view> misfits;

  Fit(CellList cells, const Convention& convention, Reading reading) {
    std::multimap<std::pair<int64_t, int32_t>, std::string_view> by_value;
    for (const std::string_view cell : cells) {
      if (const std::optional<Value> value = convention.parse(cell, reading)) {
        const Point point = convention.comparable(*value);
        by_value.emplace(std::pair(point.bits, point.remainder), cell);
      } else {
        misfits.push_back(cell);
      }
    }
    for (const auto& [point, cell] : by_value) values.push_back(cell);
  }
};

// Returns the fit of each reading that suits as many cells as any does.
std::vector<Fit> best_fits(CellList cells, const Convention& convention) {
  std::vector<Fit> fits;
  size_t most = 0;
  for (const Reading reading : convention.readings)
    most = std::max(most, fits.emplace_back(cells, convention, reading).values.size());
  std::erase_if(fits, [most](const Fit& fit) { return fit.values.size() < most; });
  return fits;
}

// A word has no place among the values, as "300M", "<5" or "Okt 2023" has.
bool is_word(std::string_view cell) {
  return !has_any(cell, "0123456789") ||
         (is_letter(cell[0]) && !resembles_a_value(cell) && classify(cell) != ColumnType::kDate);
}

// Byte order misleads no one if it leaves the values in their order, and the other cells have no place there.
// But one or two kinds of word may mean "missing", and must then come last.
bool is_safe_as_text(const Fit& fit, const Convention& convention, Direction direction) {
  const auto is_harmless = [&](std::string_view cell) {
    if (convention.type == ColumnType::kDate && is_in_no_calendar(cell)) return true;
    return is_word(cell) &&
           (fit.misfits.size() > 2 ||
            (direction == Direction::kAscending ? cell > fit.values.back() : cell < fit.values.front()));
  };
  return !fit.values.empty() && !fit.misfits.empty() && std::ranges::is_sorted(fit.values) &&
         std::ranges::all_of(fit.misfits, is_harmless);
}

std::string shape_of(std::string_view cell) {
  std::string shape(cell);
  std::ranges::replace_if(shape, is_digit, '0');
  return shape;
}

bool give_one_order(CellList cells, const Convention& one, const Convention& other) {
  const auto orders_of = [&](const Convention& convention) {
    std::set<std::vector<std::string_view>> orders;
    if (convention.type == ColumnType::kText) orders.emplace(cells.begin(), cells.end());
    for (const Fit& fit : best_fits(cells, convention)) orders.insert(fit.values);
    return orders;
  };
  const auto orders = orders_of(one);
  return orders.size() == 1 && orders.begin()->size() == cells.size() && orders == orders_of(other);
}

}  // namespace

Convention Convention::learn(CellList cells, bool are_all, Direction direction, const KeyColumn& key,
                             const Layout& layout, const TableOptions& options) {
  if (cells.empty()) return {key.type};
  const auto as = [&](ColumnType chosen) {
    std::vector<Reading> possible = readings_of(cells, chosen, layout, options);
    return Convention{chosen, commonest_unit(cells, possible), possible};
  };
  if (key.type) return as(*key.type);
  const TypeGuess guess = guess_type(cells);
  Convention convention = as(guess.type);
  if (!guess.doubt.empty()) {
    const bool is_harmless =
        are_all &&
        (cells.size() == 1 || (guess.rival && give_one_order(cells, convention, as(*guess.rival))));
    if (is_harmless) return convention;
    return {.type = ColumnType::kText,
            .doubtful_cell = std::string(guess.cell),
            .refusal = advice_for(guess, key)};
  }
  if (guess.type == ColumnType::kText) convention.note = note_on_leading_numbers(cells, key);
  const std::vector<Fit> fits = best_fits(cells, convention);
  if (fits.empty() ||
      !std::ranges::all_of(fits, [&](const Fit& fit) { return is_safe_as_text(fit, convention, direction); }))
    return convention;
  const std::string_view word = fits[0].misfits[0];
  Convention text{.type = ColumnType::kText,
                  .note = concat(quote(word), key.place_in_words, " is not a ", noun_for(guess.type),
                                 ", so the column is compared as text", advice_if_missing(word))};
  if (are_all) return text;
  // The cells that the sample lacks are in order too, if all have one shape that has its greatest digits
  // first.
  text.shape = shape_of(fits[0].values[0]);
  text.refusal = advice_for_mixture(word, key);
  const bool sorts_as_bytes =
      guess.type == ColumnType::kDate
          ? std::string_view("0000-00-00T00:00:00.000000000").starts_with(text.shape) ||
                std::string_view("0000-00-00 00:00:00.000000000").starts_with(text.shape)
          : guess.type == ColumnType::kNumber && text.shape.find_first_not_of("0.,") == std::string::npos;
  return sorts_as_bytes ? text : convention;
}

bool Convention::refuses(std::string_view cell) const {
  if (shape.empty()) return cell.substr(0, CellSample::kLongest) == doubtful_cell;
  return shape_of(cell) != shape && !is_word(cell);
}

std::optional<Value> Convention::parse(std::string_view cell, Reading reading) const {
  std::optional<Value> value = parse_value(cell, reading);
  if (!value || value->form == Form::kOutOfRange) return std::nullopt;
  const bool needs_no_unit =
      value->form == Form::kMissing ||
      (type == ColumnType::kNumber && value->unit.empty() && (value->bits == 0 || is_currency_sign(unit)));
  if (value->unit != unit && !needs_no_unit) value.reset();
  return value;
}

bool Convention::agrees_with_bytes(CellList cells, Reading reading) const {
  return std::ranges::is_sorted(Fit(cells, *this, reading).values);
}

Point Convention::comparable(Point point) const {
  return type == ColumnType::kNumber && point.form == Form::kInteger ? decimal_of(point.bits) : point;
}

}  // namespace sortwire::cli
