// Reduces a job to an order, by one key column or by several, and gathers that carry the other columns along.

#include <map>

#include "kernels/cuda/columns/columns.cuh"
#include "kernels/cuda/engine.h"

namespace sortwire::cuda {
namespace {

__global__ void probe_kernel() {}

Order result_order(Scratch& scratch, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  if (shape.index_type) return {job.indices, *shape.index_type, shape.max_result_count()};
  const IndexType type = shape.suits_u32_indices() ? IndexType::kU32 : IndexType::kI64;
  return take_order(scratch, type, shape.max_result_count());
}

void run(Launcher& launcher, const DeviceJob& job) {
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
  for (size_t column = is_one_sort ? 1 : 0; column < shape.column_count(); ++column) {
    if (!shape.returns(column)) continue;
    gather(launcher, job.columns[column], shape.width(column), order, job.layout());
    if (shape.has_nulls(column)) gather_validity(launcher, job.columns[column], order, job.layout());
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

void load_kernels() {
  current_device_limits();  // It loads a kernel of its own.
  for (const void* kernel : all_kernels()) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  }
}

KernelSet enqueue(const DeviceJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream) {
  Launcher launcher{device, scratch, stream};
  run(launcher, job);
  return launcher.kernels_used;
}

}  // namespace sortwire::cuda
