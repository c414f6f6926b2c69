#include "client/cli/table/header.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "client/cli/io/quote.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

// Whether a record that has another after it could be a title.
bool is_set_apart(const Record& record, const Sample& sample) {
  return record.width < sample.width() || record.text.starts_with('#') || record.is_followed_by_blank;
}

const Record& skip_titles(const Sample& sample) {
  const std::vector<Record>& records = sample.records();
  if (!sample.has_typed_column()) {
    const auto first =
        std::ranges::find_if(records, [&](const Record& record) { return record.width >= sample.width(); });
    return *first;
  }
  // The titles end at the last break before the values begin.
  const Record* first = records.data();
  for (size_t i = 0; i + 1 < records.size(); ++i) {
    if (sample.has_values(records[i]) && records[i].width >= sample.width() && !sample.has_labels(records[i]))
      break;
    if (is_set_apart(records[i], sample) && sample.has_labels(records[i + 1]) &&
        (records[i].width < sample.width() || records[i].text.starts_with('#') ||
         !sample.has_values(records[i + 1])))
      first = &records[i + 1];
  }
  return *first;
}

size_t counted_cells(const Record& record, size_t first) {
  const std::span cells(record.cells.data(), record.width);
  const auto start = std::ranges::find(cells, std::to_string(first));
  size_t next = first;
  const auto is_next = [&](const std::string& cell) { return cell == std::to_string(next++); };
  return std::all_of(start, cells.end(), is_next) ? cells.end() - start : 0;
}

// pandas numbers the columns that have no names: ",0", "team,0,1,2", or "0,1" above decimals.
bool has_counted_names(const std::vector<Record>& records) {
  const Record& top = records[0];
  const std::span rows = std::span(records).subspan(1);
  const size_t from_zero = counted_cells(top, 0);
  const size_t count = std::max(from_zero, counted_cells(top, 1));
  const auto has_decimals = [&](const Record& row) {
    return row.width == top.width &&
           std::ranges::all_of(std::span(row.cells).subspan(top.width - count, count),
                               [](const std::string& cell) { return has_any(cell, ".,"); });
  };
  const auto counts_too = [&](const Record& row) { return counted_cells(row, 0) == from_zero; };
  if (count > 1 && std::ranges::all_of(rows, has_decimals)) return true;
  return from_zero > 0 && from_zero < top.width && (top.cells[0].empty() || from_zero > 2) &&
         std::ranges::none_of(rows, counts_too);
}

bool has_fraction(const std::string& cell) {
  return has_any(cell, ".,") && classify(cell) == ColumnType::kNumber;
}

// Whether the first record's numbers or dates may be the columns' names: "land,2023,2024" or "name,25%".
bool has_values_as_names(const Sample& sample) {
  const std::vector<Record>& records = sample.records();
  if (records.size() < 2) return false;
  if (has_counted_names(records)) return true;
  const auto kind_of = [](const std::string& cell) {
    const bool is_year =
        cell.size() == 4 && std::ranges::all_of(cell, is_digit) && cell >= "1900" && cell < "2100";
    const Value number = parse_value(cell, Reading::kDecimalPoint).value_or(Value());
    return std::tuple(classify(cell), is_year, number.unit == "%");
  };
  size_t values = 0;
  for (size_t i = 0; i < records[0].width; ++i) {
    if (!sample.is_typed(i) || !classify(records[0].cells[i])) continue;
    ++values;
    const auto is_alike = [&](const Record& row) {
      // Whole numbers above fractions may be names too, as in "site,10,20".
      const bool is_finer =
          i < row.width && has_fraction(row.cells[i]) && !has_any(records[0].cells[i], ".,");
      return i < row.width && !is_finer && kind_of(row.cells[i]) == kind_of(records[0].cells[i]);
    };
    if (std::any_of(records.begin() + 1, records.end(), is_alike)) return false;
  }
  return values > (sample.dialect().splitting == Splitting::kSeparator ? 0 : 1);
}

// Above a single column, "#DIV/0!" or "about 12" may be a damaged value, and any word may be one of a list of
// texts.
bool may_be_a_value(const Record& record, const Sample& sample, const TableOptions& options) {
  const std::string& cell = record.cells[0];
  const bool is_list_of_texts = !options.keys.empty() && options.keys[0].type == ColumnType::kText;
  return sample.width() == 1 && (is_list_of_texts || cell.ends_with('!') ||
                                 classify(cell.substr(cell.rfind(' ') + 1)) == ColumnType::kNumber);
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

}  // namespace

ColumnNames::ColumnNames(const Record& header) : header_(header) {
  for (size_t i = 0; i < header.width; ++i) {
    const std::string_view cell = header.cells[i];
    by_lower_case_.emplace(in_lower_case(cell), i);
    // NumPy writes its header as a comment.
    if (i == 0 && cell.starts_with('#')) by_lower_case_.emplace(in_lower_case(trim(cell.substr(1))), i);
  }
}

std::vector<size_t> ColumnNames::find(std::string_view name) const {
  std::vector<size_t> exact;
  std::vector<size_t> alike;
  for (auto [i, end] = by_lower_case_.equal_range(in_lower_case(trim(name))); i != end; ++i)
    (header_.cells[i->second] == name ? exact : alike).push_back(i->second);
  return exact.empty() ? alike : exact;
}

const Record* HeaderSearch::by_names(const Sample& sample) const {
  const auto is_name = [&](const KeyOption& key) { return key.number().value_or(SIZE_MAX) > sample.width(); };
  if (options.has_header == false || std::ranges::none_of(options.keys, is_name)) return nullptr;
  const auto has_names = [&](const Record& record) {
    const ColumnNames names(record);
    return std::ranges::all_of(
        options.keys, [&](const KeyOption& key) { return !is_name(key) || !names.find(key.column).empty(); });
  };
  if (sample.records().empty()) return nullptr;
  // A title may have the name too, and so may a row.
  if (const Record& likeliest = skip_titles(sample); !options.title_lines && has_names(likeliest))
    return &likeliest;
  for (const Record& record : sample.records()) {
    const bool is_first = &record == sample.records().data();
    if (has_names(record) && (is_first || sample.has_labels(record) || (&record - 1)->is_followed_by_blank))
      return &record;
    if (options.title_lines || (sample.has_values(record) && !is_set_apart(record, sample))) break;
  }
  return nullptr;
}

const Record& HeaderSearch::first_in(const Sample& sample) const {
  return options.title_lines ? sample.records().front() : skip_titles(sample);
}

const Record* HeaderSearch::above_values(const Sample& sample) const {
  if (options.has_header == false || sample.records().empty()) return nullptr;
  const Record& first = first_in(sample);
  const bool is_header = sample.has_labels(first) && !sample.has_values(first) &&
                         first.width >= sample.width() && !may_be_a_value(first, sample, options);
  return is_header ? &first : nullptr;
}

const Record* HeaderSearch::in(const Sample& sample) const {
  if (options.has_header == false) return nullptr;
  if (const Record* named = by_names(sample)) return named;
  const Record& first = first_in(sample);
  const bool has_labels = sample.has_labels(first);
  const bool has_values = sample.has_values(first);
  const bool is_narrow = first.width < sample.width();
  if (options.has_header || above_values(sample) != nullptr) return &first;

  // With a name that is wrong, the list of columns is the better message.
  if (std::ranges::any_of(options.keys, [](const KeyOption& key) { return !key.number(); }))
    return has_values ? nullptr : &first;
  const bool is_like_a_list = !is_named_as_table && sample.dialect().splitting != Splitting::kSeparator;
  const bool is_row = sample.has_typed_column()
                          ? !has_labels && (has_values || !is_narrow) && !has_values_as_names(sample)
                          : is_like_a_list;
  if (is_row) return nullptr;
  if (options.keys.empty() && sample.width() > 1) return &first;
  const auto line = 1 + std::count(text.begin(), first.text.begin(), sample.dialect().newline);
  throw InvalidArgument(file_name, ":", line, ": cannot tell whether ",
                        quote(trim(first.text.substr(0, first.text.find('\n')))),
                        " is a header; add --header or --no-header",
                        is_narrow ? concat(", or --title-lines ", line) : "");
}

}  // namespace sortwire::cli
