#include "client/cli/table/cell_sample.h"

#include <map>
#include <mutex>
#include <unordered_set>

#include "client/cli/table/stretches.h"

namespace sortwire::cli {
namespace {

bool is_left_out(std::string_view cell, const TableOptions& options) {
  return is_missing(cell, ColumnType::kNumber) || options.says_missing(cell);
}

}  // namespace

void CellSample::add_distinct(const Block& block, uint64_t first_row, size_t column,
                              const TableOptions& options) {
  constexpr uint64_t kRowsAtOnce = 16 * kStretchRows;
  for (; first_row < block.size() && first_distinct_.size() < kMostDistinct; first_row += kRowsAtOnce) {
    std::mutex mutex;
    std::map<uint64_t, std::vector<std::string_view>> by_stretch;
    in_stretches(std::min(kRowsAtOnce, block.size() - first_row), [&](uint64_t begin, uint64_t end) {
      std::unordered_set<std::string_view> seen;
      std::vector<std::string_view> found;
      for (uint64_t i = begin; i < end && found.size() < kMostDistinct; ++i) {
        const std::string_view cell = block.cell(first_row + i, column).text.substr(0, kLongest);
        if (seen.insert(cell).second && !is_left_out(cell, options)) found.push_back(cell);
      }
      const std::lock_guard lock(mutex);
      by_stretch[begin] = std::move(found);
    });
    for (const auto& [begin, found] : by_stretch) {
      for (size_t i = 0; i < found.size() && first_distinct_.size() < kMostDistinct; ++i)
        first_distinct_.emplace(found[i]);
    }
  }
}

void CellSample::add(const Block& block, uint64_t first_row, size_t column, const TableOptions& options) {
  constexpr size_t kMostCells = 2000;
  add_distinct(block, first_row, column, options);
  uint64_t row = first_row + rows_to_skip_;
  for (; row < block.size(); ++row) {
    const std::string_view cell = block.cell(row, column).text;
    if (is_left_out(cell, options)) continue;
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
  std::set<std::string_view> distinct(cells_.begin(), cells_.end());
  if (has_every_cell() || 10 * distinct.size() < kMostDistinct)
    distinct.insert(first_distinct_.begin(), first_distinct_.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace sortwire::cli
