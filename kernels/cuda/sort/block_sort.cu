// Sorts a row in one block's shared memory, so the row makes one trip through device memory. Placement takes
// about as long as two passes of a radix sort. So the block sorts by radix, least significant digit first,
// only if the row's keys differ in few digits, or would crowd placement's bins.

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/sort/placement/block_estimate.cuh"
#include "kernels/cuda/sort/placement/collisions.cuh"
#include "kernels/cuda/sort/radix/digit_ranker.cuh"

namespace sortwire::cuda {
namespace {

template <typename Bits, unsigned kThreads, unsigned kKeys>
class BlockSorter {
 public:
  static constexpr unsigned kCapacity = kThreads * kKeys;

  // The radix sort uses this in place of the block's bins.
  struct Shared {
    DigitRanker<kThreads> ranker;
    Bits codes[kCapacity];
    uint16_t indices[kCapacity];
  };

  // The row's values wait in `staged`.
  __device__ BlockSorter(Block& block, const KeyColumn<Bits>& column, const Values& values, void* staged,
                         const Row& row)
      : block_(block),
        column_(column),
        values_(values),
        staged_(staged),
        row_(row),
        items_(static_cast<unsigned>(row.length), kThreads) {}

  __device__ void sort(bool may_place) {
    const unsigned places = load();
    begin_staging(staged_, values_.input + row_.begin * values_.width, items_.count * (values_.width / 4));
    if constexpr (sizeof(Bits) > 2) {
      if (may_place && __popc(places) > 2 && try_to_place()) return;
    }
    sort_by_radix(places);
  }

 private:
  __device__ ResultWriter<Bits> writer() const {
    return {column_, row_, 0, true, {staged_, values_.result, static_cast<unsigned>(values_.width)}};
  }

  // Returns the places of the digits in which keys differ.
  __device__ unsigned load() {
    const Bits* keys = column_.keys + row_.begin;
    items_.load(keys, codes_);
    const Bits first_code = column_.codec.encode(keys[0]);
    Bits differences = 0;
    items_.for_each_item([&](unsigned i) {
      const Bits code = column_.codec.encode(codes_[i]);
      codes_[i] = items_.is_real(i) ? code : first_code;
      differences |= codes_[i] ^ first_code;
    });
    // Its barrier also says that the block's previous row is done with shared memory.
    return block_.any_bits(nonzero_places(differences));
  }

  __device__ bool try_to_place() {
    SortingPlacement<Bits, uint16_t, kKeys> placement(block_, items_, codes_);
    placement.clear_bins();
    const BlockEstimate<Bits> estimate(block_, items_, codes_, placement.memory(), placement.bin_count());
    const auto bin_of = [&](unsigned i) { return estimate.bin_of(codes_[i]); };
    if (looks_crowded(bin_of) || !placement.fill_bins(bin_of)) return false;
    placement.place([&](unsigned i) { return items_.position(i); });
    end_staging();
    placement.finish(writer());
    return true;
  }

  template <typename BinOf>
  __device__ bool looks_crowded(const BinOf& bin_of) {
    // If keys share their bins with this many others, the radix sort is faster.
    constexpr unsigned kCrowd = 16;
    using Test = Collisions<4>;
    const unsigned bins[] = {bin_of(0), bin_of(1), items_.per_thread > 2 ? bin_of(2) : 0,
                             items_.per_thread > 2 ? bin_of(3) : 0};
    const bool sees_some = Test::among(bins, [&](unsigned i) { return items_.is_real(i); });
    return block_.total(sees_some ? 1 : 0) * items_.per_thread >= Test::kPairs * kCrowd;
  }

  __device__ void sort_by_radix(unsigned places) {
    items_.for_each_item([&](unsigned i) {
      indices_[i] = items_.position(i);
      // Padding starts last and has the last digit in every place, so it stays last.
      if (indices_[i] >= items_.count) codes_[i] = KeyCodec<Bits>::kLastCode;
    });
#pragma unroll 1
    for (unsigned place = 0; place < sizeof(Bits); ++place) {
      if ((places >> place & 1) != 0) sort_by_digit(place);
    }
    end_staging();
    if (values_.width != 0) __syncthreads();
    writer().with_store([&](const auto& store) {
      items_.for_each_item(
          [&](unsigned i) { store(items_.position(i), codes_[i], indices_[i], indices_[i]); });
    });
  }

  __device__ void sort_by_digit(unsigned place) {
    shared_.ranker.clear();
    items_.for_each_item([&](unsigned i) { shared_.ranker.count(digit_of(codes_[i], place)); });
    shared_.ranker.scan();
    items_.for_each_item([&](unsigned i) {
      const uint32_t position = shared_.ranker.take_position(digit_of(codes_[i], place));
      shared_.codes[position] = codes_[i];
      shared_.indices[position] = static_cast<uint16_t>(indices_[i]);
    });
    __syncthreads();
    items_.for_each_item([&](unsigned i) {
      codes_[i] = shared_.codes[items_.position(i)];
      indices_[i] = shared_.indices[items_.position(i)];
    });
  }

  Shared& shared_ = *reinterpret_cast<Shared*>(Block::bins());
  Block& block_;
  const KeyColumn<Bits>& column_;
  const Values& values_;
  void* const staged_;
  const Row row_;
  const ThreadItems<kKeys> items_;
  Bits codes_[kKeys];
  // Left unset, those of unused items would take registers from one row to the next.
  unsigned indices_[kKeys] = {};
};

template <typename Bits, unsigned kThreads, unsigned kKeys>
__global__ void __launch_bounds__(kThreads, 1024 / kThreads)
    block_sort_kernel(KeyColumn<Bits> column, Values values, RowList rows, bool may_place,
                      unsigned sorting_bytes) {
  assume(blockDim.x == kThreads);
  rows.begin_work();
  void* staged = &shared_memory<std::byte>() + sorting_bytes;
  Block block;
  const uint64_t count = rows.size();
  for (uint64_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Row row = rows[i];
    if (row.result_length != 0)
      BlockSorter<Bits, kThreads, kKeys>(block, column, values, staged, row).sort(may_place);
  }
  rows.end_work();
}

// Launches the smallest block that holds the rows, or a larger one while the device has room to spare.
template <typename Bits, unsigned kThreads = 64, unsigned kKeys = block_sort_keys_per_thread(sizeof(Bits))>
void launch_block_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  using Sorter = BlockSorter<Bits, kThreads, kKeys>;
  if constexpr (kThreads < 1024) {
    const bool larger_is_sooner = kThreads < 512 && rows.max_length > 4 * kThreads &&
                                  rows.max_count * kThreads < launcher.device.multiprocessors * 512 &&
                                  Sorter::kCapacity < block_sort_row_limit(sizeof(Bits), launcher.device);
    if (rows.max_length > Sorter::kCapacity || larger_is_sooner) {
      return launch_block_sort<Bits, 2 * kThreads>(launcher, task, rows);
    }
  } else if constexpr (constexpr unsigned kOverfull = overfull_keys_per_thread(sizeof(Bits));
                       kKeys < kOverfull) {
    if (rows.max_length > Sorter::kCapacity)
      return launch_block_sort<Bits, kThreads, kOverfull>(launcher, task, rows);
  }
  const uint64_t placing_bytes = sorting_bytes(kThreads, kKeys, sizeof(Bits));
  const bool may_place = sizeof(Bits) > 2 && placing_bytes <= launcher.device.shared_bytes_per_block;
  const auto bytes = static_cast<unsigned>(
      round_up(std::max(kExchangeBytes + sizeof(typename Sorter::Shared), may_place ? placing_bytes : 0), 8));
  const Grid grid{launcher.limit_blocks(rows.max_count, 16 * 1024 / kThreads), kThreads,
                  bytes + rows.max_length * task.values.width, rows.start()};
  launcher.launch<block_sort_kernel<Bits, kThreads, kKeys>>(grid, KeyColumn<Bits>(task), task.values, rows,
                                                            may_place, bytes);
}

}  // namespace

void block_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type),
            [&]<typename Bits>(Bits) { launch_block_sort<Bits>(launcher, task, rows); });
}

}  // namespace sortwire::cuda
