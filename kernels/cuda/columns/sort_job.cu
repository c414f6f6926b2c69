// Reduces a job to an order, by one key column or by several, and gathers that carry the other columns along.

#include "kernels/cuda/columns/columns.cuh"

namespace sortwire::cuda {
namespace {

Order result_order(Scratch& scratch, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  if (shape.index_type) return {job.indices, *shape.index_type, shape.max_result_count()};
  const IndexType type = shape.suits_u32_indices() ? IndexType::kU32 : IndexType::kI64;
  return take_order(scratch, type, shape.max_result_count());
}

}  // namespace

void gather_columns(Launcher& launcher, const DeviceJob& job, size_t first_column, const Order& order,
                    const RowLayout& layout) {
  const JobShape& shape = job.shape;
  for (size_t column = first_column; column < shape.column_count(); ++column) {
    if (!shape.returns(column)) continue;
    gather(launcher, job.columns[column], shape.width(column), order, layout);
    if (shape.has_nulls(column)) gather_validity(launcher, job.columns[column], order, layout);
  }
}

void sort_job(Launcher& launcher, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  if (shape.max_result_count() == 0 || shape.result_width() == 0) return;
  const Scratch::Scope scope(launcher.scratch);
  if (shape.has_unused_slots()) mark_unused(launcher, job);
  ColumnTask task{shape.keys[0], job.columns[0].input, shape.returns_keys ? job.columns[0].result : nullptr,
                  job.indices, shape.index_type};
  const bool is_one_sort = shape.keys.size() == 1 && shape.is_plain() && !shape.where;
  if (is_one_sort && shape.column_count() == 1) return sort_column(launcher, task, job.layout());

  if (is_one_sort && shape.column_count() == 2 && !shape.index_type) {
    task.values = {job.columns[1].input, job.columns[1].result, shape.width(1)};
    return sort_column(launcher, task, job.layout());
  }

  const Order order = result_order(launcher.scratch, job);
  if (is_one_sort) {
    task.indices = order.indices;
    task.index_type = order.type;
    sort_column(launcher, task, job.layout());
  } else {
    takes_shortlist(shape) ? shortlist(launcher, job, order) : order_by_columns(launcher, job, order);
  }
  gather_columns(launcher, job, is_one_sort ? 1 : 0, order, job.layout());
}

}  // namespace sortwire::cuda
