// Text has one of three forms. It is a *table* only if something says so. Otherwise it is a *list* if it
// holds only numbers or only dates, and anything else is *plain lines*, which sort exactly as in GNU sort.
#pragma once

#include "client/cli/table/header.h"
#include "client/cli/table/layout.h"

namespace sortwire::cli {

// Whether the command's flags and keys are for a table.
bool asks_for_table(const TableOptions& options);

// Whether numbered keys point into a table. `likeliest` has the text under its likeliest dialect.
bool has_columns_for_keys(const Sample& likeliest, const Sample& words, const HeaderSearch& search);

// Fills in the layout if the first lines are those of a list. `lines` has them whole.
bool take_as_list(const Sample& lines, const HeaderSearch& search, Layout& layout);

// `likeliest` and `words` are as above. Without -t, blanks divide the fields unless no line has enough words.
std::optional<char> field_separator_of(const Sample& likeliest, const Sample& words,
                                       const TableOptions& options);
void take_as_lines(const TableOptions& options, Layout& layout);

// Gives a table's key the type, the order and the span that GNU sort's letters ask for.
void apply_letters(const TableOptions& options, KeyColumn& key);

}  // namespace sortwire::cli
