// A key as GNU sort takes it: from a place in one field of a row to a place in another.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/cli/table/cells.h"

namespace sortwire::cli {

struct FieldSpan {
  struct Place {
    // It counts from 0.
    size_t field = 0;
    // How many of the field's characters come before the place. At the last place, 0 stands for them all.
    size_t characters = 0;
    bool skips_blanks = false;
  };

  Place first = {};
  // Without it, the key runs to the row's end.
  std::optional<Place> last = {};

  bool counts_characters() const { return first.characters != 0 || (last && last->characters != 0); }
  bool is_one_field() const { return last && last->field == first.field && !counts_characters(); }

  // With no separator, a field is some blanks and the word after them.
  std::string_view of_line(std::string_view line, std::optional<char> separator) const;
  // In a table the fields are cells, without their quotes and padding.
  std::string of_cells(Cells cells, char separator) const;
};

}  // namespace sortwire::cli
