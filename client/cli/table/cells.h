// Splits text into records and cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sortwire::cli {

enum class Splitting : uint8_t {
  kSeparator,
  kBlanks,     // Any spaces and tabs divide cells.
  kOneColumn,  // A row is one cell, which may be in quotes.
  kWholeLine,
};

struct Dialect {
  Splitting splitting = Splitting::kOneColumn;
  char separator = '\n';
  // A carriage return before a line feed is padding.
  char newline = '\n';
  bool has_quotes = true;
};

// It has no padding or quotes around it.
struct Cell {
  std::string_view text;
  // What comes before each quote within it: a second quote, a backslash, or 0 if it has none.
  char escape = 0;

  std::string unquoted() const;
};

// Removes spaces, tabs, carriage returns and no-break spaces.
std::string_view trim(std::string_view text);

size_t count_of(char letter, std::string_view text);

class Cells {
 public:
  Cells(std::string_view text, const Dialect& dialect) : text_(text), dialect_(dialect) {}

  std::optional<Cell> next();
  // Returns the next cell after `skipped` others. It is empty if the record has too few.
  Cell at(size_t skipped);
  // Where the next cell starts. It is null after the last.
  const char* next_start() const { return is_done_ ? nullptr : text_.data() + position_; }

  // These are for when next() has returned nothing. The record comes with its line ending if it has one.
  std::string_view record() const { return text_.substr(0, position_); }
  // Whether a quote ran to the end of the text, or over a line's end to the middle of a cell.
  bool has_open_quote() const { return has_open_quote_; }

 private:
  bool ends_cell(size_t position) const;
  size_t skip_padding(size_t position) const;
  std::optional<Cell> read_quoted();
  size_t find_closing_past_backslashes() const;
  size_t pass_end_of_cell();

  std::string_view text_;
  Dialect dialect_;
  size_t position_ = 0;
  bool is_done_ = false;
  bool has_open_quote_ = false;
};

}  // namespace sortwire::cli
