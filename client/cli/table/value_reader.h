// Reads a column of numbers, dates or durations, block after block. It drops each reading that a cell rules
// out, and in the end refuses the column if those that are left disagree on its order.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/table/cell_sample.h"
#include "client/cli/table/column.h"
#include "client/cli/table/convention.h"
#include "client/cli/table/order_check.h"

namespace sortwire::cli {

class ValueReader {
 public:
  // All must outlive it.
  ValueReader(const Convention& convention, const CellSample& sample, const KeyColumn& key,
              const Layout& layout, const TableOptions& options);

  // Throws InvalidArgument for a cell that does not fit.
  ValueColumn read(const Block& block);
  // The block must have been read. The first is quicker.
  Point point_at(const Block& block, uint64_t row) const;
  Value value_at(const Block& block, uint64_t row) const;

  // Whether earlier blocks were misread, or not checked for a doubt that has come up since. If so, it is
  // ready to read them all again.
  bool must_start_again();
  // Throws InvalidArgument if the order is in doubt.
  void settle();

  const std::string& note() const { return note_; }

 private:
  std::optional<Value> parse(std::string_view cell, Reading reading) const;
  std::optional<Point> parse_quickly(std::string_view cell, Reading reading) const;
  void fit(const Block& block, ValueColumn& column);
  void drop_other_readings(const Block& block, const ValueColumn& column);
  bool is_in_doubt() const;
  void check_order(const Block& block, Reading other);
  void note_far_year(const Block& block, const ValueColumn& column);

  const Convention& convention_;
  const CellSample& sample_;
  const KeyColumn& key_;
  const Layout& layout_;
  const TableOptions& options_;
  // No cell has ruled these out.
  std::vector<Reading> readings_;
  // Plain integers are the same under all of them.
  std::atomic<bool> has_more_than_integers_ = false;
  // The first cell that two of them disagree on, described.
  std::string doubt_;
  bool doubt_has_point_ = false;
  // Each compares another reading with the first.
  std::map<Reading, OrderCheck> order_checks_;
  bool has_read_ = false;
  bool has_misread_ = false;
  std::string note_;
};

}  // namespace sortwire::cli
