#pragma once

#include "client/cli/commands/workspace.h"

namespace sortwire::cli {

// What -c has found. For -C it has no message.
class Disorder : public Error {
  using Error::Error;
};

void run_sort(const SortCommand& command);

// What run_sort does for each kind of file. An array is sorted along its last axis, and its indices are i64,
// as NumPy's are.
void sort_npy(Workspace& workspace);
void sort_table(Workspace& workspace);
void merge_tables(Workspace& workspace);
void check_table(Workspace& workspace);

}  // namespace sortwire::cli
