// What the user says about a table. Whatever they leave out is found from the table itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/cells.h"
#include "client/cli/table/value.h"
#include "kernels/core/key_type.h"

namespace sortwire::cli {

// One -k.
struct KeyOption {
  // A name, or a number from 1.
  std::string column;
  std::optional<Direction> direction = {};
  std::optional<ColumnType> type = {};
  // As in GNU sort, -r and -n do not reach a key such as 2,2n that has letters of its own.
  bool has_own_letters = false;

  // Takes COLUMN[:asc|:desc][:num|:text|:date|:duration], or GNU's N,N[nrg].
  static KeyOption parse(std::string_view text);

  std::optional<size_t> number() const;
  // Throws if this is a key form of GNU's that is not supported. Call it when no column has this name.
  void refuse_gnu_form() const;
};

struct TableOptions {
  std::vector<KeyOption> keys = {};
  std::optional<Dialect> dialect = {};
  std::optional<bool> has_header = {};
  std::optional<bool> has_quotes = {};
  std::optional<uint64_t> title_lines = {};
  std::optional<Reading> decimal_mark = {};
  std::optional<Reading> date_order = {};
  // For keys with no type of their own.
  bool is_numeric = false;
};

// The argument of -t.
Dialect parse_separator(std::string_view text);

}  // namespace sortwire::cli
