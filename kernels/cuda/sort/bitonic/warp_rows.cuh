// Short rows held in registers. A team of neighbouring lanes takes a row, kKeys entries to a lane, and a warp
// holds as many teams as fit. A team may have any size, so a row is padded to a multiple of kKeys, not to a
// power of two.
#pragma once

#include <cstdint>
#include <numeric>

#include "kernels/cuda/primitives/block_sizes.h"
#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/sort/bitonic/bitonic_network.cuh"

namespace sortwire::cuda {

inline constexpr unsigned kWarpRowThreads = 128;

// The blocks are few, since each takes a while to set up.
inline Grid warp_row_grid(const Launcher& launcher, const RowList& rows, unsigned team_size) {
  const uint64_t rows_per_block = uint64_t{kWarpRowThreads / kWarpSize} * (kWarpSize / team_size);
  return {launcher.limit_blocks(divide_up(rows.max_count, rows_per_block), 32), kWarpRowThreads};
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

// The longest vector, up to 16 bytes, that divides kCount values.
template <typename T, unsigned kCount>
inline constexpr unsigned kVectorLength = std::gcd(kCount, 16 / sizeof(T));

// A value for each of the keys that a warp holds, in shared memory. Spare slots keep lanes from meeting in a
// bank.
template <typename T, unsigned kKeys>
struct Staging {
  // The slots hold either each lane's items, or the warp's rows with no padding.
  __device__ T& in_lane(unsigned lane, unsigned i) { return slots[lane * (kKeys + 1) + i + i / kKeys]; }
  __device__ T& in_rows(unsigned place) { return slots[place + place / 64]; }
  // It is in_rows(), with the lanes taking the places in turn.
  __device__ T& in_stripe(unsigned item) { return slots[item * kWarpSize + item / 2 + lane_id()]; }

  T slots[kWarpSize * (kKeys + 1)];
};

// A lane's items are consecutive ones of the `length` things that its team has, such as keys or results.
template <unsigned kKeys>
struct LaneItems {
  unsigned first;
  // It is below 1 if it has none, and may be above kKeys.
  int count;

  __device__ LaneItems(const Team& team, uint64_t length)
      : first(team.member * kKeys), count(static_cast<int>(length) - static_cast<int>(first)) {}

  __device__ bool has(unsigned i) const { return static_cast<int>(i) < count; }
  // Counts the items of the earlier lanes, and of all.
  __device__ Sums<unsigned> among_rows(const Team& team, uint64_t length) const {
    const auto each = static_cast<unsigned>(length);
    return {lane_id() / team.size * each + first, warp_sum(team.member == 0 ? each : 0)};
  }

  template <typename T>
  __device__ bool suits_vectors(const T* row) const {
    constexpr unsigned kLength = kVectorLength<T, kKeys>;
    return is_aligned<Vector<T, kLength>>(row) && count % int{kLength} == 0;
  }
};

template <typename Bits, unsigned kKeys>
__device__ void load_vectors(const Bits* source, const LaneItems<kKeys>& own, Bits padding,
                             Code<Bits> (&codes)[kKeys]) {
  constexpr unsigned kLength = kVectorLength<Bits, kKeys>;
  using Keys = Vector<Bits, kLength>;
  Keys keys[kKeys / kLength];
#pragma unroll
  for (unsigned i = 0; i < kKeys; ++i) keys[i / kLength].values[i % kLength] = padding;
#pragma unroll
  for (unsigned i = 0; i < kKeys; i += kLength) {
    if (own.has(i)) keys[i / kLength] = *reinterpret_cast<const Keys*>(source + own.first + i);
  }
#pragma unroll
  for (unsigned i = 0; i < kKeys; ++i) codes[i] = keys[i / kLength].values[i % kLength];
}

// Loads this lane's items of the row. The whole warp calls this, and passes a barrier before it uses
// `staging` again.
template <typename Bits, unsigned kKeys>
__device__ void load_codes(const KeyColumn<Bits>& column, const RowList& rows, const Row& row,
                           const Team& team, Staging<Code<Bits>, kKeys>& staging,
                           Code<Bits> (&codes)[kKeys]) {
  const LaneItems<kKeys> own(team, row.length);
  const Bits* source = column.keys + row.begin;
  // Padding comes last in position as well as in order, so it never takes a real key's place.
  const Bits padding = column.codec.last_key();
  if (!any_lane(!own.suits_vectors(source))) {
    load_vectors(source, own, padding, codes);
  } else if (rows.has_no_gaps()) {
    // Neighbouring lanes read neighbouring keys, which takes far fewer trips to the cache than their own
    // items would.
    const Sums<unsigned> places = own.among_rows(team, row.length);
    source = column.keys + read_lane(row.begin, 0) + lane_id();
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i)
      codes[i] = i * kWarpSize + lane_id() < places.total ? source[i * kWarpSize] : 0;
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) staging.in_stripe(i) = codes[i];
    __syncwarp();
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) codes[i] = own.has(i) ? staging.in_rows(places.before + i) : padding;
  } else {
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) codes[i] = own.has(i) ? source[own.first + i] : padding;
  }
#pragma unroll
  for (Code<Bits>& code : codes) code = column.codec.encode_in(code);
}

// Writes this lane's items of the row's result, in the same three ways, if that output is wanted.
template <typename T, typename Value, typename Slot, unsigned kKeys>
__device__ void store_items(T* output, const RowList& rows, const Row& row, const Team& team,
                            Staging<Slot, kKeys>& staging, const Value (&values)[kKeys]) {
  if (output == nullptr) return;
  constexpr unsigned kLength = kVectorLength<T, kKeys>;
  const LaneItems<kKeys> own(team, row.result_length);
  T* target = output + row.result_begin;
  if (!any_lane(!own.suits_vectors(target))) {
#pragma unroll
    for (unsigned i = 0; i < kKeys && own.has(i); i += kLength) {
      Vector<T, kLength> vector;
#pragma unroll
      for (unsigned j = 0; j < kLength; ++j) vector.values[j] = static_cast<T>(values[i + j]);
      *reinterpret_cast<Vector<T, kLength>*>(target + own.first + i) = vector;
    }
  } else if (rows.is_regular()) {
    const Sums<unsigned> places = own.among_rows(team, row.result_length);
    __syncwarp();
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if (own.has(i)) staging.in_rows(places.before + i) = values[i];
    }
    __syncwarp();
    target = output + read_lane(row.result_begin, 0) + lane_id();
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if (i * kWarpSize + lane_id() < places.total)
        target[i * kWarpSize] = static_cast<T>(staging.in_stripe(i));
    }
  } else {
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if (own.has(i)) target[own.first + i] = static_cast<T>(values[i]);
    }
  }
}

}  // namespace sortwire::cuda
