// Top-k with a block for each row. The block holds the row's codes in registers, finds where the first and
// the last rank cut them, and lists the positions in between. If the result is to be sorted, placement orders
// that list.
//
// A long row is reached through its tournament: the block selects the best groups of the top level in the
// same way, holds only what lies under them, and so on down to the keys.

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/select/held_codes.cuh"
#include "kernels/cuda/select/select_sizes.h"
#include "kernels/cuda/select/tournament.cuh"
#include "kernels/cuda/sort/placement/placement.cuh"
#include "kernels/cuda/sort/placement/scale.cuh"

namespace sortwire::cuda {
namespace {

template <typename Bits>
class RowSelector {
 public:
  __device__ RowSelector(Block& block, const KeyColumn<Bits>& column, const RowLayout& layout, const Row& row,
                         const SelectSizes& sizes)
      : block_(block), column_(column), layout_(layout), row_(row), sizes_(sizes) {}

  __device__ void select(const Tournament<Bits>& tournament) {
    Block::clear_own_bins();
    unsigned level = 0;
    while (tournament.levels.entries(row_.length, level) > sizes_.held) ++level;
    auto candidates = tournament.template entries<uint32_t>(column_, layout_, row_, level);
    while (true) {
      candidates.groups = list(level + 1);
      const unsigned listed = list_best(candidates, level);
      if (level-- == 0) break;
      candidates = tournament.template entries<uint32_t>(column_, layout_, row_, level)
                       .in_groups(list(level + 1), listed, tournament.levels.group_bits(level));
    }
    if (layout_.selection.is_unsorted) {
      store_unsorted();
    } else if (k() <= lesser(kFewSorted, blockDim.x)) {
      store_few_sorted();
    } else {
      store_sorted();
    }
    __syncthreads();
  }

 private:
  using Held = HeldCodes<Bits, held_per_thread(sizeof(Bits))>;
  using Code = typename Held::Code;
  using Number = decltype(number_of(Code{}, 0));

  __device__ unsigned k() const { return static_cast<unsigned>(row_.result_length); }
  __device__ const Bits* keys() const { return column_.keys + row_.begin; }
  __device__ uint32_t* list(unsigned level) const {
    return Block::bins() + bin_room(blockDim.x) + level % 2 * sizes_.list_room;
  }

  __device__ Number* numbers() const {
    return reinterpret_cast<Number*>(reinterpret_cast<std::byte*>(list(0)) + sizes_.list_bytes());
  }

  // Lists the positions of the result, or above the keys, those of the groups that hold it and all before it.
  __device__ unsigned list_best(const Candidates<Bits, uint32_t>& candidates, unsigned level) {
    const auto start = static_cast<unsigned>(layout_.selection.start);
    const unsigned reach = start + k();
    const Held held(candidates, 0U, candidates.count);
    if (candidates.group_bits == 0) range_ = held.leading_range(block_);
    unsigned marks = 0;
#pragma unroll 1
    for (unsigned rank = reach;; rank = start) {
      Cut<Bits, uint32_t> cut = find_cut(held, rank, level == 0 ? 0 : sizes_.list_room - reach);
      (rank == reach ? range_.high : range_.low) = cut.low;
      marks ^= held.mark_before(block_, cut);
      if (level != 0 || start == 0 || rank == start) break;
    }
    return held.list(block_, marks, [&, list = list(level)](unsigned place, unsigned number) {
      list[place] = candidates.position(number);
    });
  }

  __device__ Cut<Bits, uint32_t> find_cut(const Held& held, unsigned rank, unsigned slack) {
    Cut<Bits, uint32_t> cut{range_.low, range_.high - range_.low, rank};
    for (unsigned pass = 1;; ++pass) {
      held.count_into(Block::bins(), cut);
      __syncthreads();
      uint32_t counts[kBinsPerThread];
      Block::read_own_bins(counts);
      Block::clear_own_bins();
      cut = cut.narrowed(block_, counts, slack);
      // Codes that crowd a bin, or stay together, are probably ties. Those would take a pass for each digit.
      if (!cut.is_found() && (cut.counted > 128 || pass == 2)) held.tighten(block_, cut);
      if (cut.is_found()) return cut;
    }
  }

  __device__ void store_few_sorted() const {
    const bool has_one = threadIdx.x < k();
    const uint32_t position = has_one ? list(0)[threadIdx.x] : 0;
    const Bits key = has_one ? keys()[position] : 0;
    const Number number = number_of(column_.codec.template encode_in<Code>(key), position);
    if (has_one) numbers()[threadIdx.x] = number;
    __syncthreads();
    if (has_one) column_.store_key(row_, count_below(numbers(), k(), number), position, [&] { return key; });
  }

  __device__ void store_sorted() {
    const ThreadItems<kPlacedPerThread> items(k(), blockDim.x);
    uint32_t positions[kPlacedPerThread];
    items.load(list(0), positions);
    Code codes[kPlacedPerThread];
#pragma unroll
    for (unsigned i = 0; i < kPlacedPerThread; ++i) codes[i] = items.is_real(i) ? keys()[positions[i]] : 0;
    items.for_each_item([&](unsigned i) { codes[i] = column_.codec.encode_in(codes[i]); });
    const Scale<Code> scale(range_, Block::bin_count());
    Placement<Code, uint32_t, kPlacedPerThread, kBinsPerThread> placement(block_, items, codes, numbers());
    const auto index_of = [&](unsigned i) { return positions[i]; };
    placement.fill_bins_until_sparse([&](unsigned i) { return scale(codes[i]).piece; }, index_of);
    placement.place(index_of);
    placement.finish(ResultWriter<Bits>(column_, row_, 0));
  }

  __device__ void store_unsorted() const {
#pragma unroll 1
    for (unsigned rank = threadIdx.x; rank < k(); rank += blockDim.x) {
      const uint32_t position = list(0)[rank];
      column_.store_key(row_, rank, position, [&] { return keys()[position]; });
    }
  }

  Block& block_;
  const KeyColumn<Bits>& column_;
  const RowLayout& layout_;
  const Row row_;
  const SelectSizes& sizes_;
  // The result's codes lie within it.
  Range<Code> range_{};
};

template <typename Bits>
__global__ void __launch_bounds__(kMostThreads)
    block_select_kernel(KeyColumn<Bits> column, RowList rows,
                        const __grid_constant__ Tournament<Bits> tournament, SelectSizes sizes) {
  await_previous_kernel();
  Block block;
  const uint64_t count = rows.size();
  for (uint64_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Row row = rows[i];
    if (row.result_length != 0) RowSelector<Bits>(block, column, rows.layout, row, sizes).select(tournament);
  }
}

}  // namespace

void block_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    const KeyColumn<Bits> column(task);
    const SelectSizes sizes(rows.workload(sizeof(Bits)), launcher.device);
    const Tournament<Bits> tournament = build_tournament(launcher, column, rows, sizes.levels);
    // Blocks that start while a tournament is built crowd onto the few multiprocessors that have room.
    const Start start = sizes.levels.top == 0 || rows.max_count == 1 ? Start::kEarly : Start::kInTurn;
    const Grid grid{launcher.limit_blocks(rows.max_count, 16 * kMostThreads / sizes.threads), sizes.threads,
                    sizes.shared_bytes, start};
    launcher.launch<block_select_kernel<Bits>>(grid, column, rows, tournament, sizes);
  });
}

}  // namespace sortwire::cuda
