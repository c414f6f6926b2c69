// Top-k of short rows for a small k, as in expert routing. Each lane sorts its own entries into a queue, and
// then the team takes the least of the queues' heads, k times.

#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/warp_rows.cuh"

namespace sortwire::cuda {
namespace {

// In shared memory, because registers cannot be indexed at run time. No queue is read past its k-th entry.
template <typename Entry>
struct Queues {
  Entry entries[kWarpSelectLimit + 1][kWarpRowThreads];
};

// Far fewer comparisons than a sort. The other entries are left as they were.
template <typename Entry, unsigned kKeys>
__device__ void copy_two_least_to_front(Entry (&entries)[kKeys]) {
  order_pair(entries[0], entries[1]);
#pragma unroll
  for (unsigned i = 2; i < kKeys; ++i) {
    entries[1] = lesser(entries[1], entries[i]);
    order_pair(entries[0], entries[1]);
  }
}

// Neighbours are counted around the team, so that its size need not be a power of two.
template <typename Entry>
__device__ Entry least_in_team(Entry entry, const Team& team) {
#pragma unroll
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= team.size) break;
    const unsigned ahead = team.member + distance;
    entry =
        lesser(entry, read_lane(entry, team.first_lane + (ahead < team.size ? ahead : ahead - team.size)));
  }
  return entry;
}

template <typename Bits, unsigned kKeys>
__global__ void __launch_bounds__(kWarpRowThreads)
    warp_select_kernel(KeyColumn<Bits> column, RowList rows, unsigned team_size) {
  using Packing = ShortRowEntries<Bits>;
  using Entry = typename Packing::Entry;
  auto& queues = shared_memory<Queues<Entry>>().entries;
  const Team team(team_size);
  const auto k = static_cast<unsigned>(rows.max_k());
  queues[kWarpSelectLimit][threadIdx.x] = Packing::kPadding;

  for_each_team_row(rows, team, [&](const Row& row) {
    Entry entries[kKeys];
    load_entries(column, row, team, entries);
    if (k <= 2) {
      copy_two_least_to_front(entries);
      queues[1][threadIdx.x] = entries[1];
    } else {
      sort_within_lane(entries);
#pragma unroll
      for (unsigned i = 1; i < kWarpSelectLimit; ++i) queues[i][threadIdx.x] = entries[i];
    }

    Entry head = entries[0];
    unsigned taken = 0;
    // Each member keeps one winner of a batch, so that the team writes them side by side.
    for (unsigned batch = 0; batch < k; batch += team.size) {
      Entry kept = 0;
      for (unsigned member = 0; member < lesser(team.size, k - batch); ++member) {
        const Entry winner = least_in_team(head, team);
        if (winner == head) head = queues[++taken][threadIdx.x];
        if (member == team.member) kept = winner;
      }
      const unsigned rank = batch + team.member;
      if (rank < row.result_length) column.store(row, rank, Packing::code(kept), Packing::index(kept));
    }
  });
}

template <typename Bits, unsigned kKeys>
void launch_warp_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  const auto team_size = static_cast<unsigned>(divide_up(rows.max_length, kKeys));
  Grid grid = warp_row_grid(launcher, rows, team_size);
  grid.shared_bytes = sizeof(Queues<typename ShortRowEntries<Bits>::Entry>);
  launcher.launch(warp_select_kernel<Bits, kKeys>, grid, KeyColumn<Bits>(task), rows, team_size);
}

}  // namespace

void warp_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    constexpr unsigned kMostKeys = warp_row_limit(sizeof(Bits)) / kWarpSize;
    if (rows.max_length <= 16 * kWarpSize) return launch_warp_select<Bits, 16>(launcher, task, rows);
    launch_warp_select<Bits, kMostKeys>(launcher, task, rows);
  });
}

}  // namespace sortwire::cuda
