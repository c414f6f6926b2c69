// What GNU sort's letters and forms of key mean here. In a table they choose among its cells. Other text is
// taken as *plain lines*, exactly as GNU sort takes it.
#pragma once

#include <optional>
#include <vector>

#include "client/cli/table/layout.h"
#include "client/cli/table/sample.h"

namespace sortwire::cli {

// `samples` has the likeliest first. Returns whether the text is plain lines, and if so fills in the layout.
bool take_as_plain_lines(const std::vector<Sample>& samples, const TableOptions& options, Layout& layout);

// Gives a table's key its type, its order and its span.
void apply_letters(const TableOptions& options, KeyColumn& key);

}  // namespace sortwire::cli
