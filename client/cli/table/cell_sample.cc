#include "client/cli/table/cell_sample.h"

#include <set>

namespace sortwire::cli {

void CellSample::add(const Block& block, size_t column, const TableOptions& options) {
  constexpr size_t kMostCells = 2000;
  uint64_t row = rows_to_skip_;
  for (; row < block.size(); ++row) {
    const std::string_view cell = block.cell(row, column).text;
    if (is_missing(cell, ColumnType::kNumber) || options.says_missing(cell)) continue;
    cells_.emplace_back(cell.substr(0, kLongest));
    if (cells_.size() == kMostCells) {
      for (size_t i = 0; i < kMostCells / 2; ++i) std::swap(cells_[i], cells_[2 * i + random_() % 2]);
      cells_.resize(kMostCells / 2);
      stride_ *= 2;
    }
    row += random_() % (2 * stride_ - 1);
  }
  rows_to_skip_ = row - block.size();
}

std::vector<std::string_view> CellSample::cells() const {
  const std::set<std::string_view> distinct(cells_.begin(), cells_.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace sortwire::cli
