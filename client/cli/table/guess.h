// Finds a column's type from some of its cells.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "client/cli/table/value.h"

namespace sortwire::cli {

struct TypeGuess {
  ColumnType type;
  // If the user must choose: the other type, a cell that shows the doubt, and what to say of that cell.
  std::optional<ColumnType> rival = {};
  std::string_view cell = {};
  std::string_view doubt = {};
};

// The cells all differ, none is missing, and there is at least one.
TypeGuess guess_type(std::span<const std::string_view> cells);

}  // namespace sortwire::cli
