// Decimal numbers as keys, with no rounding. A number's *code* holds its sign, its exponent and its first 16
// digits, and its *remainder* the next 9. Numbers are in the order of those two, and then of their tails.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/cli/table/value.h"

namespace sortwire::cli {

// How many codes share a sign and an exponent.
inline constexpr int64_t kCodesPerDecade = 9'000'000'000'000'000;

// Takes what C's strtod does, other than hexadecimal numbers and a plus sign. An i64 is a kInteger.
std::optional<Point> parse_decimal(std::string_view text);

Point decimal_of(int64_t integer);

// Appends bytes that order numbers whose codes and remainders are equal. `text` is as parse_decimal takes it,
// and may be empty unless the form is kLongDecimal.
void append_tail(Point number, std::string_view text, std::string& key);

// The number times 10^places, if that is a whole one of 16 digits at most.
std::optional<int64_t> scale_up(int64_t code, int places);

}  // namespace sortwire::cli
