// A tournament over a key column. Level 0 is the keys; each entry of a higher level is the least code of a
// group of 32 entries below it. The first k keys of a row lie under the first k entries of every level, so
// after one read of the keys a top-k looks at only 32 k entries a level, whatever the keys are.
//
// Groups follow memory, not rows, so building a level is an aligned stream for any row shape.
#pragma once

#include <cstdint>

#include "kernels/cuda/column_task.cuh"

namespace sortwire::cuda {

inline constexpr unsigned kGroupSize = 32;

// Whether a row with this many entries at one level is better started from the level above.
constexpr bool level_above_pays(uint64_t entries, uint64_t k) { return entries > 4096 && entries > 40 * k; }

// Gaps between equal rows are left out of the tournament in whole groups, which keeps the groups aligned.
struct Gaps {
  // Keys left out after each row, and keys then between the starts of rows.
  uint64_t removed = 0;
  uint64_t period = 0;

  static Gaps of(const RowShape& shape) {
    if (shape.stride <= shape.length) return {};
    const uint64_t removed = (shape.stride - shape.length) / kGroupSize * kGroupSize;
    return {removed, shape.stride - removed};
  }

  // A row's start with the gaps before it closed, and the reverse for any position.
  constexpr uint64_t close(uint64_t begin) const {
    return removed == 0 ? begin : begin / (period + removed) * period;
  }
  constexpr uint64_t open(uint64_t position) const { return position + position / period * removed; }
};

// A row's entries at one level: above level 0, the groups that lie wholly within the row.
template <typename Bits>
struct LevelSpan {
  const Bits* entries;
  uint32_t length;
  // Entries before the first whole group.
  uint32_t head;

  constexpr uint32_t whole_groups() const { return (length - head) / kGroupSize; }
};

template <typename Bits>
struct Tournament {
  static constexpr unsigned kMaxHeight = 4;

  // levels[i] is level i + 1.
  const Bits* levels[kMaxHeight] = {};
  unsigned height = 0;
  // Keys before the first group, which starts at an aligned address.
  unsigned skipped = 0;
  Gaps gaps;

  __device__ LevelSpan<Bits> span(const Bits* keys, const Row& row, unsigned level) const {
    uint64_t begin = gaps.close(row.begin) - skipped;  // May wrap, and then wraps back.
    LevelSpan<Bits> span{keys + row.begin, static_cast<uint32_t>(row.length),
                         static_cast<uint32_t>(-begin % kGroupSize)};
    for (unsigned i = 0; i < level; ++i) {
      begin = (begin + span.head) / kGroupSize;
      span = {levels[i] + begin, span.whole_groups(), static_cast<uint32_t>(-begin % kGroupSize)};
    }
    return span;
  }

  __device__ unsigned top_level(const Row& row) const {
    unsigned level = 0;
    for (uint64_t entries = row.length; level < height && level_above_pays(entries, row.result_length);
         ++level) {
      entries /= kGroupSize;
    }
    return level;
  }
};

namespace tournament_detail {

inline constexpr unsigned kThreads = 256;
inline constexpr unsigned kLoadsPerThread = 4;

template <typename Bits>
inline constexpr unsigned kLanesPerGroup = kGroupSize * sizeof(Bits) / 16;

// What a level is made from: the keys, or the level below.
template <typename Bits>
struct Source {
  const Bits* entries;
  KeyCodec<Bits> codec = {};
  unsigned skipped = 0;
  Gaps gaps = {};
};

template <typename Bits>
__global__ void __launch_bounds__(kThreads)
    group_minima_kernel(Source<Bits> source, uint64_t group_count, Bits* minima) {
  await_previous_kernel();
  using Load = Vector<Bits, 16 / sizeof(Bits)>;
  constexpr unsigned kLanes = kLanesPerGroup<Bits>;
  const uint64_t first = grid_thread_id() / kWarpSize * kWarpSize * kLoadsPerThread + lane_id();
  const uint64_t load_count = group_count * kLanes;

  uint64_t positions[kLoadsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kLoadsPerThread; ++i) {
    positions[i] =
        source.skipped + lesser(first + i * kWarpSize, load_count - 1) * (sizeof(Load) / sizeof(Bits));
  }
  if (source.gaps.removed != 0) {
#pragma unroll
    for (uint64_t& position : positions) position = source.gaps.open(position);
  }
  Load loads[kLoadsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kLoadsPerThread; ++i)
    loads[i] = *reinterpret_cast<const Load*>(source.entries + positions[i]);
#pragma unroll
  for (unsigned i = 0; i < kLoadsPerThread; ++i) {
    Bits least = KeyCodec<Bits>::kLastCode;
#pragma unroll
    for (const Bits key : loads[i].values) least = lesser(least, source.codec.encode(key));
#pragma unroll
    for (unsigned distance = 1; distance < kLanes; distance *= 2) {
      least = lesser(least, read_lane(least, lane_id() ^ distance));
    }
    const uint64_t load = first + i * kWarpSize;
    if (load < load_count && lane_id() % kLanes == 0) minima[load / kLanes] = least;
  }
}

}  // namespace tournament_detail

template <typename Bits>
Tournament<Bits> build_tournament(Launcher& launcher, const KeyColumn<Bits>& column, const RowList& rows) {
  using namespace tournament_detail;
  Tournament<Bits> tournament;
  tournament.skipped = -(reinterpret_cast<uintptr_t>(column.keys) / sizeof(Bits)) % kGroupSize;
  if (rows.max_length <= kBlockSelectRowLimit) return tournament;

  const RowShape& shape = rows.layout.shape;
  tournament.gaps = Gaps::of(shape);
  Source<Bits> source{column.keys, column.codec, tournament.skipped, tournament.gaps};
  // Scratch is sized with the skipped keys, so that it does not depend on an address.
  uint64_t capacity = shape.extent() - (shape.count - 1) * tournament.gaps.removed;
  uint64_t count = capacity - tournament.skipped;
  const uint64_t least_k = shape.is_ragged ? 1 : rows.max_k();
  for (uint64_t entries = rows.max_length;
       tournament.height < tournament.kMaxHeight && level_above_pays(entries, least_k);
       entries /= kGroupSize) {
    capacity /= kGroupSize;
    count /= kGroupSize;
    Bits* level = launcher.scratch.take<Bits>(capacity);
    const uint64_t blocks = divide_up(count * kLanesPerGroup<Bits>, kThreads * kLoadsPerThread);
    launcher.launch(group_minima_kernel<Bits>, {blocks, kThreads, 0, Start::kEarly}, source, count, level);
    tournament.levels[tournament.height++] = level;
    source = {level};
  }
  return tournament;
}

}  // namespace sortwire::cuda
