#pragma once

#include "client/cli/npy.h"
#include "client/cli/output.h"

namespace sortwire::cli {

void write_as_npy(const Tensor& tensor, Output& output);

// One number to a line for one dimension; otherwise one row to a line. Floats read back as the same value.
void write_as_text(const Tensor& tensor, Output& output);

}  // namespace sortwire::cli
