#include "client/cli/table/sample.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "client/cli/table/guess.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

// Markdown and databases draw one under a header.
bool is_rule(std::string_view line) {
  return line.find("---") != std::string_view::npos &&
         line.find_first_not_of("-|+: \t\r\n") == std::string_view::npos;
}

}  // namespace

Sample::Sample(std::string_view text, const Dialect& dialect, const TableOptions& options)
    : dialect_(dialect), options_(&options) {
  constexpr size_t kMostRecords = 200;
  constexpr size_t kEnoughBytes = size_t{1} << 20;
  const bool has_columns =
      dialect.splitting == Splitting::kSeparator || dialect.splitting == Splitting::kBlanks;
  size_t empty_bytes = 0;
  for (size_t bytes = 0;
       !text.empty() && records_.size() < kMostRecords && std::max(bytes, empty_bytes) < kEnoughBytes;) {
    Cells cells(text, dialect);
    Record record;
    while (const std::optional<Cell> cell = cells.next()) {
      // NumPy writes a header as "# x y".
      if (dialect.splitting == Splitting::kBlanks && record.cells.empty() && cell->text == "#") continue;
      if (++record.cell_count > kMostColumns) continue;
      // No name and no value is so long.
      record.cells.push_back(Cell{cell->text.substr(0, kEnoughBytes), cell->escape}.unquoted());
      if (!cell->text.empty()) record.width = record.cells.size();
    }
    record.text = cells.record();
    text.remove_prefix(record.text.size());
    if (has_columns && !records_.empty() && !records_.back().is_followed_by_blank && is_rule(record.text)) {
      records_.back().text = {records_.back().text.begin(), record.text.end()};
    } else if (record.width > 0) {
      bytes += record.text.size();
      records_.push_back(std::move(record));
    } else {
      empty_bytes += record.text.size();
      if (!records_.empty()) records_.back().is_followed_by_blank = true;
    }
  }
  has_used_all_ = text.empty();
  if (!records_.empty()) measure();
}

void Sample::measure() {
  // Titles and the header are among the first records, so the rest speak for the table.
  const std::span body = std::span(records_).subspan(records_.size() / 2);
  const auto most_common = [&](const auto& count_of) {
    std::map<size_t, size_t, std::greater<>> tally;
    for (const Record& record : body) ++tally[count_of(record)];
    return std::ranges::max_element(tally, {}, [](const auto& entry) { return entry.second; })->first;
  };
  const auto cell_count = [](const Record& record) { return record.cell_count; };
  width_ = most_common([](const Record& record) { return record.width; });
  const size_t split_count = std::ranges::count_if(body, [](size_t count) { return count > 1; }, cell_count);
  if (const size_t count = most_common(cell_count); 2 * split_count > body.size())
    score_ = std::ranges::count(records_, count, cell_count);

  std::vector<int> balance(std::ranges::max(body, {}, &Record::width).width);
  is_typed_.resize(balance.size());
  for (const Record& record : body) {
    for (size_t i = 0; i < record.width; ++i) {
      const std::optional<ColumnType> type = type_of(record.cells[i]);
      if (type) balance[i] += type == ColumnType::kText ? -1 : 1;
      if (type && type != ColumnType::kText) is_typed_[i] = true;
    }
  }
  for (size_t i = 0; i < balance.size(); ++i) is_typed_[i] = is_typed_[i] && balance[i] >= 0;
}

bool Sample::has_typed_column() const { return std::ranges::count(is_typed_, true) > 0; }

bool Sample::has_in_typed_column(const Record& record, bool text) const {
  for (size_t i = 0; i < std::min(record.width, is_typed_.size()); ++i) {
    const std::optional<ColumnType> type = is_typed_[i] ? type_of(record.cells[i]) : std::nullopt;
    if (type && (type == ColumnType::kText) == text) return true;
  }
  return false;
}

bool Sample::has_narrow_values(size_t column) const {
  constexpr size_t kLongest = 21;
  return is_typed(column) && std::none_of(records_.begin() + 1, records_.end(), [&](const Record& record) {
           return column < record.width && record.cells[column].size() > kLongest;
         });
}

std::optional<Reading> Sample::decimal_mark() const {
  std::set<Reading> shown;
  for (const Record& record : records_) {
    for (const std::string& cell : record.cells) {
      const bool has_point = parse_number(cell, Reading::kDecimalPoint).has_value();
      if (has_point != parse_number(cell, Reading::kDecimalComma).has_value() && !is_month_dot_year(cell))
        shown.insert(has_point ? Reading::kDecimalPoint : Reading::kDecimalComma);
    }
  }
  return shown.size() == 1 ? std::optional(*shown.begin()) : std::nullopt;
}

}  // namespace sortwire::cli
