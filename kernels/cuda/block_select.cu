// Top-k with a block for each row. The block reads a level of the row's tournament, keeps the best k entries,
// and reads only the groups under them at the next level, down to the keys. A row of moderate length has no
// levels above its keys, and is simply read whole.

#include "kernels/cuda/candidates.cuh"
#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/tournament.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = SelectSizes::kThreads;
constexpr unsigned kBatchLength = SelectSizes::kBatchLength;

// Offers entries of one level to the candidates.
template <typename Bits>
class LevelReader {
 public:
  // Only the keys need the codec: higher levels hold codes.
  __device__ LevelReader(Candidates<Bits>& candidates, LevelSpan<Bits> span, KeyCodec<Bits> codec,
                         bool holds_keys)
      : candidates_(candidates), span_(span), codec_(codec), holds_keys_(holds_keys) {}

  // Bounds the candidates by as many of the first groups as the block's registers hold.
  __device__ void sample(unsigned k) {
    const unsigned count = lesser(span_.whole_groups(), kLoads * kGroupsAtOnce);
    if (count * kGroupSize <= SelectSizes::settled_count(k)) return;
    const Pieces pieces = load(first_group(), count, [](unsigned i) { return i; });
    constexpr unsigned kPositionBits = 14;
    static_assert((kLoads * kGroupsAtOnce + 1) * kGroupSize <= 1U << kPositionBits);
    candidates_.bound_by_sample(kPositionBits, [&](const auto& visit) {
#pragma unroll
      for (unsigned i = 0; i < kLoads; ++i) {
        if (first_group() + i * kGroupsAtOnce >= count) continue;
#pragma unroll
        for (unsigned j = 0; j < kBatchLength; ++j) visit(pieces.codes[i].values[j], pieces.positions[i] + j);
      }
    });
  }

  // Offers `count` whole groups, of which group_at(i) gives the numbers. No level above speaks for the
  // partial groups at the two ends, so they are always offered too. Warps go at their own pace until the set
  // is full.
  template <typename GroupAt>
  __device__ void offer(unsigned count, const GroupAt& group_at) {
    bool owes_ends = warp_id() == kThreads / kWarpSize - 1;
    unsigned next = first_group();
    do {
      owes_ends = owes_ends && !offer_ends();
      // A thread that is turned away lowers its end, and stays in step with its warp.
      for (unsigned end = count; __ballot_sync(kAllLanes, next < end) != 0;) {
        const Pieces pieces = load(next, count, group_at);
#pragma unroll
        for (unsigned i = 0; i < kLoads; ++i) {
          if (next < end && !candidates_.admit(pieces.batch(i))) end = 0;
          if (next < end) next += kGroupsAtOnce;
        }
      }
    } while (candidates_.make_room(owes_ends || next < count));
  }

 private:
  using Codes = Vector<Bits, kBatchLength>;
  static constexpr auto kNone = Candidates<Bits>::kNone;
  static constexpr unsigned kLoads = SelectSizes::batches_per_thread(sizeof(Bits));
  static constexpr unsigned kThreadsPerGroup = kGroupSize / kBatchLength;
  static constexpr unsigned kGroupsAtOnce = kThreads / kThreadsPerGroup;

  // One thread's parts of several groups, so that several loads are in flight at once.
  struct Pieces {
    Codes codes[kLoads];
    uint32_t positions[kLoads];

    __device__ typename Candidates<Bits>::Batch batch(unsigned i) const {
      typename Candidates<Bits>::Batch made;
#pragma unroll
      for (unsigned j = 0; j < kBatchLength; ++j)
        made.entries[j] = Entries<Bits>::pack(codes[i].values[j], positions[i] + j);
      return made;
    }
  };

  __device__ static unsigned first_group() { return threadIdx.x / kThreadsPerGroup; }

  template <typename GroupAt>
  __device__ Pieces load(unsigned next, unsigned count, const GroupAt& group_at) const {
    Pieces pieces;
#pragma unroll
    for (unsigned i = 0; i < kLoads; ++i) {
      const uint32_t group = group_at(lesser(next + i * kGroupsAtOnce, count - 1));
      pieces.positions[i] = span_.head + group * kGroupSize + threadIdx.x % kThreadsPerGroup * kBatchLength;
      pieces.codes[i] = *reinterpret_cast<const Codes*>(span_.entries + pieces.positions[i]);
    }
#pragma unroll
    for (unsigned i = 0; i < kLoads; ++i) {
      if (!holds_keys_ || next + i * kGroupsAtOnce >= count) break;
#pragma unroll
      for (Bits& key : pieces.codes[i].values) key = codec_.encode(key);
    }
    return pieces;
  }

  __device__ bool offer_ends() {
    const auto entry_at = [&](uint32_t position, uint32_t end) {
      if (position >= end) return kNone;
      const Bits entry = span_.entries[position];
      return Entries<Bits>::pack(holds_keys_ ? codec_.encode(entry) : entry, position);
    };
    const uint32_t tail = span_.head + span_.whole_groups() * kGroupSize;
    return candidates_.admit(
        {entry_at(lane_id(), span_.head), entry_at(tail + lane_id(), span_.length), kNone, kNone});
  }

  Candidates<Bits>& candidates_;
  const LevelSpan<Bits> span_;
  const KeyCodec<Bits> codec_;
  const bool holds_keys_;
};

template <typename Bits>
__device__ void select_row(const KeyColumn<Bits>& column, const Row& row, const Tournament<Bits>& tournament,
                           SelectSizes sizes) {
  const auto k = static_cast<unsigned>(row.result_length);
  Candidates<Bits> candidates(sizes, k);
  const unsigned top_level = tournament.top_level(row);
  unsigned settled = 0;
  for (unsigned level = top_level + 1; level-- > 0;) {
    const LevelSpan<Bits> span = tournament.span(column.keys, row, level);
    const bool is_top = level == top_level;
    LevelReader reader(candidates, span, column.codec, level == 0);
    is_top ? reader.sample(k) : candidates.promote(settled);
    reader.offer(is_top ? span.whole_groups() : settled,
                 [&](unsigned i) { return is_top ? i : candidates.winner(i); });
    settled = candidates.settle();
  }

  const auto* best = candidates.sort(settled);
  for (unsigned rank = threadIdx.x; rank < k; rank += kThreads) {
    column.store(row, rank, Entries<Bits>::code(best[rank]), Entries<Bits>::index(best[rank]));
  }
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, 2)
    block_select_kernel(KeyColumn<Bits> column, RowList rows,
                        const __grid_constant__ Tournament<Bits> tournament, SelectSizes sizes) {
  await_previous_kernel();
  const uint64_t count = rows.size();
  for (uint64_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Row row = rows[i];
    if (row.result_length != 0) select_row(column, row, tournament, sizes);
  }
}

}  // namespace

void block_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    const KeyColumn<Bits> column(task);
    const Tournament<Bits> tournament = build_tournament(launcher, column, rows);
    const SelectSizes sizes(rows.max_k(), sizeof(Bits), launcher.device);
    const Grid grid{launcher.limit_blocks(rows.max_count, 32), kThreads, sizes.shared_bytes, Start::kEarly};
    launcher.launch(block_select_kernel<Bits>, grid, column, rows, tournament, sizes);
  });
}

}  // namespace sortwire::cuda
