#pragma once

#include "client/cli/workspace.h"

namespace sortwire::cli {

void sort_table(Workspace& workspace);

}  // namespace sortwire::cli
