// Turns a key's values into what the server sorts: unsigned integers, as narrow as their range allows. That
// halves the memory and the time for most tables.
#pragma once

#include <vector>

#include "client/cli/table/column.h"

namespace sortwire::cli {

struct Codes {
  KeyOrder order;
  Bytes bytes;
};

// Adds one or more key columns whose order is the unified values', with missing ones last in either
// direction. Equal values get equal bytes.
void add_codes(const ValueColumn& values, Direction direction, std::vector<Codes>& keys);

}  // namespace sortwire::cli
