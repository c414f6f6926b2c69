// Finds how a table is written: its separator, what comes before its rows, and where its keys are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/options.h"
#include "kernels/core/error.h"

namespace sortwire::cli {

struct KeyColumn {
  KeyOption option;
  size_t index = 0;
  // Messages say ` in column "price"`, or nothing for the only column of a table with no header.
  std::string place_in_words = {};
  // It is set if the user has chosen it.
  std::optional<ColumnType> type = {};
  // Whether its first cells are values that one integer can stand for.
  bool seems_narrow = false;
  // It applies to text.
  TextOrder order = {};
  // It is set if it is not just one cell.
  std::optional<FieldSpan> span = {};
};

inline constexpr std::string_view kByteOrderMark = "\ufeff";

struct RowWidths {
  size_t least = 0;
  size_t most = SIZE_MAX;
};

class BadRow : public InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

struct Layout {
  // form.h tells them apart. A list turns out to be lines if any of its rows is a bad one.
  enum class Form : uint8_t { kTable, kList, kLines };

  Form form = Form::kTable;
  std::string file_name = {};
  Dialect dialect = {};
  // Any byte order mark, titles and header.
  std::string head = {};
  std::vector<std::string> names = {};
  uint64_t footer_lines = 0;
  bool keeps_empty_rows = false;
  // A last row that has none gets this.
  std::string_view line_ending = "\n";
  size_t width = 1;
  RowWidths row_widths = {};
  // Many programs write lists, and text between tabs or blanks, with no quoting. A quote there may be only a
  // letter.
  bool doubts_quotes = false;
  // What the table as a whole suggests, for numbers such as 1,234 that could be read either way.
  std::optional<Reading> decimal_mark = {};
  // With none, blanks divide the fields of plain lines.
  std::optional<char> field_separator = {};
  // There are none if the file has no rows and no header.
  std::vector<KeyColumn> keys = {};

  bool has_header() const { return !names.empty(); }
};

// Drops the last `lines` lines that are not blank, and any blank ones around them.
std::string_view without_footer(std::string_view text, char newline, uint64_t lines);

enum class MoreText : uint8_t { kNone, kToBeHad };

// `start` is the file from its first byte. Returns nothing if more text is to be had
// and the first rows need it. Throws InvalidArgument rather than guess.
std::optional<Layout> find_layout(std::string_view start, MoreText more, const std::string& file_name,
                                  const TableOptions& given);

// Reads the start of a file that goes on with the table of an earlier one. Returns the size of its head.
// Throws BadRow if it is another table.
std::optional<size_t> find_later_head(std::string_view start, MoreText more, const std::string& file_name,
                                      const TableOptions& given, const Layout& first);

}  // namespace sortwire::cli
