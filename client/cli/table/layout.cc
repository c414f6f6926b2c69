#include "client/cli/table/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "client/cli/io/formats.h"
#include "client/cli/io/quote.h"
#include "client/cli/table/gnu_keys.h"
#include "client/cli/table/header.h"
#include "client/cli/table/sample.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

void check_is_text(std::string_view start, const std::string& file_name) {
  const std::string_view first = start.substr(0, 64);
  if (first.starts_with("\xff\xfe") || first.starts_with("\xfe\xff"))
    throw InvalidArgument(file_name, ": the text is UTF-16; add --encoding UTF-16");
  if (const size_t zero = first.find('\0'); zero != std::string_view::npos) {
    throw InvalidArgument(file_name,
                          ": this has zero bytes, so it is not plain text; if it is UTF-16, add --encoding ",
                          zero % 2 == 0 ? "UTF-16BE" : "UTF-16LE");
  }
}

void check_is_not_json(const Sample& sample, const std::string& file_name) {
  const auto is_object = [](const Record& record) {
    const std::string_view line = trim(record.text.substr(0, record.text.find('\n')));
    return line.starts_with('{') && line.ends_with('}') && trim(line.substr(1)).starts_with('"');
  };
  if (sample.width() > 1 && std::ranges::all_of(sample.records(), is_object))
    throw InvalidArgument(file_name, " is JSON Lines, whose fields are not columns; ",
                          advice_for_python("polars.read_ndjson"));
}

std::string_view line_ending_of(std::string_view text, bool has_quotes) {
  // A file whose lines end in a carriage return alone may still have line feeds, inside quotes.
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (has_quotes && text[i] == '"') is_quoted = !is_quoted;
    if (is_quoted || (text[i] != '\r' && text[i] != '\n')) continue;
    const size_t end = text.find_first_not_of('\r', i);
    if (end == std::string_view::npos || text[end] != '\n') return "\r";
    return end == i ? "\n" : "\r\n";
  }
  return "\n";
}

bool has_table_extension(std::string_view name) {
  name = without_compression(name);
  return has_extension(name, ".csv") || has_extension(name, ".tsv");
}

// Commas and spaces also occur inside a single value: 1,234 or Jan 5, 2024.
bool splits_single_values(const Sample& split, const Sample& whole) {
  const std::span body = std::span(whole.records()).subspan(whole.records().size() / 2);
  const auto is = [](ColumnType type) {
    return [type](const Record& line) { return classify(line.cells[0]).value_or(type) == type; };
  };
  if (std::ranges::all_of(body, is(ColumnType::kDate))) return true;
  // If every line splits alike, they are more likely columns.
  return std::ranges::all_of(body, is(ColumnType::kNumber)) && split.score() < split.records().size() &&
         whole.records().size() == split.records().size() && split.records().front().width <= split.width() &&
         (split.records().front().width == 1 || whole.has_values(whole.records().front()));
}

// The likeliest first.
std::vector<Sample> sample_dialects(std::string_view text, char newline, const std::string& file_name,
                                    const TableOptions& options) {
  const auto sample_by = [&](Splitting splitting, char separator) {
    return Sample(text, {splitting, separator, newline, options.has_quotes != false}, options);
  };
  if (options.dialect) return {sample_by(options.dialect->splitting, options.dialect->separator)};
  std::vector<Sample> samples;
  // A tab or semicolon seldom occurs by chance, so where it splits every row, titles cannot outvote it.
  for (const char separator : {'\t', ';', '|', ','})
    samples.push_back(sample_by(Splitting::kSeparator, separator));
  std::ranges::stable_sort(samples, std::greater(), [](const Sample& sample) {
    const bool has_header = std::ranges::any_of(sample.records(), [&](const Record& record) {
      return record.width >= sample.width() && sample.has_labels(record);
    });
    return std::pair(sample.score() > 0 && has_header && sample.dialect().separator != ',', sample.score());
  });
  if (!has_table_extension(file_name)) samples.push_back(sample_by(Splitting::kBlanks, ' '));
  std::erase_if(samples, [](const Sample& sample) { return sample.score() == 0; });
  Sample whole = sample_by(Splitting::kOneColumn, '\n');
  if (options.decimal_mark == Reading::kDecimalComma && whole.has_typed_column())
    std::erase_if(samples, [](const Sample& sample) { return sample.dialect().separator == ','; });
  const bool wants_later_column =
      std::ranges::any_of(options.keys, [](const KeyOption& key) { return key.number() > 1; });
  const bool is_likeliest =
      !samples.empty() && !wants_later_column && splits_single_values(samples[0], whole);
  samples.insert(is_likeliest ? samples.begin() : samples.end(), std::move(whole));
  return samples;
}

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
    column.whereabouts = " in column " + quote(first.cells[column.index]);
  } else if (width > 1) {
    column.whereabouts = concat(" in column ", column.index + 1);
  }
  return column;
}

// Between blanks, a name tells its column only if the rows have the header's cells. More words at the end, as
// in the output of ps, do no harm.
RowWidths widths_under(const Record& header, const Sample& sample, const TableOptions& options,
                       const std::string& file_name) {
  const Dialect& dialect = sample.dialect();
  const std::span rows(&header + 1, std::to_address(sample.records().end()));
  const bool has_names =
      std::ranges::any_of(options.keys, [](const KeyOption& key) { return !key.number(); });
  // As R writes them. Between commas, the cause is more likely a number such as 1,200.
  const bool has_row_names =
      !rows.empty() && dialect.separator != ',' &&
      std::ranges::all_of(rows, [&](const Record& row) { return row.width == header.cells.size() + 1; });
  if (has_row_names && has_names) {
    throw InvalidArgument(
        file_name, ": each row has one cell more than the header, so a name does not tell its column; ",
        list_columns(rows[0], false), "; use --header and a column's number");
  }
  if (dialect.splitting == Splitting::kSeparator)
    return {.most = header.cells.size() + (has_row_names && options.has_header ? 1 : 0)};
  if (dialect.splitting != Splitting::kBlanks || !has_names) return {};
  // The last name may have several words, as in the output of df.
  const bool is_filled =
      std::ranges::any_of(rows, [&](const Record& row) { return row.width >= header.width; });
  return {is_filled ? header.width : std::min(header.width, sample.width()),
          sample.is_typed(header.width - 1) ? header.width : SIZE_MAX};
}

// As in "a 1,500", or a log's "10:00:00,123 INFO".
void check_commas_separate(const Sample& chosen, const std::vector<Sample>& samples,
                           const std::string& file_name) {
  const auto has_commas_within_numbers = [](const Record& record) {
    const std::string_view text = record.text;
    for (size_t i = text.find(','); i != std::string_view::npos; i = text.find(',', i + 1)) {
      if (i == 0 || i + 1 == text.size() || !is_digit(text[i - 1]) || !is_digit(text[i + 1])) return false;
    }
    return true;
  };
  const auto is_blanks = [](const Sample& sample) {
    return sample.dialect().splitting == Splitting::kBlanks;
  };
  if (chosen.dialect().separator == ',' && std::ranges::any_of(samples, is_blanks) &&
      std::ranges::all_of(chosen.records(), has_commas_within_numbers))
    throw InvalidArgument(file_name,
                          ": either commas or blanks could separate its columns; add -t , or -t blanks");
}

// Excel reads a first line such as "sep=;".
void take_declared_separator(std::string_view& text, std::string_view line_ending, TableOptions& options) {
  constexpr std::string_view kDeclaration = "sep=";
  if (!text.starts_with(kDeclaration) || text.find(line_ending) != kDeclaration.size() + 1) return;
  if (!options.dialect) options.dialect = parse_separator(text.substr(kDeclaration.size(), 1));
  if (!options.title_lines) text.remove_prefix(kDeclaration.size() + 1 + line_ending.size());
}

// Takes what is known to come before the header: a byte order mark, a separator's name and titles. Returns
// the file's line ending.
std::string_view take_top(std::string_view& text, const std::string& file_name, TableOptions& options) {
  check_is_text(text, file_name);
  text.remove_prefix(text.starts_with("\ufeff") ? 3 : 0);
  const std::string_view line_ending = line_ending_of(text, options.has_quotes != false);
  take_declared_separator(text, line_ending, options);
  for (uint64_t i = 0; i < options.title_lines.value_or(0) && !text.empty(); ++i)
    text.remove_prefix(std::min(text.find(line_ending.back()), text.size() - 1) + 1);
  text = without_footer(text, line_ending.back(), options.footer_lines);
  return line_ending;
}

void prefer_plain_names(const std::vector<Sample>& samples, const HeaderSearch& search,
                        TableOptions& options) {
  for (KeyOption& key : options.keys) {
    if (key.column == "0" && options.has_header != true)
      throw InvalidArgument("-k is 0; expected a column's number from 1, or with --header, its name");
    const std::optional<KeyOption> name = key.as_plain_name();
    if (!name) continue;
    const TableOptions alone{
        .keys = {*name}, .has_header = options.has_header, .title_lines = options.title_lines};
    const HeaderSearch for_name{alone, search.file_name, search.text, search.is_named_as_table};
    if (std::ranges::any_of(samples,
                            [&](const Sample& sample) { return for_name.by_names(sample) != nullptr; }))
      key = *name;
  }
}

void find_keys(const Sample& sample, const Record* header, const TableOptions& options, Layout& layout) {
  const Record& first = header != nullptr ? *header : sample.records().front();
  if (options.keys.empty() && layout.width > 1 &&
      (options.letters.empty() || has_any(options.letters, "nghM"))) {
    throw InvalidArgument(layout.file_name, " has several columns; ", list_columns(first, header != nullptr),
                          "; choose with -k COLUMN, or take whole lines with -t none");
  }
  const size_t widest = std::ranges::max(sample.records(), {}, [](const Record& record) {
                          return record.cells.size();
                        }).cells.size();
  std::optional<ColumnNames> names;
  if (header != nullptr) names.emplace(*header);
  // With no -k, a flag such as -f is for the whole row.
  const KeyOption whole_row{.column = "1",
                            .span = layout.width > 1 ? std::optional(FieldSpan()) : std::nullopt};
  for (const KeyOption& key : options.keys.empty() ? std::vector{whole_row} : options.keys) {
    KeyColumn& column = layout.keys.emplace_back(find_column(key, first, names, widest, layout.file_name));
    column.seems_narrow = sample.has_narrow_values(column.index);
    apply_letters(options, column);
  }
}

}  // namespace

std::string_view without_footer(std::string_view text, char newline, uint64_t lines) {
  if (lines == 0) return text;
  while (!text.empty()) {
    const size_t start = text.substr(0, text.size() - 1).rfind(newline) + 1;
    if (text.find_first_not_of(" \t\r\n", start) != std::string_view::npos && lines-- == 0) break;
    text = text.substr(0, start);
  }
  return text;
}

std::optional<Layout> find_layout(std::string_view start, MoreText more, const std::string& file_name,
                                  const TableOptions& given) {
  TableOptions options = given;
  std::string_view text = start;
  Layout layout{.file_name = file_name,
                .footer_lines = options.footer_lines,
                .keeps_empty_rows = options.keeps_empty_rows,
                .line_ending = take_top(text, file_name, options)};
  layout.head = {start.begin(), text.begin()};

  const std::vector<Sample> samples = sample_dialects(text, layout.line_ending.back(), file_name, options);
  if (more == MoreText::kToBeHad && std::ranges::any_of(samples, &Sample::has_used_all)) return std::nullopt;
  const HeaderSearch search{options, file_name, start, has_table_extension(file_name)};
  prefer_plain_names(samples, search, options);
  if (!search.is_named_as_table && !text.empty() && take_as_plain_lines(samples, options, layout))
    return layout;
  const auto names_fit =
      std::ranges::find_if(samples, [&](const Sample& sample) { return search.by_names(sample) != nullptr; });
  const Sample& sample = names_fit == samples.end() ? samples.front() : *names_fit;
  layout.dialect = sample.dialect();
  if (sample.records().empty()) return layout;

  if (!options.dialect) check_is_not_json(sample, file_name);
  check_commas_separate(sample, samples, file_name);
  const Record* header = search.in(sample);
  const bool is_list =
      layout.dialect.splitting == Splitting::kOneColumn && header == nullptr && !search.is_named_as_table;
  layout.doubts_quotes = !options.has_quotes && (is_list || layout.dialect.separator == '\t' ||
                                                 layout.dialect.splitting == Splitting::kBlanks);
  layout.width = std::max((header != nullptr ? *header : sample.records().front()).width, sample.width());
  if (header != nullptr) {
    layout.head = {start.begin(), header->text.end()};
    layout.names = header->names();
    layout.row_widths = widths_under(*header, sample, options, file_name);
  }
  layout.decimal_mark = sample.decimal_mark();
  find_keys(sample, header, options, layout);
  return layout;
}

std::optional<size_t> find_later_head(std::string_view start, MoreText more, const std::string& file_name,
                                      const TableOptions& given, const Layout& first) {
  TableOptions options = given;
  std::string_view text = start;
  const std::string_view line_ending = take_top(text, file_name, options);
  const Sample sample(text, first.dialect, options);
  if (more == MoreText::kToBeHad && sample.has_used_all()) return std::nullopt;
  const auto refuse = [&](const auto&... fault) {
    return InvalidArgument(first.file_name, " and ", file_name, " are not one table: ", fault...);
  };
  if (line_ending.back() != first.dialect.newline && has_any(text, line_ending))
    throw refuse("their lines end differently");
  if (sample.records().empty() || first.is_plain_lines) return text.begin() - start.begin();
  const Record& top = sample.records().front();
  if (first.has_header()) {
    // What is above the header must be no row: either as many lines as in the first file, or plainly titles.
    const auto lines_in = [&](std::string_view head) {
      return count_of(first.dialect.newline, head.substr(0, head.size() - 1));
    };
    bool are_titles = true;
    for (const Record& record : sample.records()) {
      const std::string_view head(start.begin(), record.text.end());
      if (record.names() == first.names && (are_titles || lines_in(head) == lines_in(first.head)))
        return head.size();
      are_titles &= (record.cells.size() == 1 && first.width > 1) || record.text.starts_with('#');
    }
    throw refuse("the first has the header ", quote(fmt::to_string(fmt::join(first.names, ","))),
                 ", and the second starts with ", quote(fmt::to_string(fmt::join(top.names(), ","))));
  }
  if (!options.has_header && first.width > 1 && sample.has_labels(top) && !sample.has_values(top))
    throw refuse("only the second seems to have a header; if that is a row, add --no-header");
  if (first.width > 1 && sample.width() == 1 && first.dialect.splitting == Splitting::kSeparator)
    throw refuse("the second does not have the first's separator");
  return text.begin() - start.begin();
}

}  // namespace sortwire::cli
