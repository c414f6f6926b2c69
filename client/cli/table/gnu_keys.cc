#include "client/cli/table/gnu_keys.h"

#include <algorithm>

namespace sortwire::cli {
namespace {

// Those that ask for something other than a column's own order.
constexpr std::string_view kTextLetters = "bdfhiMRV";

TextOrder order_of(const KeyOption& key, const TableOptions& options) {
  if (has_any(key.letters, "R"))
    throw InvalidArgument("-k ", key.text, " asks for a random order; use shuf for that");
  return TextOrder::of_letters(options.letters_of(key));
}

// Whether a bare -n is for the number that starts each line. "1,234.5" and "USD 5" are numbers of another
// kind.
bool has_numbers_before_words(const Sample& sample) {
  const std::vector<Record>& lines = sample.records();
  const auto is_one_number = [](const Record& line) {
    return classify(line.text.substr(0, line.text.find('\n'))) == ColumnType::kNumber;
  };
  const auto starts_with_number = [](const Record& line) {
    return has_any(trim(line.text).substr(0, 2), "0123456789");
  };
  const auto first = std::ranges::find_if(lines, starts_with_number);
  if (first == lines.end()) return false;
  if (sample.width() > 1 || lines.front().width > 1)
    return sample.dialect().separator != ',' || !std::all_of(first, lines.end(), is_one_number);
  // Above the first number there may be titles.
  return std::any_of(std::ranges::find_if(lines, is_one_number), lines.end(), [&](const Record& line) {
    return has_any(line.cells[0], " \t") && !is_one_number(line);
  });
}

// Whether the command makes sense only as GNU sort's.
bool is_gnu_command(const Sample& sample, const TableOptions& options) {
  const auto is_ours = [](const KeyOption& key) { return key.has_suffix || !key.number(); };
  if (std::ranges::any_of(options.keys, is_ours) || options.has_header == true ||
      options.has_quotes == true || !options.missing_cells.empty())
    return false;
  if (has_any(options.letters, kTextLetters)) return true;
  if (options.keys.empty()) return !options.letters.empty() && has_numbers_before_words(sample);
  return std::ranges::any_of(options.keys, [](const KeyOption& key) {
    return key.span && (!key.span->is_one_field() || has_any(key.letters, kTextLetters));
  });
}

bool has_clear_header(const Sample& sample) {
  if (sample.records().empty()) return false;
  const Record& first = sample.records().front();
  return sample.dialect().splitting == Splitting::kSeparator && first.width >= sample.width() &&
         sample.has_labels(first) && !sample.has_values(first);
}

// Without -t, blanks divide the fields, unless that leaves a key with nothing to read.
std::optional<char> field_separator_of(const std::vector<Sample>& samples, const TableOptions& options) {
  const Dialect& dialect = samples[0].dialect();
  const bool has_blanks = std::ranges::any_of(
      samples, [](const Sample& sample) { return sample.dialect().splitting == Splitting::kBlanks; });
  const bool wants_later_field =
      std::ranges::any_of(options.keys, [](const KeyOption& key) { return key.number() > 1; });
  if (has_blanks || (!options.dialect && (!wants_later_field || dialect.splitting != Splitting::kSeparator)))
    return std::nullopt;
  return dialect.separator;
}

}  // namespace

bool take_as_plain_lines(const std::vector<Sample>& samples, const TableOptions& options, Layout& layout) {
  const Sample& sample = samples[0];
  if (!is_gnu_command(sample, options) || (!options.has_header && has_clear_header(sample))) return false;
  layout.is_plain_lines = layout.keeps_empty_rows = true;
  layout.field_separator = field_separator_of(samples, options);
  layout.dialect = {.splitting = Splitting::kWholeLine, .newline = sample.dialect().newline};
  for (const KeyOption& key : options.keys.empty() ? std::vector<KeyOption>{{"1"}} : options.keys) {
    FieldSpan span = key.span.value_or(FieldSpan{{key.number().value_or(1) - 1}});
    if (key.letters.empty() && has_any(options.letters, "b")) {
      span.first.skips_blanks = true;
      if (span.last) span.last->skips_blanks = true;
    }
    layout.keys.push_back(
        {.option = key, .type = ColumnType::kText, .order = order_of(key, options), .span = span});
  }
  return true;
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
