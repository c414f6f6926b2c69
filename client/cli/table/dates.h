// Dates and times as people write them: 2024-01-05T10:30:00+01:00, 5.1.2024, 1/5/24 3:07 PM, Fri, 5 Jan 2024,
// 9:05.
#pragma once

#include "client/cli/table/value.h"

namespace sortwire::cli {

// A date with no time zone has no unit.
inline constexpr std::string_view kZoned = "a time zone";
inline constexpr std::string_view kUndated = "no date";
inline constexpr std::string_view kYearless = "no year";

bool is_month_name(std::string_view cell);

// Returns nothing if the cell does not look like a date or time, under any reading. One that does, but that
// the calendar lacks under this reading, is out of range. Years of two digits are 1969 to 2068.
std::optional<Value> parse_date(std::string_view cell, Reading reading);

}  // namespace sortwire::cli
