// Sorts long rows by the onesweep method (Adinets and Merrill 2022): one histogram of all digits, then one
// pass for each digit, which orders a tile in shared memory and writes each digit's keys to their final
// places.
//
// Tiles of all rows share the passes. The first pass encodes keys and makes the indices; the last writes only
// what is wanted. A digit that all keys share takes no pass. Which digits those are is known only on the
// device, so one launch makes all the passes.

#include <algorithm>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/primitives/result_writer.cuh"
#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/sort/radix/digit_histogram.cuh"
#include "kernels/cuda/sort/radix/digit_ranker.cuh"
#include "kernels/cuda/sort/radix/look_back.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 512;
// A tile is no larger. Larger ones write more keys together, and two of these fit a multiprocessor of recent
// GPUs.
constexpr unsigned kTileBytes = 64 * kKiB;

// What moves from pass to pass. Values take the place of indices.
enum class TileContents : uint8_t { kKeys, kKeysAndIndices };

struct Pass {
  unsigned place;
  unsigned passes_done;
  bool is_last;
  // Keys travel as their codes, unless there is no index by which to tell a -0.0 or a NaN from its code
  // again. They then keep their bits, and are encoded for every digit.
  bool keeps_bits;

  __device__ bool is_first() const { return passes_done == 0; }
};

template <typename Bits, typename Index>
struct Workspace {
  // Passes alternate between the two.
  Bits* keys[2];
  Index* indices[2];
  DigitHistogram<Bits, Index>* histograms;
  Index* look_back_words;
  uint32_t* differing_places;
  // They count over all passes.
  uint32_t* tiles_started;
  uint32_t* tiles_done;
  Gate gate;
  // It is null if the first pass makes indices.
  const Index* values;
};

template <typename Bits, typename Index, TileContents kContents>
class TileSorter {
 public:
  static constexpr bool kHasIndices = kContents == TileContents::kKeysAndIndices;
  static constexpr unsigned kBytesPerKey = sizeof(Bits) + (kHasIndices ? sizeof(Index) : 0);
  static constexpr unsigned kKeys = lesser<unsigned>(16, kTileBytes / kThreads / kBytesPerKey);

  // The tile's keys follow this, and then its indices.
  struct Shared {
    DigitRanker<kThreads> ranker;
    // A digit's shift turns a position in the ordered tile into the position in the row.
    Index shifts[kRadix];
    Index warp_totals[kRadix / kWarpSize];
    uint32_t ticket;
  };

  // A tile is as long as shared memory allows, but short enough to give every multiprocessor two tiles.
  static unsigned choose_tile_length(const RowList& rows, const DeviceLimits& device) {
    const uint64_t room = (device.shared_bytes_per_block - sizeof(Shared)) / kBytesPerKey / kThreads;
    const uint64_t share = divide_up(rows.layout.shape.element_count, 2 * device.multiprocessors * kThreads);
    return kThreads * static_cast<unsigned>(std::min(
                          {uint64_t{kKeys}, room / 2 * 2, round_up(std::max<uint64_t>(share, 4), 2)}));
  }

  __device__ TileSorter(const KeyColumn<Bits>& column, const Workspace<Bits, Index>& workspace, Pass pass,
                        uint32_t tile_id, Tile tile, unsigned tile_length, const Row& row,
                        uint64_t scratch_begin)
      : ordered_indices_(reinterpret_cast<Index*>(ordered_keys_ + tile_length)),
        column_(column),
        workspace_(workspace),
        pass_(pass),
        tile_(tile),
        row_(row),
        scratch_begin_(scratch_begin),
        offset_(Index{tile.number} * tile_length),
        count_(static_cast<unsigned>(lesser(row.length - offset_, tile_length))),
        items_(count_, kThreads),
        look_back_(workspace.look_back_words, tile_id, threadIdx.x, pass.passes_done) {}

  __device__ void sort() {
    load_keys();
    shared_.ranker.clear();
    with_held_digits([&](const auto& held_digit) {
      items_.for_each_item([&](unsigned i) { shared_.ranker.count(held_digit(i)); });
    });
    const DigitSpan span = shared_.ranker.scan();

    const bool has_digit = threadIdx.x < kRadix;
    if (tile_.number == 0) {
      const Index total = has_digit ? workspace_.histograms[tile_.row].counts[pass_.place][threadIdx.x] : 0;
      const Index begin = BlockScan(total, shared_.warp_totals).before();
      if (has_digit) place_span(span, begin);
    } else if (has_digit) {
      look_back_.publish_count(span.count);
    }
    // Earlier tiles get this long to publish before they are needed.
    order_in_shared_memory();
    if (tile_.number != 0 && has_digit) place_span(span, look_back_.find_begin(tile_.number));
    __syncthreads();

    if (pass_.is_last) {
      store_result();
    } else {
      store_for_next_pass();
    }
  }

 private:
  template <typename T>
  __device__ T* buffer(T* const (&buffers)[2], unsigned pass_number) const {
    return kept_in_registers((pass_number % 2 == 0 ? buffers[0] : buffers[1]) + scratch_begin_);
  }

  // Calls function(held_digit), where held_digit(i) is an item's digit in this pass.
  template <typename Function>
  __device__ void with_held_digits(const Function& function) const {
    if (!pass_.keeps_bits) return function([&](unsigned i) { return digit_of(keys_[i], pass_.place); });
    function([&](unsigned i) {
      return items_.position(i) < count_ ? digit_of(column_.codec.encode(keys_[i]), pass_.place) : kRadix - 1;
    });
  }

  __device__ void load_keys() {
    const Bits* row =
        pass_.is_first() ? column_.keys + row_.begin : buffer(workspace_.keys, pass_.passes_done - 1);
    items_.load(row + offset_, keys_);
    if (pass_.is_first() && !pass_.keeps_bits) {
#pragma unroll
      for (Bits& key : keys_) key = column_.codec.encode(key);
    }
    // Padding, in a row's last tile, stays behind the real keys. No tile looks back at its counts.
    if (count_ < items_.per_thread * kThreads) {
#pragma unroll
      for (unsigned i = 0; i < kKeys; ++i) {
        if (items_.position(i) >= count_) keys_[i] = KeyCodec<Bits>::kLastCode;
      }
    }
  }

  __device__ void place_span(DigitSpan span, Index begin) {
    look_back_.publish_end(begin + span.count);
    shared_.shifts[threadIdx.x] = begin - span.begin;
  }

  __device__ void order_in_shared_memory() {
    Index indices[kKeys];
    if constexpr (kHasIndices) {
      if (pass_.is_first() && workspace_.values == nullptr) {
#pragma unroll
        for (unsigned i = 0; i < kKeys; ++i) indices[i] = offset_ + items_.position(i);
      } else {
        const Index* row = pass_.is_first() ? in_device_memory(workspace_.values) + row_.begin
                                            : buffer(workspace_.indices, pass_.passes_done - 1);
        items_.load(row + offset_, indices);
      }
    }
    with_held_digits([&](const auto& held_digit) {
      items_.for_each_item([&](unsigned i) {
        const uint32_t position = shared_.ranker.take_position(held_digit(i));
        ordered_keys_[position] = keys_[i];
        if constexpr (kHasIndices) ordered_indices_[position] = indices[i];
      });
    });
  }

  // Calls function(position in the row, key, index) for this thread's share of the ordered tile.
  template <typename Function>
  __device__ void for_each_ordered(const Function& function) const {
    const auto visit = [&](unsigned i, bool keeps_bits) {
      const Bits key = ordered_keys_[i];
      const unsigned digit = digit_of(keeps_bits ? column_.codec.encode(key) : key, pass_.place);
      function(shared_.shifts[digit] + i, key, kHasIndices ? ordered_indices_[i] : 0, 0);
    };
    if (count_ == kKeys * kThreads && !pass_.keeps_bits) {
#pragma unroll
      for (unsigned i = 0; i < kKeys; ++i) visit(i * kThreads + threadIdx.x, false);
    } else if (!pass_.keeps_bits) {
#pragma unroll 2
      for (unsigned i = threadIdx.x; i < count_; i += kThreads) visit(i, false);
    } else {
#pragma unroll 4
      for (unsigned i = threadIdx.x; i < count_; i += kThreads) visit(i, true);
    }
  }

  __device__ void store_for_next_pass() const {
    Bits* keys = buffer(workspace_.keys, pass_.passes_done);
    Index* indices = kHasIndices ? buffer(workspace_.indices, pass_.passes_done) : nullptr;
    for_each_ordered([&](Index position, Bits key, Index index, unsigned /*slot*/) {
      keys[position] = key;
      if constexpr (kHasIndices) indices[position] = index;
    });
  }

  __device__ void store_result() const {
    KeyColumn<Bits> column = column_;
    if (pass_.keeps_bits) column.codec = {};
    if constexpr (kHasIndices) {
      const ResultWriter<Bits, Index> writer(column, row_, 0, workspace_.values == nullptr);
      writer.with_store([&](const auto& store) { for_each_ordered(store); });
    } else {
      Bits* keys = kept_in_registers(column_.sorted_keys + row_.result_begin);
      for_each_ordered([&](Index position, Bits key, Index, unsigned /*slot*/) {
        if (position < static_cast<Index>(row_.result_length)) keys[position] = column.codec.decode(key);
      });
    }
  }

  Shared& shared_ = shared_memory<Shared>();
  Bits* const ordered_keys_ = reinterpret_cast<Bits*>(&shared_ + 1);
  Index* const ordered_indices_;
  const KeyColumn<Bits>& column_;
  const Workspace<Bits, Index>& workspace_;
  const Pass pass_;
  const Tile tile_;
  const Row row_;
  const uint64_t scratch_begin_;
  const Index offset_;
  const unsigned count_;
  const ThreadItems<kKeys> items_;
  const LookBack<Index> look_back_;
  Bits keys_[kKeys];
};

// After a barrier, reports a block's tiles as done, and waits until `needed` are.
__device__ void finish_pass(uint32_t* tiles_done, uint32_t own_tiles, uint32_t needed) {
  if (threadIdx.x == 0) {
    __threadfence();
    for (uint32_t done = atomic_add(tiles_done, own_tiles) + own_tiles; done < needed;)
      done = load_now(tiles_done);
    __threadfence();
  }
  __syncthreads();
}

template <typename Bits, typename Index, TileContents kContents>
__global__ void __launch_bounds__(kThreads, 2)
    sweep_kernel(KeyColumn<Bits> column, RowList rows, Tiles tiles, unsigned tile_length,
                 Workspace<Bits, Index> workspace) {
  using Sorter = TileSorter<Bits, Index, kContents>;
  await_previous_kernel();
  // When all keys are equal, one pass must still write the result.
  const unsigned findings = *workspace.differing_places;
  unsigned places = greater(findings % kHasLossyKeys, 1);
  if (!workspace.gate.is_open()) return;
  // Tiles are numbered in the order that blocks take them, so a tile only waits for blocks that are running.
  const auto take_ticket = [&] {
    uint32_t& shared = shared_memory<typename Sorter::Shared>().ticket;
    __syncthreads();
    if (threadIdx.x == 0) shared = atomic_add(workspace.tiles_started, 1);
    __syncthreads();
    return shared;
  };
  uint32_t ticket = take_ticket();
  for (unsigned passes_done = 0;; ++passes_done) {
    const auto place = static_cast<unsigned>(__ffs(static_cast<int>(places))) - 1;
    places &= places - 1;
    const Pass pass{place, passes_done, places == 0, findings >= kHasLossyKeys};
    uint32_t own_tiles = 0;
    for (; ticket < (passes_done + 1) * tiles.size(); ticket = take_ticket(), ++own_tiles) {
      const uint32_t tile_id = ticket - passes_done * tiles.size();
      const Tile tile = tiles[tile_id];
      const Row row = rows[tile.row];
      if (uint64_t{tile.number} * tile_length < row.length)
        Sorter(column, workspace, pass, tile_id, tile, tile_length, row, rows.layout.packed_begin(row))
            .sort();
    }
    if (pass.is_last) return;
    finish_pass(workspace.tiles_done, own_tiles, (passes_done + 1) * tiles.size());
  }
}

template <typename Bits, typename Index>
Workspace<Bits, Index> take_workspace(Launcher& launcher, const RowList& rows, const Tiles& tiles,
                                      TileContents contents, const FirstAttempt& attempt) {
  Workspace<Bits, Index> workspace{};
  // All that must start as zero is one piece, which one memset clears.
  const uint64_t lent_words = divide_up(attempt.word_count * sizeof(uint32_t), sizeof(Index));
  const uint64_t histogram_words = rows.max_count * sizeof(Bits) * kRadix;
  const uint64_t look_back_words = tiles.max_count * kRadix;
  auto* words = launcher.take_zeroed<Index>(lent_words + histogram_words + look_back_words + 3);
  if (words != nullptr) {
    workspace.histograms = reinterpret_cast<DigitHistogram<Bits, Index>*>(words + lent_words);
    workspace.look_back_words = words + lent_words + histogram_words;
    workspace.differing_places = reinterpret_cast<uint32_t*>(workspace.look_back_words + look_back_words);
    workspace.tiles_started = workspace.differing_places + 1;
    workspace.tiles_done = workspace.differing_places + 2;
  }
  if (attempt.enqueue) {
    const Scratch::Scope scope(launcher.scratch);
    workspace.gate = {reinterpret_cast<uint32_t*>(words)};
    attempt.enqueue(workspace.gate.word);
  }
  const uint64_t count = rows.layout.shape.element_count;
  // The first pass reads the input and the last writes the result.
  for (int i = 0; i < lesser<int>(2, sizeof(Bits) - 1); ++i) {
    workspace.keys[i] = launcher.scratch.take<Bits>(count);
    if (contents == TileContents::kKeysAndIndices) workspace.indices[i] = launcher.scratch.take<Index>(count);
  }
  return workspace;
}

template <typename Bits, typename Index, TileContents kContents>
void launch_passes(Launcher& launcher, const ColumnTask& task, const RowList& rows,
                   const FirstAttempt& attempt) {
  using Sorter = TileSorter<Bits, Index, kContents>;
  ColumnTask as_indices = task;
  if (task.values.width != 0) {
    as_indices.indices = task.values.result;
    as_indices.index_type = task.values.width == 4 ? IndexType::kU32 : IndexType::kI64;
  }
  const KeyColumn<Bits> column(as_indices);
  const bool needs_bits = !task.index_type && task.sorted_keys != nullptr && column.codec.is_float();
  const unsigned tile_length = Sorter::choose_tile_length(rows, launcher.device);
  const Tiles tiles = cut_into_tiles(launcher, rows, tile_length);
  auto workspace = take_workspace<Bits, Index>(launcher, rows, tiles, kContents, attempt);
  workspace.values = reinterpret_cast<const Index*>(task.values.input);

  launcher.launch<digit_histogram_kernel<Bits, Index, kThreads, Sorter::kKeys>>(
      {launcher.limit_blocks(tiles.max_count, 2), kThreads, sizeof(DigitCounters<Bits>), Start::kEarly},
      column, rows, tiles, tile_length, workspace.histograms, workspace.differing_places, workspace.gate,
      needs_bits);
  const Grid grid{launcher.limit_blocks(tiles.max_count, 2), kThreads,
                  sizeof(typename Sorter::Shared) + tile_length * Sorter::kBytesPerKey, Start::kEarly};
  launcher.launch<sweep_kernel<Bits, Index, kContents>>(grid, column, rows, tiles, tile_length, workspace);
}

}  // namespace

void device_radix(Launcher& launcher, const ColumnTask& task, const RowList& rows,
                  const FirstAttempt& attempt) {
  const bool is_narrow = rows.max_length <= launcher.device.longest_narrow_row && task.values.width != 8;
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    const auto launch = [&]<typename Index>(Index) {
      if (task.index_type || task.values.width != 0)
        return launch_passes<Bits, Index, TileContents::kKeysAndIndices>(launcher, task, rows, attempt);
      launch_passes<Bits, Index, TileContents::kKeys>(launcher, task, rows, attempt);
    };
    is_narrow ? launch(uint32_t{}) : launch(uint64_t{});
  });
}

}  // namespace sortwire::cuda
