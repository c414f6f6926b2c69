// All of a column's distinct cells if it has few, and otherwise some from all over it. Which they are does
// not depend on how the table is cut into blocks, so neither does the column's type.
#pragma once

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/block.h"

namespace sortwire::cli {

class CellSample {
 public:
  // What is kept of a long cell.
  static constexpr size_t kLongest = 1024;

  // Missing cells are left out.
  void add(const Block& block, uint64_t first_row, size_t column, const TableOptions& options);

  // They are in byte order, and each once.
  std::vector<std::string_view> cells() const;
  bool has_every_cell() const { return stride_ == 1 || first_distinct_.size() < kMostDistinct; }

 private:
  static constexpr size_t kMostDistinct = 1000;

  void add_distinct(const Block& block, uint64_t first_row, size_t column, const TableOptions& options);

  // Rows that are drawn at random would miss the rare cells among many that repeat.
  std::set<std::string, std::less<>> first_distinct_;
  std::vector<std::string> cells_;
  // The mean distance between them. Each distance is random, since rows often follow a cycle.
  uint64_t stride_ = 1;
  std::minstd_rand random_;
  uint64_t rows_to_skip_ = 0;
};

}  // namespace sortwire::cli
