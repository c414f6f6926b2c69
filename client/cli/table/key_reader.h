// Reads one key from each block of a table, under the convention that a sample of its cells shows.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/table/codes.h"
#include "client/cli/table/value_reader.h"

namespace sortwire::cli {

class KeyReader {
 public:
  // The layout and the options must outlive it.
  KeyReader(const KeyColumn& key, Direction direction, const Layout& layout, const TableOptions& options);

  // Adds a block's cells to the sample, from this row on.
  void survey(const Block& block, uint64_t first_row);
  // Does nothing once it knows the convention.
  void learn(bool has_seen_all);
  // All of the table must have been surveyed. Returns whether that has changed the convention.
  bool learn_again();

  // These throw InvalidArgument for a cell that does not fit.
  void add_codes(const Block& block, std::vector<Codes>& keys);
  void check(const Block& block);

  // These take a block that has been through one of those. Unlike codes, keys compare across blocks.
  void append_key(const Block& block, uint64_t row, std::string& key) const;
  // What tells cells with equal keys apart for -u, as "NA" from an empty one.
  void append_spelling(const Block& block, uint64_t row, std::string& spelling) const;
  Value value_at(const Block& block, uint64_t row) const {
    return values_ ? values_->value_at(block, row) : Value();
  }

  // It means the same as in ValueReader.
  bool must_start_again();
  void settle();

  std::optional<ColumnType> type() const { return convention_.type; }
  // Whether no later cell can change how the earlier ones are read.
  bool is_certain() const { return key_.type == ColumnType::kText; }
  bool has_spellings() const {
    return values_ || has_missing_words_ || key_.order.kind == TextOrder::Kind::kLocale;
  }
  // It is for standard error, and may be empty.
  const std::string& note() const { return values_ ? values_->note() : convention_.note; }

 private:
  void adopt(Convention convention);
  Convention convention_of_sample(bool has_seen_all) const;
  bool is_missing_text(std::string_view cell) const;
  bool append_text(const Block& block, uint64_t row, std::string& text) const;

  const KeyColumn& key_;
  const Direction direction_;
  const Layout& layout_;
  const TableOptions& options_;
  CellSample sample_;
  Convention convention_;
  // Text has none.
  std::unique_ptr<ValueReader> values_;
  bool has_read_ = false;
  bool has_misread_ = false;
  mutable std::atomic<bool> has_missing_words_ = false;
};

}  // namespace sortwire::cli
