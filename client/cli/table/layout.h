// Finds how a table is written: its separator, what comes before its rows, and where its keys are.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/options.h"

namespace sortwire::cli {

struct KeyColumn {
  KeyOption option;
  size_t index = 0;
  // For messages: ` in column "price"`, or nothing for the only column of a table with no header.
  std::string whereabouts = {};
};

struct Layout {
  Dialect dialect = {};
  // Any byte order mark, titles and header.
  std::string_view head = {};
  // For a last row that has none.
  std::string_view line_ending = "\n";
  size_t width = 1;
  // The most cells that a row may have, where that is known.
  std::optional<size_t> header_width = {};
  // What the table as a whole suggests, for numbers such as 1,234 that could be read either way.
  std::optional<Reading> decimal_mark = {};
  std::vector<KeyColumn> keys = {};
};

// `start` is all of the file, or its first few MiB; the layout views it. Throws InvalidArgument rather than
// guess.
Layout find_layout(std::string_view start, const std::string& file_name, const TableOptions& given);

}  // namespace sortwire::cli
