#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/layout.h"
#include "kernels/cpu/array.h"

namespace sortwire::cli {

// Where a block's text is from. It may begin with rows kept from earlier blocks, which have no faults left to
// name.
struct Origin {
  struct Source {
    std::string file_name;
    uint64_t offset = 0;
    uint64_t first_line = 1;
  };

  // The first starts after the kept rows.
  std::vector<Source> sources = {{}};
  bool reaches_end = true;
};

class Block {
 public:
  // Views the text. Throws BadRow for a row that is malformed.
  Block(std::string_view text, const Layout& layout, Origin origin);

  uint64_t size() const { return size_; }
  // What is left is the start of a row that the next block will have whole.
  size_t bytes_used() const { return text_.size(); }
  bool reaches_end() const { return origin_.reaches_end; }
  // The first empty row that was left out, or null.
  const char* first_gap() const { return first_gap_; }

  const char* start(uint64_t row) const {
    return text_.data() + low_starts_[row] +
           (static_cast<uint64_t>(std::ranges::upper_bound(wraps_, row) - wraps_.begin()) << 32);
  }
  [[gnu::always_inline]] void fetch_start(uint64_t row) const { __builtin_prefetch(&low_starts_[row]); }
  Cell cell(uint64_t row, size_t column) const {
    return marked_columns_.empty() ? cells(row).at(column) : cell_after_mark(row, column);
  }
  Cells cells(uint64_t row) const { return {from(start(row)), dialect_}; }
  // It lacks its ending.
  std::string_view line(uint64_t row) const;
  // Appends the row as it was written, with a line ending even if it had none.
  void append_row(const char* start, std::string& text) const;

  // "prices.csv:1042"
  std::string place(const char* position) const;
  // It goes into a message about a row that is among the table's last, such as psql's "(3 rows)". For other
  // rows it is empty.
  std::string advice_on_footer(const char* start, const Layout& layout) const;

 private:
  struct Filling {
    size_t cell_count = 0;
    // It counts up to the last cell that is not empty.
    size_t width = 0;
  };

  // The record's cells must all have been read.
  void check(const Cells& cells, Filling filling, const Layout& layout) const;
  std::string_view from(const char* position) const { return {position, std::to_address(text_.end())}; }
  std::string_view line_at(const char* position) const;
  const Origin::Source& source_of(const char* position) const;
  // Returns its size, or 0 if it goes on past the text.
  size_t read_record(const char* start, const Layout& layout);
  void add(const char* start);
  void mark_columns(const std::vector<KeyColumn>& keys);
  Cell cell_after_mark(uint64_t row, size_t column) const;

  std::string_view text_;
  const Dialect dialect_;
  // Whether a carriage return at a line's end is part of the line.
  const bool has_plain_lines_;
  const std::string_view line_ending_;
  const Origin origin_;
  bool has_rows_of_several_lines_ = false;
  const char* first_gap_ = nullptr;
  // Each row's offset takes 32 bits, and `wraps_` has the first row past each 4 GiB.
  Array<uint32_t> low_starts_;
  uint64_t size_ = 0;
  std::vector<uint64_t> wraps_;
  // Reaching each of many keys from its row's start would be quadratic. So for every few keys' columns, in
  // rising order, each row has a mark where that cell starts, or null if it has no such cell.
  std::vector<size_t> marked_columns_;
  Array<const char*> marks_;
};

}  // namespace sortwire::cli
