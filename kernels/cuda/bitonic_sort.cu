// Sorts short rows without leaving registers. Each lane sorts its own entries, then the team merges them with
// a bitonic network whose comparisons all point the same way. In that form, padding at the end never moves,
// so the lanes that would round a team up to a power of two can be left out.

#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/warp_rows.cuh"

namespace sortwire::cuda {
namespace {

template <typename Entry>
__device__ Entry keep(Entry mine, Entry theirs, bool keeps_lesser) {
  return (theirs < mine) == keeps_lesser ? theirs : mine;
}

// The first step of a merge compares each entry with its mirror image in the other run.
template <typename Entry, unsigned kKeys>
__device__ void compare_mirrored(Entry (&entries)[kKeys], const Team& team, unsigned partner) {
  const bool keeps_lesser = team.member < partner;
#pragma unroll
  for (unsigned i = 0; i < kKeys / 2; ++i) {
    Entry& front = entries[i];
    Entry& back = entries[kKeys - 1 - i];
    const Entry their_back = read_lane(back, team.first_lane + partner);
    const Entry their_front = read_lane(front, team.first_lane + partner);
    if (partner < team.size) {
      front = keep(front, their_back, keeps_lesser);
      back = keep(back, their_front, keeps_lesser);
    }
  }
}

template <typename Entry, unsigned kKeys>
__device__ void compare_across(Entry (&entries)[kKeys], const Team& team, unsigned partner) {
  const unsigned lane = team.first_lane + (partner < team.size ? partner : team.member);
#pragma unroll
  for (Entry& entry : entries) entry = keep(entry, read_lane(entry, lane), team.member < partner);
}

template <unsigned kDistance, typename Entry, unsigned kKeys>
__device__ void merge_within_lane(Entry (&entries)[kKeys]) {
#pragma unroll
  for (unsigned i = 0; i < kKeys; ++i) {
    if ((i & kDistance) == 0) order_pair(entries[i], entries[i + kDistance]);
  }
  if constexpr (kDistance > 1) merge_within_lane<kDistance / 2>(entries);
}

template <typename Entry, unsigned kKeys>
__device__ void merge_lanes(Entry (&entries)[kKeys], const Team& team) {
#pragma unroll 1
  for (unsigned run = 1; run < team.size; run *= 2) {
    compare_mirrored(entries, team, team.member ^ (2 * run - 1));
#pragma unroll 1
    for (unsigned distance = run / 2; distance > 0; distance /= 2) {
      compare_across(entries, team, team.member ^ distance);
    }
    merge_within_lane<kKeys / 2>(entries);
  }
}

// Writes convert(entry) for this lane's run of the row's result, if that output is wanted.
template <typename T, typename Entry, unsigned kKeys, typename Convert>
__device__ void store_run(T* output, const Row& row, const Team& team, const Entry (&entries)[kKeys],
                          const Convert& convert) {
  if (output == nullptr) return;
  constexpr unsigned kLength = kVectorLength<T, kKeys>;
  using Values = Vector<T, kLength>;
  const unsigned first = team.member * kKeys;
  const int count = static_cast<int>(row.result_length) - static_cast<int>(first);
  T* target = output + row.result_begin + first;
  if (is_aligned<Values>(target) && row.result_length % kLength == 0) {
#pragma unroll
    for (int i = 0; i < int{kKeys}; i += kLength) {
      if (i >= count) break;
      Values values;
#pragma unroll
      for (unsigned j = 0; j < kLength; ++j) values.values[j] = convert(entries[i + j]);
      *reinterpret_cast<Values*>(target + i) = values;
    }
  } else {
#pragma unroll
    for (int i = 0; i < int{kKeys}; ++i) {
      if (i < count) target[i] = convert(entries[i]);
    }
  }
}

template <typename Bits, unsigned kKeys>
__global__ void __launch_bounds__(kWarpRowThreads)
    bitonic_sort_kernel(KeyColumn<Bits> column, RowList rows, unsigned team_size) {
  using Packing = ShortRowEntries<Bits>;
  using Entry = typename Packing::Entry;
  const Team team(team_size);
  for_each_team_row(rows, team, [&](const Row& row) {
    Entry entries[kKeys];
    load_entries(column, row, team, entries);
    sort_within_lane(entries);
    merge_lanes(entries, team);

    const auto index = [](Entry entry) { return Packing::index(entry); };
    const auto key = [&](Entry entry) {
      return column.original_key(row, Packing::code(entry), index(entry));
    };
    store_run(column.narrow_indices, row, team, entries, index);
    store_run(column.wide_indices, row, team, entries, index);
    store_run(column.sorted_keys, row, team, entries, key);
  });
}

template <typename Bits, unsigned kKeys>
void launch_bitonic_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  const auto team_size = static_cast<unsigned>(divide_up(rows.max_length, kKeys));
  launcher.launch(bitonic_sort_kernel<Bits, kKeys>, warp_row_grid(launcher, rows, team_size),
                  KeyColumn<Bits>(task), rows, team_size);
}

}  // namespace

void bitonic_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    constexpr unsigned kMostKeys = bitonic_row_limit(sizeof(Bits)) / kWarpSize;
    if (rows.max_length <= 4) return launch_bitonic_sort<Bits, 4>(launcher, task, rows);
    if (rows.max_length <= 8) return launch_bitonic_sort<Bits, 8>(launcher, task, rows);
    if (rows.max_length <= 128) return launch_bitonic_sort<Bits, 16>(launcher, task, rows);
    launch_bitonic_sort<Bits, kMostKeys>(launcher, task, rows);
  });
}

}  // namespace sortwire::cuda
