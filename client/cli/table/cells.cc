#include "client/cli/table/cells.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sortwire::cli {
namespace {

bool is_padding(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

// Returns the place of either letter, or else the text's size. Cells are too short to repay memchr, so this
// takes 8 bytes at a time.
size_t find_either(std::string_view text, size_t position, char one, char other) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  for (; position + sizeof(uint64_t) <= text.size(); position += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &text[position], sizeof(word));
    // The lowest bit that this sets is in the first byte that equals the letter.
    const auto matches = [word](char letter) {
      const uint64_t difference = word ^ (kOnes * static_cast<uint8_t>(letter));
      return (difference - kOnes) & ~difference & (kOnes << 7);
    };
    if (const uint64_t found = matches(one) | matches(other)) return position + std::countr_zero(found) / 8;
  }
  while (position < text.size() && text[position] != one && text[position] != other) ++position;
  return position;
}

}  // namespace

std::string Cell::unquoted() const {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = escape != 0 && text[i] == escape && i + 1 < text.size();
    if (is_escape && (text[i + 1] == '"' || text[i + 1] == escape)) ++i;
    plain += text[i];
  }
  return plain;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (!text.empty() && (is_padding(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(is_padding(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (is_padding(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(is_padding(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

// Tallies of one byte let the compiler compare a whole vector at a time, which std::count's do not.
size_t count_of(char letter, std::string_view text) {
  constexpr size_t kStretch = 240;
  size_t count = 0;
  for (size_t begin = 0; begin < text.size(); begin += kStretch) {
    uint8_t tally = 0;
    for (const char other : text.substr(begin, kStretch)) tally += other == letter ? 1 : 0;
    count += tally;
  }
  return count;
}

inline bool Cells::ends_cell(size_t position) const {
  if (position == text_.size() || text_[position] == dialect_.newline) return true;
  if (dialect_.splitting == Splitting::kBlanks) return is_padding(text_[position]);
  return dialect_.splitting == Splitting::kSeparator && text_[position] == dialect_.separator;
}

inline size_t Cells::skip_padding(size_t position) const {
  while (position < text_.size() && is_padding(text_[position]) && !ends_cell(position)) ++position;
  return position;
}

// Returns where the cell ended.
inline size_t Cells::pass_end_of_cell() {
  size_t end = position_;
  if (dialect_.splitting == Splitting::kBlanks) {
    while (!ends_cell(end)) ++end;
  } else {
    end = find_either(text_, end, dialect_.newline,
                      dialect_.splitting == Splitting::kSeparator ? dialect_.separator : dialect_.newline);
  }
  is_done_ = end == text_.size() || text_[end] == dialect_.newline;
  position_ = std::min(end + 1, text_.size());
  return end;
}

std::optional<Cell> Cells::next() {
  if (dialect_.splitting == Splitting::kBlanks) {
    while (!is_done_ && ends_cell(position_)) pass_end_of_cell();
  }
  if (is_done_) return std::nullopt;
  if (dialect_.splitting == Splitting::kWholeLine) {
    const std::string_view line = text_.substr(0, pass_end_of_cell());
    return Cell{trim(line).empty() ? "" : line.substr(0, line.find_last_not_of('\r') + 1)};
  }
  const size_t begin = position_ = skip_padding(position_);
  if (begin < text_.size() && text_[begin] == '"' && dialect_.has_quotes) {
    if (const std::optional<Cell> cell = read_quoted()) return cell;
  }
  const size_t end = pass_end_of_cell();
  return Cell{trim({text_.data() + begin, end - begin})};
}

// MySQL and R write quotes as in "a \"b\" c". It looks no further than the line, which every block has whole.
size_t Cells::find_closing_past_backslashes() const {
  bool is_escaped = false;
  for (size_t i = position_ + 1; i < text_.size() && text_[i] != dialect_.newline; ++i) {
    if (text_[i] == '"' && !is_escaped) return ends_cell(skip_padding(i + 1)) ? i : std::string_view::npos;
    is_escaped = text_[i] == '\\' && !is_escaped;
  }
  return std::string_view::npos;
}

// Returns nothing if the quotes are only part of the cell, as in: "Hi" she said.
std::optional<Cell> Cells::read_quoted() {
  Cell cell;
  size_t closing = text_.find('"', position_ + 1);
  for (; closing != std::string_view::npos && text_.substr(closing + 1).starts_with('"'); cell.escape = '"')
    closing = text_.find('"', closing + 2);
  if (closing != std::string_view::npos && !ends_cell(skip_padding(closing + 1))) {
    if (const size_t other = find_closing_past_backslashes(); other != std::string_view::npos) {
      closing = other;
      cell.escape = '\\';
    }
  }
  const std::string_view inside = text_.substr(0, closing).substr(position_ + 1);
  const size_t end = closing == std::string_view::npos ? text_.size() : skip_padding(closing + 1);
  if (closing == std::string_view::npos || !ends_cell(end)) {
    if (closing != std::string_view::npos && inside.find(dialect_.newline) == std::string_view::npos)
      return std::nullopt;
    has_open_quote_ = true;
  }
  cell.text = trim(inside);
  position_ = end;
  pass_end_of_cell();
  return cell;
}

[[gnu::flatten]] Cell Cells::at(size_t skipped) {
  for (; skipped > 0; --skipped) {
    if (!next()) return {};
  }
  // Copying the cell whole would wait for the stores of its parts.
  const std::optional<Cell> cell = next();
  return cell ? Cell{{cell->text.data(), cell->text.size()}, cell->escape} : Cell();
}

}  // namespace sortwire::cli
