#include "client/cli/table/key_columns.h"

#include <algorithm>
#include <span>

#include "client/cli/io/quote.h"
#include "client/cli/table/form.h"

namespace sortwire::cli {
namespace {

std::string list_columns(const Record& record, bool is_header) {
  constexpr size_t kMostListed = 40;
  std::string list = is_header ? "its columns are" : "its first row has";
  for (size_t i = 0; i < std::min(record.width, kMostListed); ++i)
    list += concat(i == 0 ? " " : ", ", i + 1, ' ', quote(record.cells[i]));
  return record.width > kMostListed ? list + ", ..." : list;
}

KeyColumn find_column(const KeyOption& key, const Record& first, const std::optional<ColumnNames>& names,
                      size_t width, const std::string& file_name) {
  const bool is_header = names.has_value();
  std::vector<size_t> matches = names ? names->find(key.column) : std::vector<size_t>();
  if (const size_t number = key.number().value_or(SIZE_MAX); number <= width) matches = {number - 1};
  if (matches.empty()) {
    throw InvalidArgument(
        file_name, " has no column ", quote(key.column), "; ", list_columns(first, is_header),
        width == 1 ? "; if it has more, name their separator with -t" : "",
        key.column.find(':') == std::string::npos
            ? ""
            : "; a key may end in :asc, :desc, :num, :text, :date, :duration, :size, :version or :locale");
  }
  if (matches.size() > 1) {
    throw InvalidArgument(file_name, " has more than one column ", quote(key.column), "; use -k ",
                          matches[0] + 1, " or -k ", matches[1] + 1);
  }
  KeyColumn column{key, matches[0]};
  if (is_header && column.index < first.width) {
    column.place_in_words = " in column " + quote(first.cells[column.index]);
  } else if (width > 1) {
    column.place_in_words = concat(" in column ", column.index + 1);
  }
  return column;
}

}  // namespace

void prefer_names(const std::vector<Sample>& samples, const HeaderSearch& search, TableOptions& options) {
  std::vector<std::pair<const Sample*, ColumnNames>> headers;
  for (const Sample& sample : samples) {
    if (!sample.records().empty() && options.has_header != false)
      headers.emplace_back(&sample, search.first_in(sample));
  }
  const auto meaning_of = [&](const KeyOption& key) -> std::vector<KeyOption> {
    const std::vector<std::vector<KeyOption>> readings = key.as_names();
    for (const auto& [sample, names] : headers) {
      // A whole line such as "1,2" is no name.
      if (key.span && sample->dialect().splitting != Splitting::kSeparator) continue;
      const auto fits = [&, &all = names](const KeyOption& part) {
        return part.number() || !all.find(part.column).empty();
      };
      for (const std::vector<KeyOption>& reading : readings) {
        if (std::ranges::all_of(reading, fits)) return reading;
      }
    }
    return {key};
  };
  std::vector<KeyOption> keys;
  for (const KeyOption& key : options.keys) {
    if (key.column == "0" && options.has_header != true)
      throw InvalidArgument("-k is 0; expected a column's number from 1, or with --header, its name");
    for (const KeyOption& part : meaning_of(key)) keys.emplace_back(part).makes_groups = key.makes_groups;
  }
  options.keys = std::move(keys);
}

RowWidths widths_under(const Record& header, const Sample& sample, const TableOptions& options,
                       const std::string& file_name) {
  const Dialect& dialect = sample.dialect();
  const std::span rows(&header + 1, std::to_address(sample.records().end()));
  const bool has_names =
      std::ranges::any_of(options.keys, [](const KeyOption& key) { return !key.number(); });
  // R writes them. Between commas, the cause is more likely a number such as 1,200.
  const bool has_row_names =
      !rows.empty() && dialect.separator != ',' &&
      std::ranges::all_of(rows, [&](const Record& row) { return row.width == header.cell_count + 1; });
  if (has_row_names && has_names) {
    throw InvalidArgument(
        file_name, ": each row has one cell more than the header, so a name does not tell its column; ",
        list_columns(rows[0], false), "; use --header and a column's number");
  }
  if (dialect.splitting == Splitting::kSeparator)
    return {.most = header.cell_count + (has_row_names && options.has_header ? 1 : 0)};
  if (dialect.splitting != Splitting::kBlanks || !has_names) return {};
  // The last name may have several words, as in the output of df.
  const bool is_filled =
      std::ranges::any_of(rows, [&](const Record& row) { return row.width >= header.width; });
  return {is_filled ? header.width : std::min(header.width, sample.width()),
          sample.is_typed(header.width - 1) ? header.width : SIZE_MAX};
}

void find_keys(const Sample& sample, const Record* header, const TableOptions& options, Layout& layout) {
  const Record& first = header != nullptr ? *header : sample.records().front();
  // As in GNU sort, a flag such as -n is for the start of a row, unless a header offers a choice.
  const bool reads_start = has_any(options.letters, "nghM");
  if (options.keys.empty() && layout.width > 1 &&
      (options.letters.empty() || (reads_start && header != nullptr))) {
    throw InvalidArgument(layout.file_name, " has several columns; ", list_columns(first, header != nullptr),
                          "; choose with -k COLUMN, or take whole lines with -t none");
  }
  const size_t widest = std::ranges::max(sample.records(), {}, [](const Record& record) {
                          return record.cells.size();
                        }).cells.size();
  std::optional<ColumnNames> names;
  if (header != nullptr) names.emplace(*header);
  // With no -k, a flag such as -f is for the whole row.
  const KeyOption whole_row{
      .column = "1", .span = layout.width > 1 && !reads_start ? std::optional(FieldSpan()) : std::nullopt};
  for (const KeyOption& key : options.keys.empty() ? std::vector{whole_row} : options.keys) {
    KeyColumn& column = layout.keys.emplace_back(find_column(key, first, names, widest, layout.file_name));
    column.seems_narrow = sample.has_narrow_values(column.index);
    apply_letters(options, column);
  }
}

}  // namespace sortwire::cli
