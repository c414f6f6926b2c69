// Finds a column's type from some of its cells.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "client/cli/table/value.h"

namespace sortwire::cli {

struct TypeGuess {
  ColumnType type;
  // If the user must choose, these give a cell that shows the doubt, what to say of it, and any other type
  // that it fits.
  std::string_view cell = {};
  std::string_view doubt = {};
  std::optional<ColumnType> rival = {};
};

// 01.2024 is, and it is a number too.
bool is_month_dot_year(std::string_view cell);

// 47-2061 is in none, though it has the shape of a date.
bool is_in_no_calendar(std::string_view cell);

// The cells all differ, none is missing, and there is at least one.
TypeGuess guess_type(std::span<const std::string_view> cells);

}  // namespace sortwire::cli
