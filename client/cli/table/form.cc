#include "client/cli/table/form.h"

#include <algorithm>
#include <span>

#include "client/cli/io/quote.h"
#include "client/cli/table/dates.h"

namespace sortwire::cli {
namespace {

// These ask for something other than a column's own order.
constexpr std::string_view kTextLetters = "bdfhiMRV";

TextOrder order_of(const KeyOption& key, const TableOptions& options) {
  if (has_any(key.letters, "R"))
    throw InvalidArgument("-k ", key.text, " asks for a random order; use shuf for that");
  return TextOrder::of_letters(options.letters_of(key));
}

bool has_gnu_key(const TableOptions& options) {
  return std::ranges::any_of(options.keys, [](const KeyOption& key) { return key.span.has_value(); });
}

bool has_enough_words(const Sample& words, const TableOptions& options) {
  size_t most = 1;
  for (const Record& line : words.records()) most = std::max(most, line.cell_count);
  return std::ranges::all_of(options.keys, [&](const KeyOption& key) { return key.number() <= most; });
}

}  // namespace

bool asks_for_table(const TableOptions& options) {
  const auto is_ours = [](const KeyOption& key) { return key.has_suffix || !key.number(); };
  // These two also turn a table's rules off for a command of GNU sort's.
  const bool denies = (options.has_header || options.has_quotes) && !has_gnu_key(options) &&
                      !has_any(options.letters, kTextLetters);
  return std::ranges::any_of(options.keys, is_ours) || options.has_header == true ||
         options.has_quotes == true || denies || options.title_lines || options.footer_lines > 0 ||
         options.keeps_empty_rows || options.decimal_mark || options.date_order ||
         !options.missing_cells.empty() ||
         (options.dialect && options.dialect->splitting == Splitting::kBlanks);
}

bool has_columns_for_keys(const Sample& likeliest, const Sample& words, const HeaderSearch& search) {
  const TableOptions& options = search.options;
  if (options.keys.empty() || likeliest.records().empty() || likeliest.width() == 1) return false;
  const Record* header = search.above_values(likeliest);
  const auto points_at_values = [&](const KeyOption& key) {
    return likeliest.is_typed(key.number().value_or(1) - 1);
  };
  if (header != nullptr && std::ranges::any_of(options.keys, points_at_values)) return true;
  if (likeliest.dialect().splitting != Splitting::kSeparator || (header == nullptr && has_gnu_key(options)))
    return false;
  const std::span rows(header != nullptr ? header : likeliest.records().data(),
                       std::to_address(likeliest.records().end()));
  return std::ranges::all_of(rows, [](const Record& row) { return row.cell_count > 1; }) ||
         (!options.dialect && !has_enough_words(words, options));
}

bool take_as_list(const Sample& lines, const HeaderSearch& search, Layout& layout) {
  const TableOptions& options = search.options;
  const KeyOption key = options.keys.empty() ? KeyOption{"1"} : options.keys[0];
  const std::string& letters = options.letters_of(key);
  if (options.keys.size() > 1 || key.number() != 1 || (key.span && !key.span->is_one_field()) ||
      has_any(letters, kTextLetters) || lines.records().empty())
    return false;
  const Record* header = search.above_values(lines);
  std::span<const Record> rows(header != nullptr ? header + 1 : lines.records().data(),
                               std::to_address(lines.records().end()));
  const auto is_month = [](const Record& line) { return is_month_name(line.cells[0]); };
  if (!lines.has_typed_column()) {
    if (rows.size() < 3 || !std::ranges::all_of(rows.subspan(1), is_month)) return false;
    if (!is_month(rows[0])) header = rows.data();
  }
  // To GNU sort, "5 200" is the number 5. Its own form of key keeps GNU's meaning unless there is a header.
  const auto has_words = [](const Record& line) { return has_any(line.cells[0], " \t"); };
  if ((key.span && header == nullptr) || (has_any(letters, "ng") && std::ranges::any_of(rows, has_words)))
    return false;
  layout.form = Layout::Form::kList;
  layout.dialect = lines.dialect();
  layout.keeps_empty_rows = layout.doubts_quotes = true;
  layout.decimal_mark = lines.decimal_mark();
  KeyColumn& column =
      layout.keys.emplace_back(KeyColumn{.option = key, .seems_narrow = lines.has_narrow_values(0)});
  apply_letters(options, column);
  if (header != nullptr) {
    layout.head = {search.text.begin(), header->text.end()};
    layout.names = header->names();
    column.place_in_words = " in column " + quote(header->cells[0]);
  }
  return true;
}

std::optional<char> field_separator_of(const Sample& likeliest, const Sample& words,
                                       const TableOptions& options) {
  if (options.dialect)
    return options.dialect->splitting == Splitting::kSeparator ? options.dialect->separator
                                                               : likeliest.dialect().newline;
  const bool is_divided =
      likeliest.dialect().splitting == Splitting::kSeparator && !has_enough_words(words, options);
  return is_divided ? std::optional(likeliest.dialect().separator) : std::nullopt;
}

void take_as_lines(const TableOptions& options, Layout& layout) {
  const char newline = layout.line_ending.back();
  layout = {.form = Layout::Form::kLines,
            .file_name = layout.file_name,
            .dialect = {.splitting = Splitting::kWholeLine, .newline = newline},
            .head = layout.head.starts_with(kByteOrderMark) ? std::string(kByteOrderMark) : "",
            .keeps_empty_rows = true,
            .line_ending = layout.line_ending.substr(layout.line_ending.size() - 1),
            .field_separator = layout.field_separator};
  for (const KeyOption& key : options.keys.empty() ? std::vector<KeyOption>{{"1"}} : options.keys) {
    FieldSpan span = key.span.value_or(FieldSpan{{key.number().value_or(1) - 1}});
    if (key.letters.empty() && has_any(options.letters_of(key), "b")) {
      span.first.skips_blanks = true;
      if (span.last) span.last->skips_blanks = true;
    }
    layout.keys.push_back(
        {.option = key, .type = ColumnType::kText, .order = order_of(key, options), .span = span});
  }
}

void apply_letters(const TableOptions& options, KeyColumn& key) {
  using Kind = TextOrder::Kind;
  const KeyOption& option = key.option;
  key.type = option.type;
  key.order = order_of(option, options);
  if (option.type && option.letters.empty()) key.order.kind = option.text_order.value_or(Kind::kBytes);
  // A number, a size or a month ends with its cell.
  const bool may_run_on = key.order.kind == Kind::kBytes || key.order.kind == Kind::kVersion;
  if (option.span && (option.span->counts_characters() || (may_run_on && !option.span->is_one_field())))
    key.span = option.span;
  if (!key.span && (key.order.kind == Kind::kLeadingNumber || key.order.kind == Kind::kGeneralNumber)) {
    key.type = ColumnType::kNumber;
  } else if (!key.span && key.order.kind == Kind::kSize) {
    key.type = ColumnType::kSize;
  } else if (key.span || key.order.kind != Kind::kBytes) {
    key.type = ColumnType::kText;
  }
}

}  // namespace sortwire::cli
