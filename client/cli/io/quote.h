#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace sortwire::cli {

// A piece of a user's file for a message: in quotes, cut short, and with nothing that a terminal would act
// on.
inline std::string quote(std::string_view text) {
  constexpr size_t kLongest = 60;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

// A message with nothing that a terminal would act on, whatever names of files are in it.
inline std::string printable(std::string_view message) {
  const std::string quoted = fmt::format("{:?}", message);
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) ++i;
    text += quoted[i];
  }
  return text;
}

// Whether quote() would show all of it as it is.
inline bool is_plain_text(std::string_view text) { return quote(text).size() == text.size() + 2; }

// Quotes the text as a user would in a shell.
inline std::string shell_word(std::string_view text) {
  const bool is_safe = std::ranges::all_of(text, [](char letter) {
    return std::isalnum(static_cast<uint8_t>(letter)) != 0 ||
           std::string_view("_-+.,:/%@").find(letter) != std::string_view::npos;
  });
  if (is_safe) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

}  // namespace sortwire::cli
