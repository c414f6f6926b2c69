#include "client/cli/table/separator.h"

#include <algorithm>
#include <span>

#include "client/cli/io/formats.h"

namespace sortwire::cli {
namespace {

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

}  // namespace

bool has_table_extension(std::string_view name) {
  name = without_compression(name);
  return has_extension(name, ".csv") || has_extension(name, ".tsv");
}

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

}  // namespace sortwire::cli
