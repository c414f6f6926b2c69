#include "client/cli/table/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "client/cli/io/formats.h"
#include "client/cli/io/quote.h"
#include "client/cli/table/form.h"
#include "client/cli/table/header.h"
#include "client/cli/table/key_columns.h"
#include "client/cli/table/separator.h"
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
