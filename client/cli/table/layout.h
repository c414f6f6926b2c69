// Finds how a table is written: its separator, what comes before its rows, and where its keys are.
#pragma once

#include <cstdint>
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

// How many cells a row may have.
struct RowWidths {
  size_t least = 0;
  size_t most = SIZE_MAX;
};

struct Layout {
  Dialect dialect = {};
  // Any byte order mark, titles and header.
  std::string_view head = {};
  // For a last row that has none.
  std::string_view line_ending = "\n";
  size_t width = 1;
  RowWidths row_widths = {};
  // Many programs write lists, and text between tabs or blanks, with no quoting. A quote there may be only a
  // letter.
  bool doubts_quotes = false;
  // What the table as a whole suggests, for numbers such as 1,234 that could be read either way.
  std::optional<Reading> decimal_mark = {};
  std::vector<KeyColumn> keys = {};
};

enum class MoreText : uint8_t { kNone, kToBeHad };

// `start` is the file from its first byte, and the layout views it. Returns nothing if more text is to be had
// and the first rows need it. Throws InvalidArgument rather than guess.
std::optional<Layout> find_layout(std::string_view start, MoreText more, const std::string& file_name,
                                  const TableOptions& given);

}  // namespace sortwire::cli
