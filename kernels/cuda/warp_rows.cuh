// Short rows held in registers. A team of neighbouring lanes takes a row, kKeys entries to a lane, and a warp
// holds as many teams as fit. A team may have any size, so a row is padded to a multiple of kKeys, not to a
// power of two.
#pragma once

#include <cstdint>
#include <numeric>

#include "kernels/cuda/bitonic_network.cuh"
#include "kernels/cuda/column_task.cuh"

namespace sortwire::cuda {

inline constexpr unsigned kWarpRowThreads = 128;

inline Grid warp_row_grid(const Launcher& launcher, const RowList& rows, unsigned team_size,
                          unsigned most_per_multiprocessor) {
  const uint64_t rows_per_block = uint64_t{kWarpRowThreads / kWarpSize} * (kWarpSize / team_size);
  return {launcher.limit_blocks(divide_up(rows.max_count, rows_per_block), most_per_multiprocessor),
          kWarpRowThreads};
}

// Every lane of a warp makes the same number of calls, with an empty row when its team has none.
template <typename Function>
__device__ void for_each_team_row(const RowList& rows, const Team& team, const Function& function) {
  const unsigned teams = kWarpSize / team.size;
  const unsigned team_id = lane_id() / team.size;
  const uint64_t count = rows.size();
  const unsigned block_rows = kWarpRowThreads / kWarpSize * teams;
  // A loop that is the same for the whole block lets the compiler see that no warp diverges.
  for (uint64_t first = uint64_t{blockIdx.x} * block_rows; first < count;
       first += uint64_t{gridDim.x} * block_rows) {
    const uint64_t i = first + (warp_id() * teams + team_id);
    function(team_id < teams && i < count ? rows[i] : Row{});
  }
}

// The longest vector, up to 16 bytes, that divides a run of kCount values.
template <typename T, unsigned kCount>
inline constexpr unsigned kVectorLength = std::gcd(kCount, 16 / sizeof(T));

// Fills this lane's entries with entry_of(code, index), from its run of the row.
template <typename Bits, typename Entry, unsigned kKeys, typename EntryOf>
__device__ void load_codes(const KeyColumn<Bits>& column, const Row& row, const Team& team,
                           Entry (&entries)[kKeys], const EntryOf& entry_of) {
  constexpr unsigned kLength = kVectorLength<Bits, kKeys>;
  using Keys = Vector<Bits, kLength>;
  const unsigned first = team.member * kKeys;
  const int count = static_cast<int>(row.length) - static_cast<int>(first);
  const Bits* source = column.keys + row.begin + first;
  // Padding comes last in position as well as in order, so it never takes a real key's place.
  Keys keys[kKeys / kLength];
#pragma unroll
  for (unsigned i = 0; i < kKeys; ++i) keys[i / kLength].values[i % kLength] = column.codec.last_key();
  if (is_aligned<Keys>(source) && row.length % kLength == 0) {
#pragma unroll
    for (int i = 0; i < int{kKeys}; i += kLength) {
      if (i < count) keys[i / kLength] = *reinterpret_cast<const Keys*>(source + i);
    }
  } else {
#pragma unroll
    for (int i = 0; i < int{kKeys}; ++i) {
      if (i < count) keys[i / kLength].values[i % kLength] = source[i];
    }
  }
#pragma unroll
  for (unsigned i = 0; i < kKeys; ++i)
    entries[i] = entry_of(column.codec.template encode_in<Code<Bits>>(keys[i / kLength].values[i % kLength]),
                          first + i);
}

}  // namespace sortwire::cuda
