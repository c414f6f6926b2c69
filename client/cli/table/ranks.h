#pragma once

#include "client/cli/table/block.h"
#include "client/cli/table/column.h"

namespace sortwire::cli {

// Numbers a column's different texts from 0, in byte order. With `is_literal`, "NA" is text like any other.
ValueColumn rank_text(const Block& block, size_t column, bool is_literal);

}  // namespace sortwire::cli
