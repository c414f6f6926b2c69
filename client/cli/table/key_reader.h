// Reads one key from each block of a table. It learns the column's type and conventions from the cells, and
// holds later blocks to them.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/table/block.h"
#include "client/cli/table/codes.h"

namespace sortwire::cli {

class KeyReader {
 public:
  // The options must outlive it.
  KeyReader(const KeyColumn& key, const Layout& layout, const TableOptions& options);

  // Throws InvalidArgument for a cell that does not fit, or that could be read in two ways.
  void add_codes(const Block& block, Direction direction, std::vector<Codes>& keys);
  // Of a block that has been through add_codes, and is not text. They are not yet unified.
  ValueColumn read(const Block& block);

  const KeyOption& option() const { return key_.option; }
  // Absent while every cell has been missing.
  std::optional<ColumnType> type() const { return type_; }

 private:
  void learn(const Block& block);
  void learn_readings(const std::vector<std::string_view>& sample);
  std::optional<Value> parse(std::string_view cell, Reading reading) const;
  uint64_t parse_all(const Block& block, Reading reading, ValueColumn& column);
  void drop_other_readings(const Block& block, const ValueColumn& column);
  void settle_doubt(const Block& block);
  std::string flag_for(ColumnType type) const;
  std::string describe(const Block& block, uint64_t row) const;
  [[noreturn]] void refuse(const Block& block, uint64_t row, Reading reading) const;

  const KeyColumn key_;
  const TableOptions& options_;
  std::optional<Reading> usual_decimal_mark_;
  bool has_semicolons_;
  std::optional<ColumnType> type_;
  std::string unit_;
  // Those that no cell has ruled out. Empty until the first value.
  std::vector<Reading> readings_;
  // Plain integers are the same under all of them.
  std::atomic<bool> has_more_than_integers_ = false;
  // The first cell that two of them disagree on, described.
  std::string doubt_;
  bool doubt_has_point_ = false;
};

}  // namespace sortwire::cli
