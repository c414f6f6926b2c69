// What a cell can mean, other than text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sortwire::cli {

enum class ColumnType : uint8_t { kNumber, kDate, kDuration, kText };

// As written after a key.
inline std::string_view name_of(ColumnType type) {
  return std::array{"num", "date", "duration", "text"}.at(static_cast<size_t>(type));
}

// The conventions by which the same text has different values.
enum class Reading : uint8_t { kDecimalPoint, kDecimalComma, kDayFirst, kMonthFirst, kYearFirst, kElapsed };

// Past the first three, the cell is well formed but has no value here.
enum class Form : uint8_t {
  kSigned,
  kUnsigned,  // Too large for i64.
  kFloat,
  kMissing,
  kOutOfRange,
};

struct Value {
  Form form = Form::kMissing;
  // For a date or time, seconds.
  uint64_t bits = 0;
  int32_t nanoseconds = 0;
  // Values compare only with those of the same unit, such as "%" or "kg". Dates have units too: see dates.h.
  std::string_view unit = {};

  bool operator==(const Value&) const = default;
};

inline char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
}
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool equal_ignoring_case(std::string_view a, std::string_view b);

// Text has fewer spellings of this than numbers and dates, since "None" may be a word.
bool is_missing(std::string_view cell, ColumnType type);

// Nothing if the cell is no such value. NaN counts as missing.
std::optional<Value> parse_value(std::string_view cell, Reading reading);

// What the cell is under any reading. Nothing if it is missing. One cell is too little to show a duration.
std::optional<ColumnType> classify(std::string_view cell);

// Whether text has the shape of a date or a sum of money, in a spelling that is not known.
bool resembles_a_value(std::string_view cell);

}  // namespace sortwire::cli
