#include "client/cli/table/block.h"

#include <utility>

#include "client/cli/quote.h"
#include "kernels/core/error.h"

namespace sortwire::cli {

Block::Block(std::string_view text, const Layout& layout, Origin origin)
    : text_(text), dialect_(layout.dialect), line_ending_(layout.line_ending), origin_(std::move(origin)) {
  if (!origin_.reaches_end) text_ = text.substr(0, text.rfind(dialect_.newline) + 1);
  low_starts_ = Array<uint32_t>(count_of(dialect_.newline, text_) + 1);
  const size_t most_cells = layout.header_width.value_or(SIZE_MAX);
  size_t next_quote = dialect_.splitting == Splitting::kWholeLine ? std::string_view::npos : text_.find('"');
  for (size_t offset = 0; offset < text_.size();) {
    const char* const start = &text_[offset];
    const std::string_view line = line_at(start);
    if (next_quote < offset) next_quote = text_.find('"', offset);
    // Most lines are plainly one whole row, and are not worth splitting yet.
    if (line[0] > ' ' && line[0] != dialect_.separator && next_quote >= offset + line.size() &&
        (!layout.header_width ||
         (dialect_.splitting == Splitting::kSeparator && count_of(dialect_.separator, line) < most_cells))) {
      add(start);
      offset += line.size();
      continue;
    }
    Cells cells(from(start), dialect_);
    size_t width = 0;
    for (size_t count = 1; const std::optional<Cell> cell = cells.next(); ++count)
      width = cell->text.empty() ? width : count;
    const std::string_view record = cells.record();
    if (cells.has_open_quote() && !origin_.reaches_end && offset + record.size() == text_.size()) {
      text_ = text_.substr(0, offset);
    } else if (cells.has_open_quote()) {
      throw InvalidArgument(
          place(start), ": a quote in ", quote(line),
          " is not closed at the end of its cell; close it, or take whole lines with -t none");
    } else if (width > most_cells) {
      throw InvalidArgument(
          place(start), ": ", quote(line), " has ", width, " cells, and the header ", most_cells,
          "; put a cell that has the separator in quotes, or name the right separator with -t");
    } else if (width > 0) {
      add(start);
    }
    has_rows_of_several_lines_ |= record.size() > line.size();
    offset += record.size();
  }
}

std::string_view Block::line_at(const char* position) const {
  const std::string_view rest = from(position);
  return rest.substr(0, std::min(rest.find(dialect_.newline), rest.size() - 1) + 1);
}

void Block::add(const char* start) {
  const auto offset = static_cast<uint64_t>(start - text_.data());
  while (offset >> 32 > wraps_.size()) wraps_.push_back(size());
  low_starts_[size_++] = static_cast<uint32_t>(offset);
}

void Block::append_row(const char* start, std::string& text) const {
  std::string_view record = line_at(start);
  if (has_rows_of_several_lines_) {
    Cells cells(from(start), dialect_);
    cells.at(SIZE_MAX);
    record = cells.record();
  }
  text += record;
  if (!record.ends_with(dialect_.newline)) text += line_ending_;
}

std::string Block::place(const char* position) const {
  const char* const first = std::min(position, text_.data() + origin_.kept_bytes);
  return concat(origin_.file_name, ':', origin_.first_line + count_of(dialect_.newline, {first, position}));
}

}  // namespace sortwire::cli
