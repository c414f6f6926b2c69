#include "client/cli/table/options.h"

#include <algorithm>
#include <map>
#include <regex>

#include "client/cli/io/quote.h"
#include "client/cli/table/numbers.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

// FIELD[.CHARACTER][LETTERS][,FIELD[.CHARACTER][LETTERS]]
struct GnuKey {
  std::string first;
  std::string last;
  std::string letters;
  bool is_supported = false;

  static std::optional<GnuKey> parse(const std::string& text) {
    constexpr size_t kLongest = 64;
    static const std::regex form(R"((\d+)(\.\d+)?([bdfgiMhnRrV]*)(?:,(\d+)(\.\d+)?([bdfgiMhnRrV]*))?)");
    std::smatch match;
    if (text.size() > kLongest || !is_digit(text[0]) || !std::regex_match(text, match, form))
      return std::nullopt;
    GnuKey key{match[1], match[4], match.str(3) + match.str(6)};
    key.is_supported = key.first == key.last && !match[2].matched && !match[5].matched &&
                       key.letters.find_first_not_of("nrg") == std::string::npos;
    return key;
  }

  bool has(std::string_view any) const { return letters.find_first_of(any) != std::string::npos; }
};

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

}  // namespace

KeyOption KeyOption::parse(std::string_view text) {
  KeyOption key{std::string(text)};
  while (take_suffix<Direction>(
             key.column, {{"asc", Direction::kAscending}, {"desc", Direction::kDescending}}, key.direction) ||
         take_suffix<ColumnType>(key.column,
                                 {{"num", ColumnType::kNumber},
                                  {"text", ColumnType::kText},
                                  {"date", ColumnType::kDate},
                                  {"duration", ColumnType::kDuration}},
                                 key.type)) {
  }
  if (const std::optional<GnuKey> gnu = GnuKey::parse(key.column); gnu && gnu->is_supported) {
    key.column = gnu->first;
    key.has_own_letters = !gnu->letters.empty();
    if (gnu->has("r")) key.direction = Direction::kDescending;
    if (gnu->has("ng")) key.type = ColumnType::kNumber;
  }
  if (key.column.empty() || key.number() == 0)
    throw InvalidArgument("-k is ", quote(text), "; expected a column's name, or its number from 1");
  return key;
}

std::optional<size_t> KeyOption::number() const {
  size_t number = 0;
  return parse_whole(column, number) == std::errc() ? std::optional(number) : std::nullopt;
}

void KeyOption::refuse_gnu_form() const {
  const std::optional<GnuKey> gnu = number() ? std::nullopt : GnuKey::parse(column);
  if (!gnu) return;
  if (gnu->has("hMRV"))
    throw InvalidArgument("-k ", column,
                          " asks for an order of GNU sort's that is not supported; a key may be :num, :text, "
                          ":date or :duration");
  const std::string suffix = concat(gnu->has("ng") ? ":num" : "", gnu->has("r") ? ":desc" : "");
  const bool is_span = !gnu->last.empty() && gnu->last != gnu->first;
  throw InvalidArgument(
      "-k ", column,
      " is a key form of GNU sort's that is not supported; a key is one whole column, so use -k ", gnu->first,
      suffix, is_span ? concat(" and a -k for each further column, up to -k ", gnu->last, suffix) : "");
}

Dialect parse_separator(std::string_view text) {
  if (text == "none") return {Splitting::kWholeLine};
  if (text == "blanks") return {Splitting::kBlanks};
  if (text == "tab" || text == "\\t") text = "\t";
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
    throw InvalidArgument("-t is ", quote(text), "; expected one character, or tab, blanks or none");
  return {Splitting::kSeparator, text[0]};
}

}  // namespace sortwire::cli
