// Orders a job's rows by one key column, or by several. Each step has a file of its name.
#pragma once

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/gather.cuh"

namespace sortwire::cuda {

// Runs any job that does not read ties.
void sort_job(Launcher& launcher, const DeviceJob& job);

// Fills the result of each column from `first_column` on that the job returns.
void gather_columns(Launcher& launcher, const DeviceJob& job, size_t first_column, const Order& order,
                    const RowLayout& layout);

// Routes all the rows of a layout to the kernels.
void sort_column(Launcher& launcher, const ColumnTask& task, const RowLayout& layout);

// Finds the order of a job that has several key columns, or nulls.
void order_by_columns(Launcher& launcher, const DeviceJob& job, const Order& result);

// Does the same for a job that has just words: unsigned key columns, with no nulls and no gaps between rows.
void order_by_words(Launcher& launcher, const DeviceJob& job, const Order& result);

// Finds the order of a top-k in one read of its columns. A job with conditions must take it.
bool takes_shortlist(const JobShape& shape);
void shortlist(Launcher& launcher, const DeviceJob& job, const Order& result);

// It comes before the job's other work.
void mark_unused(Launcher& launcher, const DeviceJob& job);

// How far 64-bit words are filled. A field never reaches into two.
struct Fill {
  uint32_t word = 0;
  uint32_t bits = 0;

  constexpr Fill after(unsigned more) const {
    return bits + more > 64 ? Fill{word + 1, more} : Fill{word, bits + more};
  }
  Fill after_column(const JobShape& shape, size_t column) const {
    return after(shape.has_nulls(column) ? 1 : 0).after(8 * shape.width(column));
  }
};

// Returns the job with these words, a column after another, in place of all its own columns.
template <typename Word>
DeviceJob job_of_words(DeviceJob job, const RowShape& rows, const Word* words, size_t word_count) {
  job.shape = {
      std::vector<KeyOrder>(word_count, {unsigned_type(sizeof(Word))}), {}, rows, job.shape.selection};
  job.columns.assign(word_count, {});
  for (size_t i = 0; i < word_count && words != nullptr; ++i)
    job.columns[i].input = reinterpret_cast<const std::byte*>(words + i * rows.element_count);
  return job;
}

// Returns a job with the same order, whose key columns are unsigned words in scratch, and have no nulls.
DeviceJob pack_columns(Launcher& launcher, const DeviceJob& job);

}  // namespace sortwire::cuda
