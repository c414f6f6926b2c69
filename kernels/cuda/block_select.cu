// Top-k with a block for each row. The block reads a level of the row's tournament, keeps the best k entries,
// and reads only the groups under them at the next level, down to the keys. A row of moderate length has no
// levels above its keys, and is simply read whole.

#include "kernels/cuda/candidates.cuh"
#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/tournament.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = SelectSizes::kThreads;
// The number of the partial group before a span's first whole one.
constexpr uint32_t kHeadGroup = UINT32_MAX;

// Offers the entries of `count` groups, a group to a warp. group_at(i) gives the number of each.
template <typename Bits, typename GroupAt>
__device__ void offer_groups(Candidates<Bits>& candidates, LevelSpan<Bits> span, KeyCodec<Bits> codec,
                             unsigned count, const GroupAt& group_at) {
  using Set = Candidates<Bits>;
  constexpr unsigned kWarps = kThreads / kWarpSize;
  for (unsigned first = 0; first < count; first += kWarps * Set::kKeys) {
    uint32_t positions[Set::kKeys];
    Bits keys[Set::kKeys];
#pragma unroll
    for (unsigned i = 0; i < Set::kKeys; ++i) {
      const unsigned slot = first + i * kWarps + warp_id();
      // Positions before the span's start wrap around, and so fail the same test as those past its end.
      positions[i] = slot < count ? group_at(slot) * kGroupSize + span.head + lane_id() : span.length;
      keys[i] = positions[i] < span.length ? span.entries[positions[i]] : 0;
    }
    typename Set::Entry entries[Set::kKeys];
#pragma unroll
    for (unsigned i = 0; i < Set::kKeys; ++i) {
      entries[i] =
          positions[i] < span.length ? Set::Packing::pack(codec.encode(keys[i]), positions[i]) : Set::kNone;
    }
    candidates.offer(entries);
  }
}

template <typename Bits>
__device__ void select_row(const KeyColumn<Bits>& column, const Row& row, const Tournament<Bits>& tournament,
                           SelectSizes sizes) {
  const auto k = static_cast<unsigned>(row.result_length);
  Candidates<Bits> candidates(sizes, k);
  const unsigned top_level = tournament.top_level(row);
  for (unsigned level = top_level + 1; level-- > 0;) {
    LevelSpan<Bits> span = tournament.span(column.keys, row, level);
    const bool is_top = level == top_level;
    if (is_top) span.head = 0;
    // No level above speaks for the partial groups at the two ends, so they are always read.
    const unsigned winners = is_top ? 0 : candidates.promote_winners();
    const uint32_t tail_group = (span.length - span.head) / kGroupSize;
    const unsigned count = is_top ? divide_up(span.length, kGroupSize) : winners + 2;
    offer_groups(candidates, span, level == 0 ? column.codec : KeyCodec<Bits>(), count, [&](unsigned i) {
      if (is_top) return i;
      if (i < winners) return candidates.winner(i);
      return i == winners ? kHeadGroup : tail_group;
    });
  }

  using Packing = Entries<Bits>;
  const auto* best = candidates.sort();
  for (unsigned rank = threadIdx.x; rank < k; rank += kThreads) {
    column.store(row, rank, Packing::code(best[rank]), Packing::index(best[rank]));
  }
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, 2)
    block_select_kernel(KeyColumn<Bits> column, RowList rows, Tournament<Bits> tournament) {
  const uint64_t count = rows.size();
  for (uint64_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Row row = rows[i];
    if (row.result_length != 0) select_row(column, row, tournament, {rows.max_k(), sizeof(Bits)});
  }
}

}  // namespace

void block_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    const KeyColumn<Bits> column(task);
    // A tournament covers the gaps between rows too, so rows that lie far apart do without.
    const RowShape& shape = rows.layout.shape;
    const bool has_levels =
        rows.max_length > kBlockSelectRowLimit && shape.extent() / 4 <= shape.element_count;
    const auto tournament = has_levels ? build_tournament(launcher, column, rows) : Tournament<Bits>();
    const Grid grid{launcher.limit_blocks(rows.max_count, 32), kThreads,
                    SelectSizes{rows.max_k(), sizeof(Bits)}.shared_bytes()};
    launcher.launch(block_select_kernel<Bits>, grid, column, rows, tournament);
  });
}

}  // namespace sortwire::cuda
