// Orders a job's rows by one key column, or by several. Each function is defined in the file of its name.
#pragma once

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/gather.cuh"

namespace sortwire::cuda {

// Routes all the rows of a layout to the kernels.
void sort_column(Launcher& launcher, const ColumnTask& task, const RowLayout& layout);

// Finds the order of a job that has several key columns, or nulls.
void order_by_columns(Launcher& launcher, const DeviceJob& job, const Order& result);

// Returns a job with the same order, whose key columns are unsigned words in scratch, and have no nulls.
DeviceJob pack_columns(Launcher& launcher, const DeviceJob& job);

}  // namespace sortwire::cuda
