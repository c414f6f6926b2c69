// Selects any ranks of a row of any length, in the order of the row, with a block for each tile of it.
//
// Each launch of the first kernel narrows the cuts by one digit. The second counts what each tile has before
// the cuts, which tells the third where each tile's part of the result goes. If few keys are within reach,
// all this is done to one level of a tournament, and then only to the keys under its best groups.

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/select/held_codes.cuh"
#include "kernels/cuda/select/tournament.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kBlocksPerMultiprocessor = 4;
constexpr unsigned kItems = 16;
constexpr unsigned kChunkLength = kThreads * kItems;
constexpr unsigned kBinCount = kThreads * kBinsPerThread;
constexpr unsigned kDigitBits = std::countr_zero(kBinCount);
// The result's end, and its start unless that is the row's.
constexpr unsigned kMostCuts = 2;

// It starts as zeros, which is the cut before all keys.
template <typename Bits, typename Count>
struct RowState {
  Cut<Bits, Count> cuts[kMostCuts];
  Count group_count;
  uint32_t tiles_done;
};

template <typename Count>
struct TileCounts {
  Count below;
  Count ties;
};

// One selection: of a tournament's groups, or of keys.
template <typename Bits, typename Count>
struct Stage {
  KeyColumn<Bits> column;
  RowList rows;
  Tiles tiles;
  Count tile_length;
  Tournament<Bits> tournament;
  // They are laid out as level 1 is.
  uint32_t* groups;
  // The codes under those groups, side by side, with room for `most_gathered` of each equal row.
  Bits* gathered;
  uint64_t most_gathered;
  RowState<Bits, Count>* states;
  Count* histograms;
  TileCounts<Count>* counts;
  unsigned level;
  unsigned cut_count;
};

// A block's share of a stage. The row's candidates are divided among its tiles in whole chunks, so the last
// tiles may have none.
template <typename Bits, typename Count>
class TileSelector {
 public:
  using RowCut = Cut<Bits, Count>;

  __device__ explicit TileSelector(const Stage<Bits, Count>& stage) : stage_(stage) {
    await_previous_kernel();
    if (blockIdx.x >= stage.tiles.size()) return;
    tile_ = stage.tiles[blockIdx.x];
    row_ = stage.rows[tile_.row];
    if (row_.result_length == 0) return;
    candidates_ = entries(stage.level);
    if (stage.level < stage.tournament.levels.top)
      candidates_ =
          candidates_.in_groups(groups(), state().group_count, stage.tournament.levels.group_bits(0));
    share_ =
        round_up(divide_up(candidates_.count, divide_up(static_cast<Count>(row_.length), stage.tile_length)),
                 kChunkLength);
    begin_ = tile_.number * share_;
    end_ = lesser(begin_ + share_, candidates_.count);
  }

  __device__ bool has_work() const { return begin_ < end_; }

  __device__ void narrow(bool is_first_digit) {
    const Count ranks[kMostCuts] = {lesser(reach(), candidates_.count),
                                    static_cast<Count>(stage_.rows.layout.selection.start)};
    RowCut cuts[kMostCuts] = {};
    for_each_cut([&](unsigned i) {
      cuts[i] = is_first_digit ? RowCut{0, KeyCodec<Bits>::kLastCode, ranks[i]} : state().cuts[i];
      Block::clear_own_bins(bins(i));
    });
    if (cuts[0].is_found() && cuts[1].is_found()) return;
    __syncthreads();
    for_each_chunk(is_first_digit, [&](const Held& held, Count /*first*/) {
      for_each_cut([&](unsigned i) {
        if (!cuts[i].is_found()) held.count_into(bins(i), cuts[i]);
      });
    });
    __syncthreads();
    for_each_cut([&](unsigned i) { add_bins_to_row(i); });
    if (!is_last_to_finish()) return;
    for_each_cut([&](unsigned i) {
      if (!cuts[i].is_found()) narrow_for_row(i, cuts[i]);
    });
  }

  __device__ void count() {
    Code<Bits> lows[kMostCuts] = {};
    uint32_t up_to[kMostCuts] = {};
    uint32_t below[kMostCuts] = {};
    for_each_cut([&](unsigned i) { lows[i] = state().cuts[i].low; });
    for_each_chunk(false, [&](const Held& held, Count /*first*/) {
      for_each_cut([&](unsigned i) {
        up_to[i] += held.count_up_to(lows[i]);
        if (lows[i] != 0) below[i] += held.count_up_to(lows[i] - 1);
      });
    });
    for_each_cut([&](unsigned i) {
      const TileCounts<Count> counts{block_.sum(below[i]).total, block_.sum(up_to[i] - below[i]).total};
      if (threadIdx.x == 0) counts_of(tile_.number, i) = counts;
    });
  }

  __device__ void write() {
    RowCut cuts[kMostCuts] = {};
    // The keys before each cut: in the earlier tiles, and in this one.
    Count earlier[kMostCuts] = {};
    Count own[kMostCuts] = {};
    for_each_cut([&](unsigned i) {
      cuts[i] = state().cuts[i];
      earlier[i] = pass_earlier_tiles(i, cuts[i]);
      own[i] = counts_of(tile_.number, i).below + lesser(counts_of(tile_.number, i).ties, cuts[i].wanted);
    });
    if (stage_.level != 0 && end_ == candidates_.count && threadIdx.x == 0)
      state().group_count = earlier[0] + own[0];
    if (own[0] == own[1]) return;
    Count rank = earlier[0] - earlier[1];
    auto* list = Block::bins();
    for_each_chunk(false, [&](const Held& held, Count first) {
      unsigned marks = held.mark_before(block_, cuts[0]);
      if (stage_.cut_count == 2) marks &= ~held.mark_before(block_, cuts[1]);
      const unsigned count =
          held.list(block_, marks, [&](unsigned place, unsigned number) { list[place] = number; });
      for (unsigned i = threadIdx.x; i < count; i += kThreads) store(rank + i, first + list[i]);
      rank += count;
    });
  }

 private:
  using Held = HeldCodes<Bits, kItems>;

  __device__ Count reach() const { return stage_.rows.layout.selection.start + row_.result_length; }
  __device__ RowState<Bits, Count>& state() const { return stage_.states[tile_.row]; }
  __device__ static uint32_t* bins(unsigned cut) { return Block::bins() + cut * bin_room(kThreads); }
  __device__ Count* histogram(unsigned cut) const {
    return stage_.histograms + (uint64_t{tile_.row} * stage_.cut_count + cut) * kBinCount;
  }
  __device__ TileCounts<Count>& counts_of(uint32_t tile, unsigned cut) const {
    return stage_.counts[uint64_t{blockIdx.x - tile_.number + tile} * kMostCuts + cut];
  }
  __device__ uint32_t* groups() const {
    return stage_.groups + stage_.tournament.begin(stage_.rows.layout, row_, 1);
  }
  __device__ Candidates<Bits, Count> entries(unsigned level) const {
    return stage_.tournament.template entries<Count>(stage_.column, stage_.rows.layout, row_, level);
  }

  template <typename Function>
  __device__ void for_each_cut(const Function& function) const {
    function(0);
    if (stage_.cut_count == 2) function(1);
  }

  // Scattered groups are slow to read, so the first read gathers their codes.
  __device__ bool is_scattered() const { return candidates_.group_bits != 0; }
  __device__ Bits* gathered() const {
    return stage_.gathered +
           (stage_.rows.layout.shape.is_ragged ? row_.begin : row_.number * stage_.most_gathered);
  }

  template <typename Function>
  __device__ void for_each_chunk(bool is_first_read, const Function& function) const {
    const auto source = is_scattered() && !is_first_read ? Candidates<Bits, Count>{gathered()} : candidates_;
    for (Count first = begin_; first < end_; first += kChunkLength) {
      const Held held(source, first, static_cast<unsigned>(lesser(end_ - first, kChunkLength)));
      if (is_scattered() && is_first_read) held.save(gathered() + first);
      function(held, first);
    }
  }

  __device__ void add_bins_to_row(unsigned cut) const {
    for (unsigned bin = threadIdx.x; bin < kBinCount; bin += kThreads) {
      if (const uint32_t count = bins(cut)[bin]) atomic_add(&histogram(cut)[bin], Count{count});
    }
  }

  // The last block of the row sees all that the others have added.
  __device__ bool is_last_to_finish() {
    __threadfence();
    __syncthreads();
    return block_.broadcast(threadIdx.x == 0, [&] {
      const bool is_last = (atomicAdd(&state().tiles_done, 1U) + 1) * share_ >= candidates_.count;
      if (is_last) state().tiles_done = 0;
      __threadfence();
      return is_last;
    });
  }

  // Leaves the row's histogram clear.
  __device__ void narrow_for_row(unsigned i, const RowCut& cut) {
    volatile Count* own_bins = histogram(i) + threadIdx.x * kBinsPerThread;
    Count counts[kBinsPerThread];
#pragma unroll
    for (unsigned bin = 0; bin < kBinsPerThread; ++bin) counts[bin] = own_bins[bin];
    const RowCut narrowed = cut.narrowed(block_, counts, stage_.level == 0 ? 0 : spare_groups(reach()));
    if (threadIdx.x == 0) state().cuts[i] = narrowed;
    for (unsigned bin = threadIdx.x; bin < kBinCount; bin += kThreads) histogram(i)[bin] = 0;
  }

  // Returns how many keys of the earlier tiles come before the cut, and takes their ties off it.
  __device__ Count pass_earlier_tiles(unsigned i, RowCut& cut) {
    TileCounts<Count> sums{};
    for (uint32_t tile = threadIdx.x; tile < tile_.number; tile += kThreads) {
      sums.below += counts_of(tile, i).below;
      sums.ties += counts_of(tile, i).ties;
    }
    const Count ties = lesser(block_.sum(sums.ties).total, cut.wanted);
    if (cut.wanted != cut.kAll) cut.wanted -= ties;
    return block_.sum(sums.below).total + ties;
  }

  __device__ void store(Count rank, Count number) const {
    const Count position = candidates_.position(number);
    if (stage_.level != 0) {
      groups()[rank] = static_cast<uint32_t>(position);
    } else if (is_scattered()) {
      stage_.column.store(row_, rank, gathered()[number], position);
    } else {
      stage_.column.store_key(row_, rank, position, [&] { return candidates_.keys[position]; });
    }
  }

  const Stage<Bits, Count>& stage_;
  Block block_;
  Tile tile_;
  Row row_;
  Candidates<Bits, Count> candidates_;
  Count share_ = 0;
  Count begin_ = 0;
  Count end_ = 0;
};

template <typename Bits, typename Count>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    narrow_cuts_kernel(const __grid_constant__ Stage<Bits, Count> stage, bool is_first_digit) {
  if (TileSelector selector(stage); selector.has_work()) selector.narrow(is_first_digit);
}

template <typename Bits, typename Count>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    count_selected_kernel(const __grid_constant__ Stage<Bits, Count> stage) {
  if (TileSelector selector(stage); selector.has_work()) selector.count();
}

template <typename Bits, typename Count>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    write_selected_kernel(const __grid_constant__ Stage<Bits, Count> stage) {
  if (TileSelector selector(stage); selector.has_work()) selector.write();
}

// A level adds a stage, whose launches only many keys repay. Its groups are on the small side, since reading
// them is slower than reading the level.
Levels choose_levels(const Workload& work, const RowShape& shape, const DeviceLimits& device) {
  Levels levels;
  if (level_above_pays(work.row_length, work.reach()) && work.row_length <= UINT32_MAX &&
      shape.element_count >= 64 * kKiB * device.multiprocessors)
    levels.add(balanced_group_bits(work.row_length, 2 * work.reach(), work.key_width));
  return levels;
}

template <typename Bits, typename Count>
Stage<Bits, Count> prepare(Launcher& launcher, const KeyColumn<Bits>& column, const RowList& rows) {
  using State = RowState<Bits, Count>;
  const Workload work = rows.workload(sizeof(Bits));
  const RowShape& shape = rows.layout.shape;
  Stage<Bits, Count> stage{column, rows};
  stage.cut_count = work.start == 0 ? 1 : 2;
  // All that must start as zero is one piece, which one memset clears.
  const uint64_t histogram_words = rows.max_count * stage.cut_count * kBinCount;
  stage.histograms =
      launcher.take_zeroed<Count>(histogram_words + rows.max_count * sizeof(State) / sizeof(Count));
  if (stage.histograms != nullptr)
    stage.states = reinterpret_cast<State*>(stage.histograms + histogram_words);

  const uint64_t blocks_at_once = kBlocksPerMultiprocessor * launcher.device.multiprocessors;
  stage.tile_length =
      std::clamp<uint64_t>(divide_up(shape.element_count, blocks_at_once), kChunkLength, kGiB);
  stage.tiles = cut_into_tiles(launcher, rows, stage.tile_length);
  stage.counts = launcher.scratch.take<TileCounts<Count>>(stage.tiles.max_count * kMostCuts);

  const Levels levels = choose_levels(work, shape, launcher.device);
  stage.tournament = build_tournament(launcher, column, rows, levels);
  if (levels.top == 0) return stage;
  stage.groups = launcher.scratch.take<uint32_t>(stage.tournament.room(shape, 1));
  stage.most_gathered = (work.reach() + spare_groups(work.reach())) << levels.group_bits(0);
  stage.gathered =
      launcher.scratch.take<Bits>(shape.is_ragged ? shape.element_count : shape.count * stage.most_gathered);
  return stage;
}

template <typename Bits, typename Count>
void launch_stages(Launcher& launcher, const KeyColumn<Bits>& column, const RowList& rows) {
  Stage<Bits, Count> stage = prepare<Bits, Count>(launcher, column, rows);
  const unsigned cut_count = stage.cut_count;
  static_assert(kChunkLength <= kMostCuts * kBinCount, "a chunk's list takes the place of the bins");
  const Grid grid{stage.tiles.max_count, kThreads,
                  kExchangeBytes + kMostCuts * bin_room(kThreads) * sizeof(uint32_t), Start::kEarly};
  for (stage.level = stage.tournament.levels.top + 1; stage.level-- > 0;) {
    stage.cut_count = stage.level == 0 ? cut_count : 1;
    for (unsigned bits = 0; bits < 8 * sizeof(Bits); bits += kDigitBits)
      launcher.launch<narrow_cuts_kernel<Bits, Count>>(grid, stage, bits == 0);
    launcher.launch<count_selected_kernel<Bits, Count>>(grid, stage);
    launcher.launch<write_selected_kernel<Bits, Count>>(grid, stage);
  }
}

}  // namespace

void device_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    const KeyColumn<Bits> column(task);
    if (rows.max_length <= launcher.device.longest_narrow_row)
      return launch_stages<Bits, uint32_t>(launcher, column, rows);
    launch_stages<Bits, uint64_t>(launcher, column, rows);
  });
}

}  // namespace sortwire::cuda
