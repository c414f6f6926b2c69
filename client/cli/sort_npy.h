#pragma once

#include "client/cli/workspace.h"

namespace sortwire::cli {

// Sorts along the last axis. Indices are i64, as NumPy's are.
void sort_npy(Workspace& workspace);

}  // namespace sortwire::cli
