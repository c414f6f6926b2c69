#include "client/cli/table/field_span.h"

#include <algorithm>

#include "client/cli/table/text_order.h"

namespace sortwire::cli {
namespace {

size_t skip_blanks(std::string_view line, size_t position) {
  while (position < line.size() && is_blank(line[position])) ++position;
  return position;
}

size_t end_of_field(std::string_view line, size_t position, std::optional<char> separator) {
  if (separator) return std::min(line.find(*separator, position), line.size());
  for (position = skip_blanks(line, position); position < line.size() && !is_blank(line[position]);)
    ++position;
  return position;
}

size_t start_of_field(std::string_view line, size_t field, std::optional<char> separator) {
  size_t position = 0;
  for (; field > 0 && position < line.size(); --field)
    position = std::min(end_of_field(line, position, separator) + (separator ? 1 : 0), line.size());
  return position;
}

// The characters may run on past their field.
size_t position_of(const FieldSpan::Place& place, std::string_view line, size_t field_start) {
  const size_t start = place.skips_blanks ? skip_blanks(line, field_start) : field_start;
  return start + std::min(place.characters, line.size() - start);
}

std::string_view between(std::string_view text, size_t begin, size_t end) {
  return text.substr(begin, std::max(begin, end) - begin);
}

}  // namespace

std::string_view FieldSpan::of_line(std::string_view line, std::optional<char> separator) const {
  const size_t begin = position_of(first, line, start_of_field(line, first.field, separator));
  if (!last) return line.substr(begin);
  const size_t start = start_of_field(line, last->field, separator);
  return between(
      line, begin,
      last->characters == 0 ? end_of_field(line, start, separator) : position_of(*last, line, start));
}

std::string FieldSpan::of_cells(Cells cells, char separator) const {
  std::string text;
  size_t end = SIZE_MAX;
  for (size_t i = 0; const std::optional<Cell> cell = !last || i <= last->field ? cells.next() : std::nullopt;
       ++i) {
    if (i < first.field) continue;
    if (i > first.field) text += separator;
    const size_t start = text.size();
    text += cell->unquoted();
    if (last && i == last->field && last->characters != 0) end = position_of(*last, text, start);
  }
  return std::string(between(text, position_of(first, text, 0), end));
}

}  // namespace sortwire::cli
