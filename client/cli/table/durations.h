// Lengths of time: 59.8, 1:02.5, -1:02:03, 1h 30m, 9h30, 2:30 h, 4'30", 2 days 10:00:00.
#pragma once

#include "client/cli/table/value.h"

namespace sortwire::cli {

// The last number counts seconds, unless it has a unit. Returns nothing if the cell is no duration.
std::optional<Value> parse_duration(std::string_view cell);

}  // namespace sortwire::cli
