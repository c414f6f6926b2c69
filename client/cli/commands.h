#pragma once

#include "client/cli/workspace.h"

namespace sortwire::cli {

void run_sort(const SortCommand& command);

void run_status(const ServerChoice& server);

}  // namespace sortwire::cli
