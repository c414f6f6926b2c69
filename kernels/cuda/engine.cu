// Reduces a job to sorts of single key columns, and gathers. Value columns follow the indices of a sort.
// Several key columns are sorted one after another from the last to the first: each sort is stable, so it
// leaves its ties in the order of the columns after it.

#include <map>
#include <utility>

#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/engine.h"
#include "kernels/cuda/gather.cuh"

namespace sortwire::cuda {
namespace {

__global__ void probe_kernel() {}

// Where the job's final order goes: the caller's indices, or else scratch.
Order result_order(Scratch& scratch, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  if (shape.index_type) return {job.indices, *shape.index_type, shape.max_result_count()};
  const IndexType type = shape.rows.length <= kLongestRowForU32 ? IndexType::kU32 : IndexType::kI64;
  return take_order(scratch, type, shape.max_result_count());
}

// The same rows, each sorted whole.
RowLayout without_k(const RowLayout& layout) {
  return {.shape = layout.shape,
          .offsets = layout.offsets,
          .result_length = layout.shape.length,
          .result_offsets = layout.offsets,
          .lengths = layout.lengths,
          .has_result_offsets = layout.shape.is_ragged};
}

// The same rows with no gaps between them, as they lie in scratch.
RowLayout without_gaps(RowLayout layout) {
  if (!layout.shape.is_ragged) layout.shape.stride = layout.shape.length;
  return layout;
}

void order_by_columns(Launcher& launcher, const DeviceJob& job, const Order& result) {
  const JobShape& shape = job.shape;
  const RowLayout whole = without_k(job.layout());
  const uint64_t count = shape.rows.element_count;
  Order so_far = take_order(launcher.scratch, result.type, count);
  Order next = take_order(launcher.scratch, result.type, shape.keys.size() > 2 ? count : 0);

  size_t column = shape.keys.size() - 1;
  sort_column(launcher, {shape.keys[column], job.columns[column].input, nullptr, so_far.indices, result.type},
              whole);
  while (column-- > 0) {
    const Scratch::Scope scope(launcher.scratch);
    auto* keys = launcher.scratch.take<std::byte>(checked_multiply(count, shape.width(column)));
    gather(launcher, {job.columns[column].input, keys}, shape.width(column), so_far, whole);

    // Only the last sort, that of the first column, may stop at k.
    const RowLayout layout = without_gaps(column == 0 ? job.layout() : whole);
    const Order& target = column == 0 ? result : next;
    const Order step = take_order(launcher.scratch, result.type, target.count);
    sort_column(launcher, {shape.keys[column], keys, nullptr, step.indices, result.type}, layout);
    gather(launcher, {so_far.indices, target.indices}, width_of(result.type), step, layout);
    std::swap(so_far, next);
  }
}

// The last sort left its entries in the order of the later columns, so their indices are sorted as keys.
void order_by_columns_unsorted(Launcher& launcher, const DeviceJob& job, const Order& result) {
  const Order selected = take_order(launcher.scratch, result.type, result.count);
  order_by_columns(launcher, job, selected);
  const KeyOrder by_position{result.type == IndexType::kU32 ? KeyType::kU32 : KeyType::kU64};
  sort_column(launcher, {by_position, selected.indices, result.indices}, rows_of_result(job.layout()));
}

// Kernels then write over the slots that are used.
void mark_all_unused(const Launcher& launcher, const DeviceJob& job) {
  for (const JobArray& array : arrays_of(job.shape)) {
    if (array.holds_entries()) launcher.fill(job.start_of(array), array.unused_byte(), array.bytes());
  }
}

void run(Launcher& launcher, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  if (shape.max_result_count() == 0 || shape.result_width() == 0) return;
  const Scratch::Scope scope(launcher.scratch);
  if (shape.has_lengths) mark_all_unused(launcher, job);
  ColumnTask task{shape.keys[0], job.columns[0].input, shape.returns_keys ? job.columns[0].result : nullptr,
                  job.indices, shape.index_type};
  if (shape.column_count() == 1) return sort_column(launcher, task, job.layout());

  const Order order = result_order(launcher.scratch, job);
  const bool has_one_key = shape.keys.size() == 1;
  if (has_one_key) {
    task.indices = order.indices;
    task.index_type = order.type;
    sort_column(launcher, task, job.layout());
  } else {
    (shape.is_unsorted ? order_by_columns_unsorted : order_by_columns)(launcher, job, order);
  }
  for (size_t column = has_one_key ? 1 : 0; column < shape.column_count(); ++column) {
    if (shape.returns(column))
      gather(launcher, job.columns[column], shape.width(column), order, job.layout());
  }
}

DeviceLimits read_limits(int current_device) {
  cudaFuncAttributes probe{};
  check(cudaFuncGetAttributes(&probe, probe_kernel), "run this build's kernels on the device");
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, current_device), "read the device's limits");
    return static_cast<uint64_t>(value);
  };
  return {.multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
          .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .can_start_early = probe.ptxVersion >= 90};
}

}  // namespace

DeviceLimits current_device_limits() {
  int device = 0;
  check(cudaGetDevice(&device), "find a CUDA device");
  thread_local std::map<int, DeviceLimits> known;
  if (!known.contains(device)) known.emplace(device, read_limits(device));
  return known.at(device);
}

KernelSet enqueue(const DeviceJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream) {
  Launcher launcher{device, scratch, stream};
  run(launcher, job);
  return launcher.kernels_used;
}

}  // namespace sortwire::cuda
