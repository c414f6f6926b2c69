// How a column is written: its type, its unit, and the ways in which its cells might be read.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/layout.h"

namespace sortwire::cli {

struct Convention {
  // It is absent while every cell has been missing.
  std::optional<ColumnType> type = {};
  std::string unit = {};
  // The likeliest comes first. There are none for text, or until there is a value.
  std::vector<Reading> readings = {};
  // If values among words are read as text, each must look like this, with 0 for each digit.
  std::string shape = {};
  // A cell that leaves the type in doubt.
  std::string doubtful_cell = {};
  // What to say of that cell, or of one with another shape.
  std::string refusal = {};
  std::string note = {};

  // `cells` are a sample, as guess_type takes it.
  static Convention learn(std::span<const std::string_view> cells, bool are_all, Direction direction,
                          const KeyColumn& key, const Layout& layout, const TableOptions& options);

  bool is_known() const { return type == ColumnType::kText || !readings.empty(); }
  bool reads_like(const Convention& other) const {
    return type == other.type && unit == other.unit && readings == other.readings && shape == other.shape &&
           refusal.empty() == other.refusal.empty();
  }

  // It is for text that has a refusal.
  bool refuses(std::string_view cell) const;
  // Returns nothing if the cell does not fit the column.
  std::optional<Value> parse(std::string_view cell, Reading reading) const;
  // Whether byte order has those of the cells that fit in the order of their values.
  bool agrees_with_bytes(std::span<const std::string_view> cells, Reading reading) const;
  // Gives the point the form that the whole column shares.
  Point comparable(Point point) const;
};

}  // namespace sortwire::cli
