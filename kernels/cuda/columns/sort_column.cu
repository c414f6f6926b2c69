// Sends rows to the kernel that suits their length. The host cannot read ragged rows' offsets, so a kernel
// lists them in bins by length, and each bin is then routed as equal rows of its greatest length would be.
// The number of launches depends on the bins, never on the rows.

#include "kernels/cuda/columns/columns.cuh"
#include "kernels/cuda/routing.h"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kBinCount = 12;

// Bins end at 16, 32, ... 16384 keys, and the last has no end.
constexpr uint64_t longest_in_bin(unsigned bin) {
  return bin + 1 < kBinCount ? uint64_t{16} << bin : UINT64_MAX;
}
constexpr uint64_t shortest_in_bin(unsigned bin) { return bin == 0 ? 1 : longest_in_bin(bin - 1) + 1; }

struct Bins {
  uint64_t* rows[kBinCount];
  uint64_t* sizes;
};

__global__ void bin_rows_kernel(RowLayout layout, Bins bins) {
  const uint64_t i = grid_thread_id();
  const Row row = i < layout.shape.count ? layout[i] : Row{};
#pragma unroll
  for (unsigned bin = 0; bin < kBinCount; ++bin) {
    const bool belongs =
        row.result_length != 0 && row.length >= shortest_in_bin(bin) && row.length <= longest_in_bin(bin);
    const unsigned members = __ballot_sync(kAllLanes, belongs);
    if (members == 0) continue;
    const uint64_t first = add_for_warp(&bins.sizes[bin], __popc(members));
    if (belongs) bins.rows[bin][first + count_earlier(members)] = i;
  }
}

RowList bounds_of_bin(const RowLayout& layout, unsigned bin) {
  const RowShape& shape = layout.shape;
  const uint64_t count = lesser(shape.count, shape.element_count / shortest_in_bin(bin));
  if (shape.length < shortest_in_bin(bin) || count == 0) return {layout};
  return {layout, count, lesser(shape.length, longest_in_bin(bin))};
}

void sort_rows(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  if (rows.max_k() == 0) return;
  const Scratch::Scope scope(launcher.scratch);
  Workload work = rows.workload(width_of(task.order.type));
  work.has_indices = task.index_type.has_value();
  const Kernel kernel = choose_kernel(work, launcher.device);
  launcher.kernels_used.add(kernel);
  switch (kernel) {
    case Kernel::kBitonic: return bitonic(launcher, task, rows);
    case Kernel::kWarpSelect: return warp_select(launcher, task, rows);
    case Kernel::kBlockSort: return block_sort(launcher, task, rows);
    case Kernel::kDevicePlacement: return device_placement(launcher, task, rows);
    case Kernel::kBlockSelect:
    case Kernel::kTournament: return block_select(launcher, task, rows);
    case Kernel::kDeviceSelect: return device_select(launcher, task, rows);
    default: return device_radix(launcher, task, rows);
  }
}

void sort_ragged_rows(Launcher& launcher, const ColumnTask& task, const RowLayout& layout) {
  const Scratch::Scope scope(launcher.scratch);
  Bins bins{};
  bins.sizes = launcher.take_zeroed<uint64_t>(kBinCount);
  for (unsigned bin = 0; bin < kBinCount; ++bin)
    bins.rows[bin] = launcher.scratch.take<uint64_t>(bounds_of_bin(layout, bin).max_count);
  launcher.launch<bin_rows_kernel>({divide_up(layout.shape.count, kThreads), kThreads}, layout, bins);

  for (unsigned bin = 0; bin < kBinCount; ++bin) {
    RowList rows = bounds_of_bin(layout, bin);
    rows.listed = bins.rows[bin];
    rows.listed_count = bins.sizes == nullptr ? nullptr : bins.sizes + bin;
    sort_rows(launcher, task, rows);
  }
}

RowList all_rows(const RowLayout& layout) { return {layout, layout.shape.count, layout.shape.length}; }

void route(Launcher& launcher, const ColumnTask& task, const RowLayout& layout) {
  if (layout.shape.is_ragged) return sort_ragged_rows(launcher, task, layout);
  sort_rows(launcher, task, all_rows(layout));
}

// Whether any row would go to a kernel that cannot sort what it selects.
bool takes_two_steps(const RowLayout& layout, size_t key_width, const DeviceLimits& device) {
  const auto needs_sorting = [&](const RowList& rows) {
    return rows.max_k() > 1 && choose_kernel(rows.workload(key_width), device) == Kernel::kDeviceSelect;
  };
  if (layout.selection.is_unsorted) return false;
  if (!layout.shape.is_ragged) return needs_sorting(all_rows(layout));
  for (unsigned bin = 0; bin < kBinCount; ++bin) {
    if (needs_sorting(bounds_of_bin(layout, bin))) return true;
  }
  return false;
}

void select_then_sort(Launcher& launcher, const ColumnTask& task, RowLayout layout) {
  const Scratch::Scope scope(launcher.scratch);
  const RowLayout selected = rows_of_result(layout);
  const uint64_t count = selected.shape.element_count;
  const IndexType index_type = task.index_type.value_or(IndexType::kU32);
  auto* keys = launcher.scratch.take<std::byte>(checked_multiply(count, width_of(task.order.type)));
  const Order positions = take_order(launcher.scratch, index_type, task.index_type ? count : 0);
  layout.selection.is_unsorted = true;
  route(launcher, {task.order, task.keys, keys, positions.indices, task.index_type}, layout);

  const Order order = take_order(launcher.scratch, index_type, positions.count);
  route(launcher, {task.order, keys, task.sorted_keys, order.indices, task.index_type}, selected);
  if (task.index_type)
    gather(launcher, {positions.indices, task.indices}, width_of(index_type), order, selected);
}

}  // namespace

void sort_column(Launcher& launcher, const ColumnTask& task, const RowLayout& layout) {
  if (takes_two_steps(layout, width_of(task.order.type), launcher.device))
    return select_then_sort(launcher, task, layout);
  route(launcher, task, layout);
}

}  // namespace sortwire::cuda
