// The first records of a table under one dialect, and what their cells say about it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/options.h"

namespace sortwire::cli {

// A key must be among the first so many columns.
inline constexpr size_t kMostColumns = size_t{1} << 18;

struct Record {
  // It includes any rule that is drawn under it.
  std::string_view text;
  // Only the first kMostColumns are here.
  std::vector<std::string> cells = {};
  size_t cell_count = 0;
  // It counts up to the last of `cells` that is not empty.
  size_t width = 0;
  bool is_followed_by_blank = false;

  std::vector<std::string> names() const { return {cells.data(), cells.data() + width}; }
};

class Sample {
 public:
  // The options must outlive it.
  Sample(std::string_view text, const Dialect& dialect, const TableOptions& options);

  const Dialect& dialect() const { return dialect_; }
  // The blank ones are left out.
  const std::vector<Record>& records() const { return records_; }
  // Whether it took all of the text, and so might have been another with more.
  bool has_used_all() const { return has_used_all_; }
  // Whether it gave up among empty rows, before it had any record.
  bool has_given_up() const { return records_.empty() && !has_used_all_; }
  // Most records have this width.
  size_t width() const { return width_; }
  // How well the dialect fits: 0 unless it splits most records, and more the more regular they are.
  size_t score() const { return score_; }

  // Whether any column is mostly numbers or dates, and whether a record has such a value, or else words, in
  // one.
  bool has_typed_column() const;
  bool is_typed(size_t column) const { return column < is_typed_.size() && is_typed_[column]; }
  bool has_values(const Record& record) const { return has_in_typed_column(record, false); }
  bool has_labels(const Record& record) const { return has_in_typed_column(record, true); }
  bool has_narrow_values(size_t column) const;

  // The decimal mark, if some cell shows it and none shows the other.
  std::optional<Reading> decimal_mark() const;

 private:
  std::optional<ColumnType> type_of(std::string_view cell) const {
    return options_->says_missing(cell) ? std::nullopt : classify(cell);
  }
  void measure();
  bool has_in_typed_column(const Record& record, bool text) const;

  Dialect dialect_;
  const TableOptions* options_;
  std::vector<Record> records_;
  bool has_used_all_ = false;
  size_t width_ = 0;
  size_t score_ = 0;
  std::vector<bool> is_typed_;
};

}  // namespace sortwire::cli
