#include "client/cli/table/key_reader.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "client/cli/io/quote.h"
#include "client/cli/stretches.h"
#include "client/cli/table/dates.h"
#include "client/cli/table/durations.h"
#include "client/cli/table/guess.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

// The different cells among some from all over the block, other than missing ones.
std::vector<std::string_view> sample_of(const Block& block, size_t column) {
  constexpr uint64_t kPlaces = 1000;
  std::set<std::string_view> cells;
  const uint64_t stride = std::max<uint64_t>(block.size() / kPlaces, 1);
  for (uint64_t row = 0; row < block.size();) {
    const std::string_view cell = block.cell(row, column).text;
    const bool is_present = !is_missing(cell, ColumnType::kNumber);
    if (is_present) cells.insert(cell);
    row += is_present ? stride : 1;
  }
  return {cells.begin(), cells.end()};
}

// In dates such as 24/01/15, the years are what varies least.
bool may_start_with_years(const std::vector<std::string_view>& sample) {
  std::set<std::string_view> firsts;
  std::set<std::string_view> lasts;
  for (const std::string_view cell : sample) {
    if (cell.size() < 8 || is_digit(cell[2]) || (cell.size() > 8 && is_digit(cell[8]))) return false;
    firsts.insert(cell.substr(0, 2));
    lasts.insert(cell.substr(6, 2));
  }
  return firsts.size() < lasts.size();
}

// A shortcut for what most cells are. Returns whether this is one.
bool read_plain(std::string_view cell, Reading reading, ValueColumn& column, uint64_t row) {
  int64_t integer = 0;
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), integer);
  if (error != std::errc()) return false;
  const bool is_integer = stop == cell.data() + cell.size();
  double real = 0;
  if (!is_integer &&
      (*stop != '.' || reading != Reading::kDecimalPoint || parse_whole(cell, real) != std::errc()))
    return false;
  column.forms[row] = is_integer ? Form::kSigned : Form::kFloat;
  column.bits[row] = is_integer ? static_cast<uint64_t>(integer) : std::bit_cast<uint64_t>(real);
  return true;
}

std::string shell_word(const std::string& text) {
  const bool is_plain = std::ranges::all_of(
      text, [](char letter) { return std::isalnum(static_cast<uint8_t>(letter)) != 0 || letter == '_'; });
  return is_plain ? text : quote(text);
}

}  // namespace

KeyReader::KeyReader(const KeyColumn& key, const Layout& layout, const TableOptions& options)
    : key_(key),
      options_(options),
      usual_decimal_mark_(layout.decimal_mark),
      has_semicolons_(layout.dialect.separator == ';'),
      type_(key.option.type) {
  if (!type_ && options.is_numeric && !key.option.has_own_letters) type_ = ColumnType::kNumber;
}

void KeyReader::add_codes(const Block& block, Direction direction, std::vector<Codes>& keys) {
  if (type_ != ColumnType::kText && readings_.empty()) learn(block);
  if (type_ == ColumnType::kText) return keys.push_back(text_codes(block, key_, direction));
  ValueColumn values = read(block);
  values.unify(false);
  cli::add_codes(values, direction, keys);
}

ValueColumn KeyReader::read(const Block& block) {
  ValueColumn column(block.size());
  if (type_ == ColumnType::kDate) column.remainders = Array<int32_t>(block.size());
  if (readings_.empty()) {
    parse_all(block, Reading::kDecimalPoint, column);
    return column;
  }
  // If none fits, the one that got furthest shows the cell at fault.
  std::pair<uint64_t, Reading> furthest(0, readings_[0]);
  for (; !readings_.empty(); readings_.erase(readings_.begin())) {
    const uint64_t row = parse_all(block, readings_[0], column);
    if (row == block.size()) break;
    if (row > furthest.first) furthest = {row, readings_[0]};
  }
  if (readings_.empty()) refuse(block, furthest.first, furthest.second);
  if (has_more_than_integers_) drop_other_readings(block, column);
  if (readings_.size() > 1 && !doubt_.empty()) settle_doubt(block);
  if (std::ranges::all_of(column.remainders, [](int32_t remainder) { return remainder == 0; }))
    column.remainders = {};
  return column;
}

void KeyReader::learn(const Block& block) {
  const std::vector<std::string_view> sample = sample_of(block, key_.index);
  if (sample.empty()) return;
  if (!type_) {
    const TypeGuess guess = guess_type(sample);
    if (!guess.doubt.empty()) {
      throw InvalidArgument(
          block.place(&guess.cell.front()), ": ", quote(guess.cell), key_.whereabouts, ' ', guess.doubt,
          guess.rival ? concat("; use ", flag_for(*guess.rival), " or ") : "; rewrite it, or use ",
          flag_for(guess.type));
    }
    type_ = guess.type;
  }
  if (type_ == ColumnType::kText) return;
  learn_readings(sample);

  std::map<std::string_view, size_t> units;
  for (const std::string_view cell : sample) {
    for (const Reading reading : readings_) {
      if (const std::optional<Value> value = parse_value(cell, reading);
          value && value->form < Form::kMissing)
        ++units[value->unit];
    }
  }
  const auto weight = [](const auto& entry) {
    return std::pair(is_currency_sign(entry.first), entry.second);
  };
  if (!units.empty()) unit_ = std::ranges::max_element(units, {}, weight)->first;
}

void KeyReader::learn_readings(const std::vector<std::string_view>& sample) {
  const auto any_has = [&](char separator) {
    return std::ranges::any_of(sample, [&](std::string_view cell) {
      return cell.substr(0, 3).find(separator) != std::string_view::npos;
    });
  };
  if (type_ == ColumnType::kDuration) {
    readings_ = {Reading::kElapsed};
  } else if (const std::optional<Reading> given =
                 type_ == ColumnType::kNumber ? options_.decimal_mark : options_.date_order) {
    readings_ = {*given};
  } else if (type_ == ColumnType::kNumber) {
    readings_ = {Reading::kDecimalPoint, Reading::kDecimalComma};
    if (usual_decimal_mark_ == readings_[1]) std::swap(readings_[0], readings_[1]);
  } else if (any_has('.') && !any_has('/') && !any_has('-') && !may_start_with_years(sample)) {
    readings_ = {Reading::kDayFirst};  // Nobody writes the month first with dots.
  } else {
    readings_ = {Reading::kDayFirst, Reading::kMonthFirst};
    if (any_has('-') || may_start_with_years(sample)) readings_.push_back(Reading::kYearFirst);
  }
}

// Nothing if the cell does not fit the column.
std::optional<Value> KeyReader::parse(std::string_view cell, Reading reading) const {
  const std::optional<Value> value = parse_value(cell, reading);
  if (!value || value->form == Form::kOutOfRange) return std::nullopt;
  const bool needs_no_unit =
      value->form == Form::kMissing ||
      (type_ == ColumnType::kNumber && value->unit.empty() && (value->bits == 0 || is_currency_sign(unit_)));
  return value->unit == unit_ || needs_no_unit ? value : std::nullopt;
}

// Returns the first row that does not fit, or else the number of rows.
uint64_t KeyReader::parse_all(const Block& block, Reading reading, ValueColumn& column) {
  const bool is_plain = type_ == ColumnType::kNumber && unit_.empty();
  return find_first(block.size(), [&](uint64_t row) {
    const std::string_view cell = block.cell(row, key_.index).text;
    if (is_plain && read_plain(cell, reading, column, row)) {
      if (column.forms[row] == Form::kFloat && !has_more_than_integers_) has_more_than_integers_ = true;
      return false;
    }
    const std::optional<Value> value = parse(cell, reading);
    if (!value) return true;
    if (value->form != Form::kMissing && !has_more_than_integers_) has_more_than_integers_ = true;
    column.forms[row] = value->form;
    column.bits[row] = value->bits;
    if (!column.remainders.empty()) column.remainders[row] = value->nanoseconds;
    return false;
  });
}

// `column` has the values under the first reading.
void KeyReader::drop_other_readings(const Block& block, const ValueColumn& column) {
  for (size_t i = readings_.size(); i-- > 1;) {
    const auto other = [&](uint64_t row) { return parse(block.cell(row, key_.index).text, readings_[i]); };
    const uint64_t differing = find_first(block.size(), [&](uint64_t row) {
      const std::optional<Value> value = other(row);
      return !value || value->bits != column.bits[row];
    });
    if (differing == block.size()) continue;
    if (find_first(block.size(), [&](uint64_t row) { return !other(row); }) < block.size()) {
      readings_.erase(readings_.begin() + static_cast<ptrdiff_t>(i));
    } else if (doubt_.empty()) {
      doubt_ = describe(block, differing);
      doubt_has_point_ = block.cell(differing, key_.index).text.find('.') != std::string_view::npos;
    }
  }
}

void KeyReader::settle_doubt(const Block& block) {
  if (type_ == ColumnType::kDate) {
    const std::map<Reading, const char*> names = {
        {Reading::kDayFirst, "dmy"}, {Reading::kMonthFirst, "mdy"}, {Reading::kYearFirst, "ymd"}};
    throw InvalidArgument(doubt_, " could be more than one date; add --date-order ", names.at(readings_[0]),
                          " or --date-order ", names.at(readings_[1]));
  }
  // If every number has one mark and three digits after it, both readings give the same order.
  const auto is_certain = [&](uint64_t row) {
    const std::string_view cell = block.cell(row, key_.index).text;
    const Value value = parse(cell, readings_[0]).value_or(Value());
    return value.form != Form::kMissing && (value == parse(cell, readings_[1]) ||
                                            (cell.find('.') != std::string_view::npos) != doubt_has_point_);
  };
  if (usual_decimal_mark_ == readings_[0] ||
      (!usual_decimal_mark_ && doubt_has_point_ && !has_semicolons_ && !suggests_decimal_comma(unit_))) {
    readings_.resize(1);
  } else if (find_first(block.size(), is_certain) < block.size()) {
    throw InvalidArgument(
        doubt_,
        " could have a decimal mark or a thousands separator; add --decimal point or --decimal comma");
  }
}

std::string KeyReader::flag_for(ColumnType type) const {
  return concat("-k ", shell_word(key_.option.column), ':', name_of(type));
}

std::string KeyReader::describe(const Block& block, uint64_t row) const {
  const Cell cell = block.cell(row, key_.index);
  return concat(block.place(block.start(row)), ": ", quote(cell.unquoted()), key_.whereabouts);
}

void KeyReader::refuse(const Block& block, uint64_t row, Reading reading) const {
  const bool is_number = type_ == ColumnType::kNumber;
  const std::string_view cell = block.cell(row, key_.index).text;
  const std::optional<Value> value = parse_value(cell, reading);
  std::string fault =
      is_number ? "is not a number" : concat("is not a ", name_of(type_.value_or(ColumnType::kDate)));
  if (value && value->form == Form::kOutOfRange) {
    fault = is_number ? "is outside the range of a 64-bit integer or float"
                      : "is not in the calendar, read like the dates above it";
  } else if (value && !unit_.empty()) {
    fault = concat("differs from the others, which have ", is_number ? quote(unit_) : unit_);
  } else if (value && !is_number) {
    fault = concat("has ", value->unit, ", unlike the others");
  } else if (is_number && !value && classify(cell) == ColumnType::kNumber) {
    fault = concat("is not a number with a decimal ", reading == Reading::kDecimalPoint ? "point" : "comma",
                   " (see --decimal)");
  }
  const bool has_durations = is_number ? !unit_.empty() && parse_duration("1" + unit_) : unit_ == kUndated;
  const bool may_be_several = key_.whereabouts.empty() && count_of(' ', cell) > 0;
  throw InvalidArgument(
      describe(block, row), ' ', fault, "; correct it, ",
      may_be_several ? "split it into columns with -t blanks, " : "",
      has_durations && parse_duration(cell) ? concat("use ", flag_for(ColumnType::kDuration), ", ") : "",
      "or compare the column as text with ", flag_for(ColumnType::kText));
}

}  // namespace sortwire::cli
