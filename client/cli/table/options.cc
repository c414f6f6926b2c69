#include "client/cli/table/options.h"

#include <map>
#include <ranges>
#include <regex>

#include "client/cli/io/quote.h"
#include "client/cli/table/numbers.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

// Leaves the key as it is unless its column has one of GNU's forms.
void take_gnu_form(KeyOption& key) {
  constexpr size_t kLongest = 64;
  static const std::regex form(
      R"((0*[1-9]\d*)(?:\.(0*[1-9]\d*))?([bdfgiMhnRrV]*)(?:,(0*[1-9]\d*)(?:\.(\d+))?([bdfgiMhnRrV]*))?)");
  std::smatch match;
  if (key.column.size() > kLongest || key.number() || !std::regex_match(key.column, match, form)) return;
  const auto number_at = [&](size_t group, size_t least) {
    size_t number = least;
    return parse_whole(match.str(group), number) == std::errc::result_out_of_range ? SIZE_MAX - 1
                                                                                   : number - least;
  };
  key.span = FieldSpan{{number_at(1, 1), number_at(2, 1), has_any(match.str(3), "b")}};
  if (match[4].matched) key.span->last = {number_at(4, 1), number_at(5, 0), has_any(match.str(6), "b")};
  key.letters = match.str(3) + match.str(6);
  if (has_any(key.letters, "r")) key.direction = Direction::kDescending;
  key.column = match.str(1);
}

template <typename T>
bool take_suffix(std::string& text, const std::map<std::string_view, T>& choices, std::optional<T>& choice) {
  const size_t colon = text.rfind(':');
  const auto found =
      colon == std::string::npos ? choices.end() : choices.find(std::string_view(text).substr(colon + 1));
  if (found == choices.end() || choice) return false;
  choice = found->second;
  text.resize(colon);
  return true;
}

bool take_direction_or_type(KeyOption& key) {
  return take_suffix<Direction>(
             key.column, {{"asc", Direction::kAscending}, {"desc", Direction::kDescending}}, key.direction) ||
         take_suffix<ColumnType>(key.column,
                                 {{"num", ColumnType::kNumber},
                                  {"text", ColumnType::kText},
                                  {"date", ColumnType::kDate},
                                  {"duration", ColumnType::kDuration}},
                                 key.type);
}

// These may be part of a column's name.
bool take_rare_type(KeyOption& key) {
  using Kind = TextOrder::Kind;
  if (take_suffix<ColumnType>(key.column, {{"size", ColumnType::kSize}}, key.type)) return true;
  if (key.type || !take_suffix<Kind>(key.column, {{"version", Kind::kVersion}, {"locale", Kind::kLocale}},
                                     key.text_order))
    return false;
  key.type = ColumnType::kText;
  return true;
}

}  // namespace

KeyOption KeyOption::parse(std::string_view text) {
  KeyOption key{.column = std::string(text), .text = std::string(text)};
  while (take_direction_or_type(key) || take_rare_type(key)) key.has_suffix = true;
  if (key.column.empty())
    throw InvalidArgument("-k is ", quote(text), "; expected a column's name, or its number from 1");
  take_gnu_form(key);
  return key;
}

std::vector<std::vector<KeyOption>> KeyOption::as_names() const {
  // 2,2n is a column's number, whatever the header has.
  if (!has_suffix && (span ? span->is_one_field() && !has_any(letters, "bdfhiMRV") : !has_any(text, ",")))
    return {};
  std::vector<std::vector<KeyOption>> readings;
  for (KeyOption key{.column = text, .text = text}; !key.number() && !key.column.empty();
       key.has_suffix = true) {
    readings.push_back({key});
    if (!take_direction_or_type(key) && !take_rare_type(key)) break;
  }
  if (span || !has_any(text, ",") || text.starts_with(',') || text.ends_with(',') ||
      text.find(",,") != std::string::npos || text.find(",:") != std::string::npos)
    return readings;
  std::vector<KeyOption>& listed = readings.emplace_back();
  for (const auto part : std::views::split(text, ',')) listed.push_back(parse({part.begin(), part.end()}));
  return readings;
}

std::optional<size_t> KeyOption::number() const {
  size_t number = 0;
  return parse_whole(column, number) == std::errc() && number != 0 ? std::optional(number) : std::nullopt;
}

Dialect parse_separator(std::string_view text) {
  if (text == "none") return {Splitting::kWholeLine};
  if (text == "blanks") return {Splitting::kBlanks};
  if (text == "\\0") return {Splitting::kSeparator, '\0'};
  if (text == "tab" || text == "\\t") text = "\t";
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
    throw InvalidArgument("-t is ", quote(text), "; expected one character, or tab, blanks or none");
  return {Splitting::kSeparator, text[0]};
}

}  // namespace sortwire::cli
