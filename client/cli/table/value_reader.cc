#include "client/cli/table/value_reader.h"

#include <algorithm>
#include <chrono>
#include <mutex>

#include "client/cli/table/advice.h"
#include "client/cli/table/decimal.h"
#include "client/cli/table/numbers.h"
#include "client/cli/table/stretches.h"

namespace sortwire::cli {

ValueReader::ValueReader(const Convention& convention, const CellSample& sample, const KeyColumn& key,
                         const Layout& layout, const TableOptions& options)
    : convention_(convention),
      sample_(sample),
      key_(key),
      layout_(layout),
      options_(options),
      readings_(convention.readings) {
  if (readings_.empty()) readings_ = {Reading::kDecimalPoint};
}

ValueColumn ValueReader::read(const Block& block) {
  ValueColumn column(block.size());
  const bool was_in_doubt = is_in_doubt();
  fit(block, column);
  if (has_more_than_integers_) drop_other_readings(block, column);
  if (is_in_doubt()) {
    has_misread_ |= has_read_ && !was_in_doubt;
    for (size_t i = 1; i < readings_.size(); ++i) check_order(block, readings_[i]);
  }
  if (convention_.type == ColumnType::kDate && note_.empty()) note_far_year(block, column);
  has_read_ = true;
  return column;
}

Point ValueReader::point_at(const Block& block, uint64_t row) const {
  const std::optional<Point> point = parse_quickly(block.cell(row, key_.index).text, readings_[0]);
  return point ? *point : value_at(block, row);
}

Value ValueReader::value_at(const Block& block, uint64_t row) const {
  return parse(block.cell(row, key_.index).text, readings_[0]).value_or(Value());
}

std::optional<Value> ValueReader::parse(std::string_view cell, Reading reading) const {
  return options_.says_missing(cell) ? Value() : convention_.parse(cell, reading);
}

// A shortcut for what most cells are.
inline std::optional<Point> ValueReader::parse_quickly(std::string_view cell, Reading reading) const {
  if (convention_.type != ColumnType::kNumber || !convention_.unit.empty() || options_.says_missing(cell))
    return std::nullopt;
  std::optional<Point> point = parse_decimal(cell);
  if (point && !(reading == Reading::kDecimalPoint ? point->is_present() : point->form == Form::kInteger))
    point.reset();
  return point;
}

// Fills the column under the first reading that fits all of the block.
void ValueReader::fit(const Block& block, ValueColumn& column) {
  // If none does, the one that got furthest shows the cell at fault.
  std::pair<uint64_t, Reading> furthest(0, readings_[0]);
  for (std::vector<Reading> left = readings_; !left.empty(); left.erase(left.begin())) {
    const uint64_t misfit = find_first(block.size(), [&, reading = left[0]](uint64_t row) {
      const std::string_view cell = block.cell(row, key_.index).text;
      std::optional<Point> point = parse_quickly(cell, reading);
      if (point && point->form == Form::kInteger) {
        column.forms[row] = Form::kInteger;
        column.bits[row] = point->bits;
        return false;
      }
      if (!point) point = parse(cell, reading);
      if (!point) return true;
      if (point->is_present() && !has_more_than_integers_) has_more_than_integers_ = true;
      column.set(row, *point);
      return false;
    });
    if (misfit == block.size()) {
      if (left != readings_) order_checks_.clear();
      has_misread_ |= left != readings_ && has_read_ && !doubt_.empty();
      readings_ = left;
      return;
    }
    if (misfit > furthest.first) furthest = {misfit, left[0]};
  }
  throw BadRow(
      Misfit{block, furthest.first, key_, layout_, convention_, furthest.second, sample_.cells()}.message());
}

// `column` has the values under the first reading.
void ValueReader::drop_other_readings(const Block& block, const ValueColumn& column) {
  for (size_t i = readings_.size(); i-- > 1;) {
    const auto other = [&](uint64_t row) { return parse(block.cell(row, key_.index).text, readings_[i]); };
    const uint64_t differing = find_first(block.size(), [&](uint64_t row) {
      const std::optional<Value> value = other(row);
      return !value || value->bits != column.bits[row];
    });
    if (differing == block.size()) continue;
    if (find_first(block.size(), [&](uint64_t row) { return !other(row); }) < block.size()) {
      order_checks_.erase(readings_[i]);
      readings_.erase(readings_.begin() + static_cast<ptrdiff_t>(i));
    } else if (doubt_.empty()) {
      doubt_ = describe_cell(block, differing, key_);
      doubt_has_point_ = has_any(block.cell(differing, key_.index).text, ".");
    }
  }
}

bool ValueReader::is_in_doubt() const {
  if (readings_.size() == 1 || doubt_.empty()) return false;
  if (convention_.type == ColumnType::kDate) return true;
  if (layout_.decimal_mark) return layout_.decimal_mark != readings_[0];
  return !doubt_has_point_ || layout_.dialect.separator == ';' || suggests_decimal_comma(convention_.unit);
}

void ValueReader::check_order(const Block& block, Reading other) {
  const OrderCheck empty(convention_.type == ColumnType::kDate ? 86'400 : kCodesPerDecade);
  OrderCheck& all = order_checks_.try_emplace(other, empty).first->second;
  std::mutex mutex;
  in_stretches(block.size(), [&](uint64_t begin, uint64_t end) {
    OrderCheck own = empty;
    for (uint64_t row = begin; row < end; ++row) {
      const Point second = parse(block.cell(row, key_.index).text, other).value_or(Value());
      if (second.is_present())
        own.add(convention_.comparable(point_at(block, row)), convention_.comparable(second));
    }
    const std::lock_guard lock(mutex);
    all.add(own);
  });
}

void ValueReader::note_far_year(const Block& block, const ValueColumn& column) {
  using namespace std::chrono;
  const int64_t far = duration_cast<seconds>((system_clock::now() + years(20)).time_since_epoch()).count();
  const uint64_t row = find_first(
      block.size(), [&](uint64_t i) { return column.bits[i] > far && value_at(block, i).has_short_year; });
  if (row == block.size()) return;
  const year_month_day day(floor<days>(sys_seconds(seconds(column.bits[row]))));
  note_ = concat(describe_cell(block, row, key_), " is read as a date in ", int{day.year()},
                 "; for an earlier century, write its years with four digits");
}

bool ValueReader::must_start_again() {
  if (!std::exchange(has_misread_, false)) return false;
  has_read_ = false;
  order_checks_.clear();
  note_.clear();
  return true;
}

void ValueReader::settle() {
  if (!is_in_doubt()) {
    if (!doubt_.empty()) readings_.resize(1);
    return;
  }
  const auto rival =
      std::ranges::find_if(order_checks_, [](const auto& entry) { return !entry.second.finds_one_order(); });
  if (rival == order_checks_.end()) return;
  if (convention_.type != ColumnType::kDate)
    throw InvalidArgument(
        doubt_,
        " could have a decimal mark or a thousands separator; add --decimal point or --decimal comma");
  const std::map<Reading, const char*> names = {
      {Reading::kDayFirst, "dmy"}, {Reading::kMonthFirst, "mdy"}, {Reading::kYearFirst, "ymd"}};
  std::string flags;
  for (const Reading reading : readings_)
    flags += concat(flags.empty() ? "" : " or ", "--date-order ", names.at(reading));
  throw InvalidArgument(doubt_, " could be more than one date; add ", flags);
}

}  // namespace sortwire::cli
