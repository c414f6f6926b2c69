// Numbers as programs and spreadsheets write them: -1.5e3, inf, 0x1F, 4th, 1,234.50, 1 234,50 €, (12), 45%.
#pragma once

#include <algorithm>
#include <charconv>

#include "client/cli/table/value.h"

namespace sortwire::cli {

// As std::from_chars, but it must take all of the text.
template <typename T>
std::errc parse_whole(std::string_view text, T& value, auto... base) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return stop == text.data() + text.size() ? error : std::errc::invalid_argument;
}

// Removes the letter if the text starts with it, and returns whether it did.
inline bool take(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

inline std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

// Removes any plus or minus that the text starts with. Returns whether it was a minus.
bool take_sign(std::string_view& text);

// Returns nothing if the cell is no number under that reading.
std::optional<Value> parse_number(std::string_view cell, Reading reading);

// Reads sizes such as 512, 1.5K or 20 MiB, in which K is 1024.
std::optional<Value> parse_size(std::string_view cell);

// People leave these off some of a column's cells, which they do not with other units.
bool is_currency_sign(std::string_view unit);

// Whether it is the money of countries where 1.500 is a whole number.
bool suggests_decimal_comma(std::string_view unit);

}  // namespace sortwire::cli
