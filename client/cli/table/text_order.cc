#include "client/cli/table/text_order.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <cstring>

#include "client/cli/table/key_bytes.h"
#include "client/cli/table/numbers.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

std::string_view without_blanks(std::string_view text) {
  return {std::ranges::find_if_not(text, is_blank), text.end()};
}

// Reads a number as -n does. Where there is none, that is zero.
struct LeadingNumber {
  std::string_view whole;
  std::string_view fraction;
  int sign = 0;
  std::string_view rest;

  explicit LeadingNumber(std::string_view text) : rest(without_blanks(text)) {
    const bool is_negative = take(rest, '-');
    whole = take_digits(rest);
    if (take(rest, '.')) fraction = take_digits(rest);
    fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
    if (whole.find_first_not_of('0') != std::string_view::npos || !fraction.empty())
      sign = is_negative ? -1 : 1;
  }

  void append_to(std::string& key) const {
    append_integer(static_cast<int8_t>(sign), key);
    const size_t begin = key.size();
    append_digits(whole, key);
    key.append(fraction).push_back('\0');
    if (sign < 0) reverse_order(key, begin);
  }
};

// The suffix counts first, so 2000K is less than 1M.
void append_size(std::string_view text, std::string& key) {
  const LeadingNumber number(text);
  const char suffix = number.rest.empty() ? ' ' : number.rest[0];
  const auto power = static_cast<int>(std::string_view("KMGTPEZY").find(suffix == 'k' ? 'K' : suffix) + 1);
  append_integer(static_cast<int8_t>(number.sign * power), key);
  number.append_to(key);
}

// What is no number comes first, and then NaN.
void append_general_number(std::string_view text, std::string& key) {
  const std::string terminated(text);
  char* end = nullptr;
  const long double number = std::strtold(terminated.c_str(), &end);
  if (end == terminated.c_str()) return;
  if (std::isnan(number)) return key.push_back(std::signbit(number) ? '\1' : '\0');
  key += number < 0 ? '\2' : '\3';
  if (number == 0) return;
  const size_t begin = key.size();
  int exponent = INT16_MAX;
  const long double fraction = std::isinf(number) ? 0 : std::frexp(std::abs(number), &exponent);
  append_integer(static_cast<int16_t>(exponent), key);
  append_integer(static_cast<uint64_t>(std::ldexp(fraction, 64)), key);
  if (number < 0) reverse_order(key, begin);
}

void append_month(std::string_view text, std::string& key) {
  constexpr std::array<std::string_view, 12> kMonths = {"jan", "feb", "mar", "apr", "may", "jun",
                                                        "jul", "aug", "sep", "oct", "nov", "dec"};
  const auto* month = std::ranges::find_if(kMonths, [&](std::string_view name) {
    return equal_ignoring_case(name, without_blanks(text).substr(0, 3));
  });
  if (month != kMonths.end()) key += static_cast<char>(month - kMonths.begin());
}

// Words and numbers take turns. In a word, a tilde comes first, then the word's end, letters, and the rest.
void append_words_and_numbers(std::string_view text, std::string& key) {
  constexpr char kEndOfWord = '\2';
  do {
    for (; !text.empty() && !is_digit(text[0]); text.remove_prefix(1)) {
      if (text[0] != '~' && !is_letter(text[0])) key += '\xff';
      key += text[0] == '~' ? '\1' : text[0];
    }
    key += kEndOfWord;
    append_digits(take_digits(text), key);
  } while (!text.empty());
  key += kEndOfWord;
}

// An extension may have several parts, as .tar.gz does.
std::string_view without_extensions(std::string_view name) {
  const auto is_in_extension = [](char letter) {
    return is_letter(letter) || is_digit(letter) || letter == '~';
  };
  for (size_t dot = 0; (dot = name.rfind('.')) != std::string_view::npos; name = name.substr(0, dot)) {
    const std::string_view extension = name.substr(dot + 1);
    if (extension.empty() || is_digit(extension[0]) || !std::ranges::all_of(extension, is_in_extension))
      break;
  }
  return name;
}

// Versions are ordered as names of files: hidden ones come first, and extensions only break ties.
void append_version(std::string_view text, std::string& key) {
  if (text.empty()) return;
  if (text == "." || text == "..") return key.push_back(static_cast<char>(text.size()));
  key += text[0] == '.' ? '\3' : '\4';
  append_words_and_numbers(without_extensions(text), key);
  append_words_and_numbers(text, key);
}

void append_collated(std::string_view text, std::string& key) {
  static const locale_t locale = newlocale(LC_COLLATE_MASK, "", nullptr);
  if (locale == nullptr) {
    throw InvalidArgument(
        ":locale needs the locale that LC_ALL, LC_COLLATE or LANG names, which is not installed; choose one "
        "that `locale -a` lists");
  }
  const std::string terminated(text);
  const size_t begin = key.size();
  for (size_t room = 0, needed = 8 * text.size(); needed >= room;) {
    key.resize(begin + (room = needed + 1));
    needed = strxfrm_l(&key[begin], terminated.c_str(), room, locale);
    key.resize(begin + needed);
  }
}

}  // namespace

TextOrder TextOrder::of_letters(std::string_view letters) {
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  TextOrder order{.folds_case = has('f'), .reads_only_words = has('d'), .reads_only_printable = has('i')};
  for (const auto& [letter, kind] :
       {std::pair('n', Kind::kLeadingNumber), std::pair('g', Kind::kGeneralNumber),
        std::pair('h', Kind::kSize), std::pair('M', Kind::kMonth), std::pair('V', Kind::kVersion)}) {
    if (!has(letter)) continue;
    if (order.kind != Kind::kBytes && !(letter == 'g' && has('n')))
      throw InvalidArgument("-", letters, " asks for two orders of one key; choose one");
    order.kind = kind;
  }
  return order;
}

void TextOrder::append_key(std::string_view text, std::string& key) const {
  std::string read;
  if (folds_case || reads_only_words || reads_only_printable) {
    for (const char letter : text) {
      const bool is_read = reads_only_words ? is_letter(letter) || is_digit(letter) || is_blank(letter)
                                            : !reads_only_printable || (letter >= ' ' && letter <= '~');
      if (is_read) read += folds_case && is_letter(letter) ? static_cast<char>(letter & ~32) : letter;
    }
    text = read;
  }
  switch (kind) {
    case Kind::kBytes: key += text; return;
    case Kind::kLeadingNumber: return LeadingNumber(text).append_to(key);
    case Kind::kGeneralNumber: return append_general_number(text, key);
    case Kind::kSize: return append_size(text, key);
    case Kind::kMonth: return append_month(text, key);
    case Kind::kVersion: return append_version(text, key);
    case Kind::kLocale: return append_collated(text, key);
  }
}

}  // namespace sortwire::cli
