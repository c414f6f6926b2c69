// The rows of one or more files, as the blocks of one table.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/commands/workspace.h"
#include "client/cli/table/table_keys.h"

namespace sortwire::cli {

class TableFiles {
 public:
  // It reads `file_count` files, of which the input has the first open. Unless the layout has keys already,
  // it becomes that of the first file with any rows. All must outlive this.
  TableFiles(Input& input, size_t file_count, const SortCommand& command, Layout& layout);

  // Reads as many rows as fit in so much memory, or if none does, one. The block is good until the next call.
  Block read_block(MemoryCost cost, uint64_t memory);
  // Goes past the block. The next one starts with the rows that are kept.
  void pass(const Block& block, std::string_view kept = {});

  // These are for after the last block.
  const std::string& footer() const { return footer_; }
  // Where an empty row was first left out, if that has changed the number of a later row.
  std::string first_gap() const { return has_row_after_gap_ ? gap_ : ""; }

 private:
  void begin_file();
  size_t find_head();
  std::string_view ending_for(std::string_view text) const;
  void end_file();
  void extend_to(size_t size);
  void find_gap(const Block& block);
  Origin origin_of(size_t size) const;
  uint64_t count_lines(std::string_view text) const { return count_of(layout_.dialect.newline, text); }

  Input& input_;
  const size_t file_count_;
  const SortCommand& command_;
  Layout& layout_;
  // A row, a header or a footer may be no longer.
  const uint64_t longest_row_;
  size_t file_number_ = 0;
  bool has_ended_ = false;
  // The input's contents are the rows that were kept, then new ones, and then what may be a footer.
  size_t kept_size_ = 0;
  size_t rows_size_ = 0;
  // Their offsets count among all the rows.
  std::vector<Origin::Source> sources_;
  uint64_t bytes_passed_ = 0;
  // The first new row is in this source.
  size_t source_number_ = 0;
  uint64_t lines_passed_in_source_ = 0;
  std::string footer_;
  std::string gap_;
  bool has_row_after_gap_ = false;
};

}  // namespace sortwire::cli
