// Finds the columns that a command's keys name.
#pragma once

#include "client/cli/table/header.h"
#include "client/cli/table/layout.h"

namespace sortwire::cli {

// Replaces each key whose text is a name in the header, or a list of names there.
void prefer_names(const std::vector<Sample>& samples, const HeaderSearch& search, TableOptions& options);

// Between blanks, a name tells its column only if the rows have the header's cells. More words at the end, as
// in the output of ps, do no harm.
RowWidths widths_under(const Record& header, const Sample& sample, const TableOptions& options,
                       const std::string& file_name);

void find_keys(const Sample& sample, const Record* header, const TableOptions& options, Layout& layout);

}  // namespace sortwire::cli
