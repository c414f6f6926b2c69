#include "client/cli/table/block.h"

#include <set>
#include <utility>

#include "client/cli/io/quote.h"
#include "client/cli/table/stretches.h"
#include "kernels/core/error.h"

namespace sortwire::cli {

Block::Block(std::string_view text, const Layout& layout, Origin origin)
    : text_(text),
      dialect_(layout.dialect),
      has_plain_lines_(layout.form == Layout::Form::kLines),
      line_ending_(layout.line_ending),
      origin_(std::move(origin)) {
  if (!origin_.reaches_end) text_ = text.substr(0, text.rfind(dialect_.newline) + 1);
  low_starts_ = Array<uint32_t>(count_of(dialect_.newline, text_) + 1);
  const auto [least_cells, most_cells] = layout.row_widths;
  size_t next_quote = dialect_.splitting == Splitting::kWholeLine ? std::string_view::npos : text_.find('"');
  for (size_t offset = 0; offset < text_.size();) {
    const char* const start = &text_[offset];
    const std::string_view line = line_at(start);
    if (next_quote < offset) next_quote = text_.find('"', offset);
    // Most lines are plainly one whole row, and are not worth splitting yet.
    if (has_plain_lines_ ||
        (line[0] > ' ' && line[0] != dialect_.separator && next_quote >= offset + line.size() &&
         ((least_cells == 0 && most_cells == SIZE_MAX) ||
          (dialect_.splitting == Splitting::kSeparator &&
           count_of(dialect_.separator, line) < most_cells)))) {
      add(start);
      offset += line.size();
      continue;
    }
    const size_t size = read_record(start, layout);
    if (size == 0) text_ = text_.substr(0, offset);
    has_rows_of_several_lines_ |= size > line.size();
    offset += size;
  }
  mark_columns(layout.keys);
}

size_t Block::read_record(const char* start, const Layout& layout) {
  Cells cells(from(start), dialect_);
  Filling filling;
  while (const std::optional<Cell> cell = cells.next()) {
    ++filling.cell_count;
    if (!cell->text.empty()) filling.width = filling.cell_count;
  }
  const std::string_view record = cells.record();
  if (cells.has_open_quote() && !origin_.reaches_end && layout.form == Layout::Form::kTable &&
      record.size() == from(start).size())
    return 0;
  // A lone missing cell is written as "", to tell it from a blank line.
  const bool is_empty = filling.width == 0 && !cells.has_open_quote() &&
                        !(filling.cell_count == 1 && trim(record).starts_with('"'));
  if (!is_empty) check(cells, filling, layout);
  if (!is_empty || (layout.keeps_empty_rows && !layout.keys.empty())) {
    add(start);
  } else if (first_gap_ == nullptr) {
    first_gap_ = start;
  }
  return record.size();
}

void Block::mark_columns(const std::vector<KeyColumn>& keys) {
  constexpr size_t kKeysPerMark = 8;
  std::set<size_t> columns;
  for (const KeyColumn& key : keys) columns.insert(key.index);
  for (size_t count = 0; const size_t column : columns) {
    if (++count % kKeysPerMark == 0) marked_columns_.push_back(column);
  }
  if (marked_columns_.empty()) return;
  marks_ = Array<const char*>(size_ * marked_columns_.size());
  in_stretches(size_, [&](uint64_t begin, uint64_t end) {
    for (uint64_t row = begin; row < end; ++row) {
      Cells cells(from(start(row)), dialect_);
      for (size_t i = 0, passed = 0; i < marked_columns_.size(); passed = marked_columns_[i++]) {
        cells.at(marked_columns_[i] - passed - 1);
        marks_[i * size_ + row] = cells.next_start();
      }
    }
  });
}

Cell Block::cell_after_mark(uint64_t row, size_t column) const {
  const size_t count = std::ranges::upper_bound(marked_columns_, column) - marked_columns_.begin();
  const char* const mark = count == 0 ? start(row) : marks_[(count - 1) * size_ + row];
  if (mark == nullptr) return {};
  return Cells(from(mark), dialect_).at(column - (count == 0 ? 0 : marked_columns_[count - 1]));
}

void Block::check(const Cells& cells, Filling filling, const Layout& layout) const {
  const std::string_view record = cells.record();
  const auto refuse = [&](const auto&... fault) { throw BadRow(place(&record.front()), ": ", fault...); };
  const std::string_view line = trim(record.substr(0, record.find(dialect_.newline)));
  if (cells.has_open_quote() || &source_of(&record.front()) != &source_of(&record.back())) {
    refuse("a quote in ", quote(line), " is not closed at the end of its cell; close it, or add --no-quotes");
  }
  if (layout.doubts_quotes && record.size() > line_at(&record.front()).size()) {
    const size_t lines = 1 + count_of(dialect_.newline, record.substr(0, record.size() - 1));
    // Tabs show whether each line could be a row.
    if (dialect_.splitting != Splitting::kSeparator ||
        (filling.cell_count > 1 &&
         count_of(dialect_.separator, record) == lines * (filling.cell_count - 1))) {
      refuse("a quote in ", quote(line), " would make one row of ", lines,
             " lines, each of which could be a row; add --quotes or --no-quotes");
    }
  }
  if (filling.width > layout.row_widths.most) {
    refuse(quote(line), " has ", filling.width, " cells, and the header ", layout.row_widths.most,
           "; put a cell that has the separator in quotes, or name the right separator with -t",
           advice_on_footer(&record.front(), layout));
  }
  if (filling.cell_count < layout.row_widths.least) {
    refuse(quote(line), " has ", filling.cell_count, " of ", layout.row_widths.least,
           " cells, and blanks do not show which is missing; write NA there, or use --header and a column's "
           "number",
           advice_on_footer(&record.front(), layout));
  }
}

std::string_view Block::line_at(const char* position) const {
  const std::string_view rest = from(position);
  return rest.substr(0, std::min(rest.find(dialect_.newline), rest.size() - 1) + 1);
}

std::string_view Block::line(uint64_t row) const {
  const std::string_view text = line_at(start(row));
  const std::string_view line = text.substr(0, text.size() - (text.ends_with(dialect_.newline) ? 1 : 0));
  return has_plain_lines_ ? line : line.substr(0, line.find_last_not_of('\r') + 1);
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

std::string Block::advice_on_footer(const char* start, const Layout& layout) const {
  constexpr uint64_t kMostLines = 5;
  for (uint64_t lines = 1; lines <= kMostLines && reaches_end() && size_ > 0 && start > this->start(0);
       ++lines) {
    if (without_footer(from(start), dialect_.newline, lines).empty())
      return concat("; if the table ends above it, add --footer-lines ", lines + layout.footer_lines);
  }
  return "";
}

const Origin::Source& Block::source_of(const char* position) const {
  const std::vector<Origin::Source>& sources = origin_.sources;
  return std::ranges::upper_bound(sources.begin() + 1, sources.end(),
                                  static_cast<uint64_t>(position - text_.data()), {},
                                  &Origin::Source::offset)[-1];
}

std::string Block::place(const char* position) const {
  const Origin::Source& source = source_of(position);
  const char* const first = std::min(position, text_.data() + source.offset);
  return concat(source.file_name, ':', source.first_line + count_of(dialect_.newline, {first, position}));
}

}  // namespace sortwire::cli
