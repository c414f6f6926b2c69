// Sends rows to the kernel that suits their length. The host cannot read ragged rows' offsets, so a kernel
// lists them in bins by length, and each bin is then routed as equal rows of its greatest length would be.
// The number of launches depends on the bins, never on the rows.

#include <utility>

#include "kernels/cuda/columns/columns.cuh"
#include "kernels/cuda/routing.h"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 512;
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

struct BlockBins {
  uint32_t counts[kBinCount];
  uint64_t firsts[kBinCount];
};

// A block counts its rows in shared memory, and claims room in each bin once.
__global__ void __launch_bounds__(kThreads)
    bin_rows_kernel(RowLayout layout, const __grid_constant__ Bins bins) {
  auto& [counts, firsts] = shared_memory<BlockBins>();
  if (threadIdx.x < kBinCount) counts[threadIdx.x] = 0;
  const uint64_t i = grid_thread_id();
  const Row row = i < layout.shape.count ? layout[i] : Row{};
  const unsigned bin = lesser(bits_in((row.length - 1) / longest_in_bin(0)), kBinCount - 1);
  __syncthreads();
  const uint32_t place = row.result_length == 0 ? 0 : atomicAdd(&counts[bin], 1U);
  __syncthreads();
  if (threadIdx.x < kBinCount && counts[threadIdx.x] != 0)
    firsts[threadIdx.x] = atomic_add(&bins.sizes[threadIdx.x], uint64_t{counts[threadIdx.x]});
  __syncthreads();
  if (row.result_length != 0) bins.rows[bin][firsts[bin] + place] = i;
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
  const Kernel kernel = choose_kernel(workload_of(task, rows), launcher.device);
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
  launcher.launch<bin_rows_kernel>({divide_up(layout.shape.count, kThreads), kThreads, sizeof(BlockBins)},
                                   layout, bins);

  bool follows_a_sort = false;
  for (unsigned bin = 0; bin < kBinCount; ++bin) {
    RowList rows = bounds_of_bin(layout, bin);
    rows.listed = bins.rows[bin];
    rows.listed_count = bins.sizes == nullptr ? nullptr : bins.sizes + bin;
    if (rows.max_k() == 0) continue;
    // These two use no scratch, so one bin's can fill the multiprocessors that the last has left idle.
    const Kernel kernel = choose_kernel(workload_of(task, rows), launcher.device);
    const bool is_one_sort = kernel == Kernel::kBitonic || kernel == Kernel::kBlockSort;
    rows.is_beside_others = std::exchange(follows_a_sort, is_one_sort) && is_one_sort;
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

  const auto width = uint64_t{task.index_type ? width_of(index_type) : 0};
  sort_column(launcher,
              {task.order, keys, task.sorted_keys, nullptr, {}, {positions.indices, task.indices, width}},
              selected);
}

void sort_then_gather(Launcher& launcher, const ColumnTask& task, const RowLayout& layout) {
  const Scratch::Scope scope(launcher.scratch);
  const IndexType type = layout.shape.length < kLongestRowForU32 ? IndexType::kU32 : IndexType::kI64;
  const Order order = take_order(launcher.scratch, type, layout.shape.most_kept(layout.result_length));
  sort_column(launcher, {task.order, task.keys, task.sorted_keys, order.indices, type}, layout);
  gather(launcher, {task.values.input, task.values.result}, task.values.width, order, layout);
}

void sort_with_values(Launcher& launcher, const ColumnTask& task, const RowLayout& layout) {
  const auto [input, result, width] = task.values;
  const bool can_travel =
      !layout.shape.is_ragged && carries_values(workload_of(task, all_rows(layout)), launcher.device);
  const bool is_aligned =
      (reinterpret_cast<uintptr_t>(input) | reinterpret_cast<uintptr_t>(result)) % width == 0;
  // A dry run cannot see addresses, so it makes room for both ways.
  const bool is_dry = launcher.scratch.is_counting();
  if (can_travel && (is_aligned || is_dry)) route(launcher, task, layout);
  if (!can_travel || !is_aligned || is_dry) sort_then_gather(launcher, task, layout);
}

}  // namespace

void sort_column(Launcher& launcher, const ColumnTask& task, const RowLayout& layout) {
  if (task.values.width != 0) return sort_with_values(launcher, task, layout);
  if (takes_two_steps(layout, width_of(task.order.type), launcher.device))
    return select_then_sort(launcher, task, layout);
  route(launcher, task, layout);
}

}  // namespace sortwire::cuda
