// Sorts a row in one block's shared memory, least significant digit first, so the row makes one trip through
// device memory. Digits in which no two keys of the row differ are skipped.

#include "kernels/cuda/column_task.cuh"
#include "kernels/cuda/digit_ranker.cuh"

namespace sortwire::cuda {
namespace {

template <typename Bits, unsigned kThreads>
class BlockSorter {
 public:
  static constexpr unsigned kKeys = block_radix_keys_per_thread(sizeof(Bits));
  static constexpr unsigned kCapacity = kThreads * kKeys;

  struct Shared {
    DigitRanker<kThreads> ranker;
    Bits codes[kCapacity];
    uint16_t indices[kCapacity];
    unsigned places_by_warp[kThreads / kWarpSize];
  };

  __device__ BlockSorter(const KeyColumn<Bits>& column, const Row& row)
      : column_(column), row_(row), deal_(static_cast<unsigned>(row.length)) {}

  __device__ void sort() {
    const unsigned places = load();
#pragma unroll 1
    for (unsigned place = 0; place < sizeof(Bits); ++place) {
      if ((places >> place & 1) != 0) sort_by_digit(place);
    }
    deal_.for_each_round([&](unsigned i) {
      const unsigned rank = deal_.position(i);
      if (rank < static_cast<unsigned>(row_.result_length)) column_.store(row_, rank, codes_[i], indices_[i]);
    });
  }

 private:
  // Returns the places of the digits in which keys differ.
  __device__ unsigned load() {
    const auto length = static_cast<unsigned>(row_.length);
    const Bits* keys = column_.keys + row_.begin;
    deal_.load(keys, length, codes_);
    const Bits first_code = column_.codec.encode(keys[0]);
    Bits differences = 0;
    deal_.for_each_round([&](unsigned i) {
      indices_[i] = deal_.position(i);
      const bool is_real = indices_[i] < length;
      // Padding starts last and has the last digit in every place, so it stays last.
      codes_[i] = is_real ? column_.codec.encode(codes_[i]) : KeyCodec<Bits>::kLastCode;
      if (is_real) differences |= codes_[i] ^ first_code;
    });

    const unsigned places = warp_or(nonzero_places(differences));
    __syncthreads();  // The block's previous row is done with shared memory.
    if (lane_id() == 0) shared_.places_by_warp[warp_id()] = places;
    __syncthreads();
    return warp_or(shared_.places_by_warp[lane_id() % (kThreads / kWarpSize)]);
  }

  __device__ void sort_by_digit(unsigned place) {
    shared_.ranker.clear();
    deal_.for_each_round([&](unsigned i) { shared_.ranker.count(digit_of(codes_[i], place)); });
    shared_.ranker.scan();
    deal_.for_each_round([&](unsigned i) {
      const uint32_t position = shared_.ranker.take_position(digit_of(codes_[i], place));
      shared_.codes[position] = codes_[i];
      shared_.indices[position] = static_cast<uint16_t>(indices_[i]);
    });
    __syncthreads();
    deal_.for_each_round([&](unsigned i) {
      codes_[i] = shared_.codes[deal_.position(i)];
      indices_[i] = shared_.indices[deal_.position(i)];
    });
  }

  Shared& shared_ = shared_memory<Shared>();
  const KeyColumn<Bits>& column_;
  const Row row_;
  const Deal<kThreads, kKeys> deal_;
  Bits codes_[kKeys];
  unsigned indices_[kKeys];
};

template <typename Bits, unsigned kThreads>
__global__ void __launch_bounds__(kThreads, 1024 / kThreads)
    block_radix_sort_kernel(KeyColumn<Bits> column, RowList rows) {
  const uint64_t count = rows.size();
  for (uint64_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Row row = rows[i];
    if (row.result_length != 0) BlockSorter<Bits, kThreads>(column, row).sort();
  }
}

// Launches the smallest block that holds the rows, or a larger one while the device has room to spare.
template <typename Bits, unsigned kThreads = 64>
void launch_block_radix_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  using Sorter = BlockSorter<Bits, kThreads>;
  if constexpr (kThreads < 1024) {
    const bool larger_is_sooner = kThreads < 512 && rows.max_length > 4 * kThreads &&
                                  rows.max_count * kThreads < launcher.device.multiprocessors * 512 &&
                                  Sorter::kCapacity < block_radix_row_limit(sizeof(Bits), launcher.device);
    if (rows.max_length > Sorter::kCapacity || larger_is_sooner) {
      return launch_block_radix_sort<Bits, 2 * kThreads>(launcher, task, rows);
    }
  }
  const Grid grid{launcher.limit_blocks(rows.max_count, 16 * 1024 / kThreads), kThreads,
                  sizeof(typename Sorter::Shared)};
  launcher.launch(block_radix_sort_kernel<Bits, kThreads>, grid, KeyColumn<Bits>(task), rows);
}

}  // namespace

void block_radix_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type),
            [&]<typename Bits>(Bits) { launch_block_radix_sort<Bits>(launcher, task, rows); });
}

}  // namespace sortwire::cuda
