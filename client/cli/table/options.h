// What the user says about a table. Whatever they leave out is found from the table itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/cells.h"
#include "client/cli/table/field_span.h"
#include "client/cli/table/text_order.h"
#include "client/cli/table/value.h"
#include "kernels/core/key_type.h"

namespace sortwire::cli {

struct KeyOption {
  // A name, or a number from 1.
  std::string column;
  std::optional<Direction> direction = {};
  std::optional<ColumnType> type = {};
  // It is set for :version and :locale, whose type is text.
  std::optional<TextOrder::Kind> text_order = {};
  // It is set if it has one of GNU sort's forms, a plain number aside.
  std::optional<FieldSpan> span = {};
  // As in GNU sort, flags such as -r and -n do not reach a key that has letters of its own.
  std::string letters = {};
  bool has_suffix = false;
  // It is the key as it was written.
  std::string text = {};
  // Such keys come first. Flags such as -r and -n do not reach them.
  bool makes_groups = false;

  // Takes COLUMN[:asc|:desc][:TYPE], or GNU's FIELD[.CHARACTER][LETTERS][,FIELD[.CHARACTER][LETTERS]].
  static KeyOption parse(std::string_view text);
  // A column may well be named "3M" or "sale:date", and "city,price" may be two names. These are the keys
  // that the text stands for if the header has their names, the first that fits being the one meant.
  std::vector<std::vector<KeyOption>> as_names() const;

  std::optional<size_t> number() const;
};

struct TableOptions {
  std::vector<KeyOption> keys = {};
  // They come from flags such as -n and -f, and apply to keys with none of their own.
  std::string letters = {};
  std::optional<Dialect> dialect = {};
  std::optional<bool> has_header = {};
  std::optional<bool> has_quotes = {};
  std::optional<uint64_t> title_lines = {};
  uint64_t footer_lines = 0;
  bool keeps_empty_rows = false;
  bool ends_rows_with_zero = false;
  std::optional<Reading> decimal_mark = {};
  std::optional<Reading> date_order = {};
  // --na names these.
  std::vector<std::string> missing_cells = {};

  const std::string& letters_of(const KeyOption& key) const {
    return key.letters.empty() && !key.makes_groups ? letters : key.letters;
  }
  bool says_missing(std::string_view cell) const {
    return std::ranges::find(missing_cells, cell) != missing_cells.end();
  }
};

inline bool has_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

// Reads the argument of -t.
Dialect parse_separator(std::string_view text);

}  // namespace sortwire::cli
