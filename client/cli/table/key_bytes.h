// Writes values as bytes that are in the values' order. No value's bytes begin another's, so several can be
// joined into one key.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace sortwire::cli {

template <std::integral T>
void append_integer(T value, std::string& key) {
  uint64_t bits = static_cast<uint64_t>(value) << (64 - 8 * sizeof(T));
  if (std::signed_integral<T>) bits ^= uint64_t{1} << 63;
  key.append(std::bit_cast<std::array<char, 8>>(__builtin_bswap64(bits)).data(), sizeof(T));
}

// The digits are a whole number of any size, with no sign.
inline void append_digits(std::string_view digits, std::string& key) {
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  key += static_cast<char>(std::min<size_t>(digits.size(), UINT8_MAX));
  if (digits.size() >= UINT8_MAX) append_integer(digits.size(), key);
  key += digits;
}

// Ends the text that starts at `begin`. Its own zero bytes come after that end.
inline void end_text(std::string& key, size_t begin) {
  if (key.find('\0', begin) != std::string::npos) {
    const std::string text = key.substr(begin);
    key.resize(begin);
    for (const char letter : text) key.append(1, letter).append(letter == '\0' ? 1 : 0, '\1');
  }
  key.append(2, '\0');
}

// It applies to the value that starts at `begin`.
inline void reverse_order(std::string& key, size_t begin) {
  for (size_t i = begin; i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
}

}  // namespace sortwire::cli
