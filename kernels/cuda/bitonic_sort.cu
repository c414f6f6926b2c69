// Sorts short rows without leaving registers: a team of lanes loads a row, runs the bitonic network, and
// stores it.

#include <type_traits>

#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/warp_rows.cuh"

namespace sortwire::cuda {
namespace {

// A code above an index, in one integer. No two entries of a row are equal, so any method that orders them
// is stable, and ties need no care.
template <typename Bits>
struct Entries {
  using Index = std::conditional_t<sizeof(Bits) <= 2, uint16_t, uint32_t>;
  using Entry = std::conditional_t<sizeof(Bits) <= 2, uint32_t,
                                   std::conditional_t<sizeof(Bits) == 4, uint64_t, Uint128>>;
  static constexpr unsigned kIndexBits = 8 * sizeof(Index);

  static constexpr Entry pack(Bits code, uint32_t index) { return Entry{code} << kIndexBits | index; }
  static constexpr Bits code(Entry entry) { return static_cast<Bits>(entry >> kIndexBits); }
  static constexpr uint32_t index(Entry entry) { return static_cast<Index>(entry); }
};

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
  using Packing = Entries<Bits>;
  using Entry = typename Packing::Entry;
  const Team team(team_size);
  for_each_team_row(rows, team, [&](const Row& row) {
    Entry entries[kKeys];
    load_codes(column, row, team, entries,
               [](Bits code, unsigned index) { return Packing::pack(code, index); });
    sort_within_team(entries, team);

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
  // The count of listed rows is only a bound, so many blocks might find nothing to do.
  launcher.launch(bitonic_sort_kernel<Bits, kKeys>,
                  warp_row_grid(launcher, rows, team_size, rows.listed == nullptr ? 512 : 32),
                  KeyColumn<Bits>(task), rows, team_size);
}

}  // namespace

void bitonic_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    constexpr unsigned kMostKeys = sizeof(Bits) == 8 ? 16 : 32;
    const uint64_t length = rows.max_length;
    // The shortest rows take one lane each, with little padding.
    if (length <= 4) return launch_bitonic_sort<Bits, 4>(launcher, task, rows);
    if (length <= 8) return launch_bitonic_sort<Bits, 8>(launcher, task, rows);
    if (length <= 12) return launch_bitonic_sort<Bits, 12>(launcher, task, rows);
    if (length > 16 && length <= 24) return launch_bitonic_sort<Bits, 24>(launcher, task, rows);
    if (length <= 160) return launch_bitonic_sort<Bits, 16>(launcher, task, rows);
    launch_bitonic_sort<Bits, kMostKeys>(launcher, task, rows);
  });
}

}  // namespace sortwire::cuda
