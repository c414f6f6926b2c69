// The orders of text: those of GNU sort under LC_ALL=C, and the locale's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sortwire::cli {

struct TextOrder {
  enum class Kind : uint8_t { kBytes, kLeadingNumber, kGeneralNumber, kSize, kMonth, kVersion, kLocale };

  Kind kind = Kind::kBytes;
  bool folds_case = false;
  bool reads_only_words = false;
  bool reads_only_printable = false;

  // Takes GNU sort's letters. Throws InvalidArgument if they contradict each other.
  static TextOrder of_letters(std::string_view letters);

  void append_key(std::string_view text, std::string& key) const;
};

// A line has a line feed in it only under -z.
inline bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; }

}  // namespace sortwire::cli
