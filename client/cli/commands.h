#pragma once

#include <string>

#include "client/cli/workspace.h"

namespace sortwire::cli {

void run_sort(const SortCommand& command);

void run_status(const std::string& servers);

}  // namespace sortwire::cli
