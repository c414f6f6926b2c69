// What a cell can mean, other than text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sortwire::cli {

enum class ColumnType : uint8_t { kNumber, kDate, kDuration, kSize, kText };

// It is spelled as after a key.
inline std::string_view name_of(ColumnType type) {
  return std::array{"num", "date", "duration", "size", "text"}.at(static_cast<size_t>(type));
}

// The conventions by which the same text has different values.
enum class Reading : uint8_t {
  kDecimalPoint,
  kDecimalComma,
  kDayFirst,
  kMonthFirst,
  kYearFirst,
  kElapsed,
  kBytes
};

// Past the first three, the cell is well formed but has no value here.
enum class Form : uint8_t {
  kInteger,
  kDecimal,      // See decimal.h.
  kLongDecimal,  // It has a tail.
  kMissing,
  kOutOfRange,
};

struct Point {
  Form form = Form::kMissing;
  // An integer, a decimal's code, or the seconds of a date or duration.
  int64_t bits = 0;
  // A decimal's remainder, or nanoseconds.
  int32_t remainder = 0;

  bool is_present() const { return form < Form::kMissing; }
  bool operator==(const Point&) const = default;
};

struct Value : Point {
  // Values compare only with those of the same unit, such as "%" or "kg". Dates have units too: see dates.h.
  std::string_view unit = {};
  // A number, as C writes it.
  std::string plain = {};
  bool has_short_year = false;
};

inline char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
}
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_letter(char letter) { return lower_case(letter) >= 'a' && lower_case(letter) <= 'z'; }

bool equal_ignoring_case(std::string_view a, std::string_view b);

// Text has fewer spellings of this than numbers and dates, since "None" may be a word.
bool is_missing(std::string_view cell, ColumnType type);

// Returns nothing if the cell is no such value. NaN counts as missing.
std::optional<Value> parse_value(std::string_view cell, Reading reading);

// Returns what the cell is under any reading, or nothing if it is missing. One cell is too little to show a
// duration.
std::optional<ColumnType> classify(std::string_view cell);

// Whether text has the shape of a date or a sum of money, in a spelling that is not known.
bool resembles_a_value(std::string_view cell);

}  // namespace sortwire::cli
