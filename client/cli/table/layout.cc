#include "client/cli/table/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "client/cli/io/formats.h"
#include "client/cli/io/quote.h"
#include "client/cli/table/form.h"
#include "client/cli/table/header.h"
#include "client/cli/table/sample.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

void check_has_no_zeros(std::string_view start, const std::string& file_name, const TableOptions& options) {
  const bool expects_zeros =
      options.ends_rows_with_zero || (options.dialect && options.dialect->separator == '\0');
  if (!expects_zeros && start.substr(0, 64).find('\0') != std::string_view::npos) {
    throw InvalidArgument(file_name,
                          ": this has zero bytes, so it is not a table; if it is UTF-16, add --encoding "
                          "UTF-16LE or UTF-16BE, as its byte order is");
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

// A lone carriage return ends a line only in a file that has no line feed.
std::string_view line_ending_of(std::string_view text, const TableOptions& options) {
  if (options.ends_rows_with_zero) return "\0"sv;
  const size_t feed = text.find('\n');
  if (feed == std::string_view::npos) return has_any(text, "\r") ? "\r" : "\n";
  return text.substr(0, feed).ends_with('\r') ? "\r\n" : "\n";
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

// Excel reads a first line such as "sep=;". Returns whether there is one.
bool take_declared_separator(std::string_view& text, std::string_view line_ending, TableOptions& options) {
  constexpr std::string_view kDeclaration = "sep=";
  const std::string_view separator = text.substr(std::min(kDeclaration.size(), text.size()), 1);
  if (!text.starts_with(kDeclaration) || text.find(line_ending) != kDeclaration.size() + 1 ||
      has_any(separator, "\"\r\n"))
    return false;
  if (!options.dialect) options.dialect = parse_separator(separator);
  if (!options.title_lines) text.remove_prefix(kDeclaration.size() + 1 + line_ending.size());
  return true;
}

// Many comments would crowd the rows out of a sample. So it starts at the last that has the keys' names, or
// else below them all.
void skip_long_preamble(std::string_view& text, char newline, const TableOptions& options) {
  constexpr size_t kFewComments = 20;
  const auto is_name = [](const KeyOption& key) { return !key.number(); };
  const auto has_names = [&](std::string_view line) {
    return std::ranges::all_of(options.keys | std::views::filter(is_name), [&](const KeyOption& key) {
      const std::string_view name = std::string_view(key.column).substr(0, key.column.find_first_of(",:"));
      return !std::ranges::search(line, name, {}, lower_case, lower_case).empty();
    });
  };
  if (std::ranges::none_of(options.keys, is_name)) return;
  std::vector<std::string_view> lines;
  for (std::string_view rest = text; lines.empty() || (lines.back().starts_with('#') && !rest.empty());
       rest.remove_prefix(lines.back().size()))
    lines.push_back(rest.substr(0, std::min(rest.find(newline), rest.size() - 1) + 1));
  if (lines.size() <= kFewComments) return;
  const auto named = std::ranges::find_if(lines.rbegin(), lines.rend(), has_names);
  text = {(named == lines.rend() ? lines.back() : *named).begin(), text.end()};
}

// The start of a file, from which its layout is found.
struct Top {
  // It lacks the byte order mark.
  std::string_view text;
  std::string_view line_ending;

  Top(std::string_view start, const std::string& file_name, const TableOptions& options)
      : text(start.substr(start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)),
        line_ending(line_ending_of(text, options)) {
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
      throw InvalidArgument(file_name, ": the text is UTF-16; add --encoding UTF-16");
  }

  bool knows_line_ending() const {
    return line_ending != "\r" && has_any(text, line_ending.substr(line_ending.size() - 1));
  }

  // Leaves out what is known to come before a table's header, or after its rows.
  void trim_to_table(const TableOptions& options) {
    const char newline = line_ending.back();
    for (uint64_t i = 0; i < options.title_lines.value_or(0) && !text.empty(); ++i)
      text.remove_prefix(std::min(text.find(newline), text.size() - 1) + 1);
    if (!options.title_lines) skip_long_preamble(text, newline, options);
    text = without_footer(text, newline, options.footer_lines);
  }
};

// Replaces each key whose text is a name in the header, or a list of names there.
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
    std::ranges::copy(meaning_of(key), std::back_inserter(keys));
  }
  options.keys = std::move(keys);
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

// What is above the header must be no row: either as many lines as in the first file, or plainly titles.
std::optional<size_t> size_of_head_like(const Layout& first, const Sample& sample, std::string_view start) {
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
  return std::nullopt;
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
  Top top(start, file_name, options);
  if (more == MoreText::kToBeHad && !top.knows_line_ending()) return std::nullopt;
  Layout layout{.file_name = file_name,
                .footer_lines = options.footer_lines,
                .keeps_empty_rows = options.keeps_empty_rows,
                .line_ending = top.line_ending};
  const bool is_declared = take_declared_separator(top.text, top.line_ending, options);
  top.trim_to_table(options);
  layout.head = {start.begin(), top.text.begin()};

  const char newline = layout.line_ending.back();
  const std::vector<Sample> samples = sample_dialects(top.text, newline, file_name, options);
  const Sample lines(top.text, {Splitting::kOneColumn, '\n', newline}, options);
  if (more == MoreText::kToBeHad &&
      (lines.has_used_all() || std::ranges::any_of(samples, &Sample::has_used_all)))
    return std::nullopt;
  const HeaderSearch search{options, file_name, start, has_table_extension(file_name)};
  prefer_names(samples, search, options);
  if (!search.is_named_as_table && !is_declared && !asks_for_table(options)) {
    if (top.text.empty()) return layout;
    const Sample words(options.keys.empty() ? "" : top.text, {Splitting::kBlanks, ' ', newline, false},
                       options);
    if (!has_columns_for_keys(samples[0], words, search)) {
      layout.field_separator = field_separator_of(samples[0], words, options);
      if (!take_as_list(lines, search, layout)) take_as_lines(options, layout);
      return layout;
    }
  }

  check_has_no_zeros(start, file_name, options);
  const auto names_fit =
      std::ranges::find_if(samples, [&](const Sample& sample) { return search.by_names(sample) != nullptr; });
  const Sample& sample = names_fit == samples.end() ? samples.front() : *names_fit;
  layout.dialect = sample.dialect();
  if (sample.has_given_up())
    throw InvalidArgument(file_name, " starts with over 1 MiB of empty rows; remove them");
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
  Top start_of(start, file_name, options);
  std::string_view& text = start_of.text;
  if (more == MoreText::kToBeHad && !start_of.knows_line_ending()) return std::nullopt;
  const auto refuse = [&](const auto&... fault) {
    return BadRow(first.file_name, " and ", file_name, " are not one table: ", fault...);
  };
  if (start_of.line_ending.back() != first.dialect.newline && has_any(text, start_of.line_ending)) {
    // Lines end at a line feed if the first file has one.
    if (first.form != Layout::Form::kLines || first.dialect.newline != '\n')
      throw refuse("their lines end differently");
  }
  if (first.form == Layout::Form::kLines) return text.begin() - start.begin();
  if (first.form == Layout::Form::kTable) check_has_no_zeros(start, file_name, options);
  take_declared_separator(text, start_of.line_ending, options);
  start_of.trim_to_table(options);
  const Sample sample(text, first.dialect, options);
  if (more == MoreText::kToBeHad && sample.has_used_all()) return std::nullopt;
  if (sample.records().empty()) return text.begin() - start.begin();
  const Record& top = sample.records().front();
  if (first.has_header()) {
    if (const auto size = size_of_head_like(first, sample, start)) return size;
    throw refuse("the first has the header ", quote(fmt::to_string(fmt::join(first.names, ","))),
                 ", and the second starts with ", quote(fmt::to_string(fmt::join(top.names(), ","))));
  }
  if (!options.has_header && first.width > 1 && file_name != first.file_name && sample.has_labels(top) &&
      !sample.has_values(top))
    throw refuse("only the second seems to have a header; if that is a row, add --no-header");
  if (first.width > 1 && sample.width() == 1 && first.dialect.splitting == Splitting::kSeparator)
    throw refuse("the second does not have the first's separator");
  return text.begin() - start.begin();
}

}  // namespace sortwire::cli
