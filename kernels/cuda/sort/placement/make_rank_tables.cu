// Makes each long row's RankTable from a sample: one kernel finds the sample's range, the next counts it into
// equal pieces of that range, and the last adds up the counts. If a block holds a row's whole sample, one
// kernel takes all three steps.

#include "kernels/cuda/sort/placement/long_rows.cuh"
#include "kernels/cuda/sort/placement/row_counts.cuh"
#include "kernels/cuda/sort/radix/digit_ranker.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kSamples = kSamplesPerThread;

template <typename Bits>
struct Sample {
  Bits codes[kSamples];
  unsigned count = 0;
  // It has a bit for each.
  unsigned finite = 0;

  // It repeats the row's first key where it has none of its own.
  __device__ Sample(const KeyColumn<Bits>& column, const Row& row, uint32_t tile, uint32_t stride) {
    const Bits* keys = kept_in_registers(column.keys + row.begin);
#pragma unroll
    for (unsigned i = 0; i < kSamples; ++i) {
      const uint32_t position = sampled_position((tile * kSamples + i) * blockDim.x + threadIdx.x, stride);
      const bool is_real = position < static_cast<uint32_t>(row.length);
      count += is_real ? 1 : 0;
      codes[i] = keys[is_real ? position : 0];
    }
#pragma unroll
    for (unsigned i = 0; i < kSamples; ++i) {
      finite |= column.codec.is_finite(codes[i]) ? 1U << i : 0;
      codes[i] = column.codec.encode(codes[i]);
    }
  }
};

template <typename Bits>
__device__ void widen(Range<Bits>& kept, Range<Bits> range) {
  atomic_max(&kept.low, range.low);
  atomic_max(&kept.high, range.high);
}

// Returns the sample's ranges in the form that they are kept in, and adds to the findings.
template <typename Bits>
__device__ SampleRanges<Bits> survey(Block& block, const LongRows<Bits>& job, const Row& row,
                                     const Sample<Bits>& sample) {
  const Bits first = job.column.codec.encode(job.column.keys[row.begin]);
  const Bits zero = job.column.codec.zero_code();
  Range<Bits> range{zero, zero};
  Range<Bits> from_zero{~Bits{0}, 0};
  Bits differences = 0;
#pragma unroll
  for (unsigned i = 0; i < kSamples; ++i) {
    differences |= sample.codes[i] ^ first;
    // Infinities and NaNs would stretch the range over many codes that no key has.
    const Bits code = (sample.finite >> i & 1) != 0 ? sample.codes[i] : zero;
    range = {lesser(range.low, code), greater(range.high, code)};
    from_zero = {lesser(from_zero.low, code - zero - 1), greater(from_zero.high, code - zero)};
  }
  const bool sees_ties =
      any_lane(Collisions<8>::among(sample.codes, [&](unsigned i) { return i < sample.count; }));
  range = block.widest(range);
  from_zero = block.widest(from_zero);
  const unsigned places = block.any_bits(nonzero_places(differences));
  const unsigned warps = block.total(sees_ties && lane_id() == 0 ? 1 : 0);
  if (threadIdx.x == 0) {
    atomicOr(&job.findings->differing_places, places);
    atomicAdd(&job.findings->collisions[0], warps);
  }
  return {{~range.low, range.high}, {~from_zero.low, from_zero.high}};
}

template <typename Bits>
__device__ RankTable<Bits> table_of(const LongRows<Bits>& job, const SampleRanges<Bits>& ranges,
                                    const Row& row) {
  const auto [codes, from_zero] = ranges;
  const Bits zero = job.column.codec.zero_code();
  const Sides<Bits> sides{{~codes.low, ~codes.low == zero ? zero : zero + from_zero.high},
                          {codes.high == zero ? zero : zero + 1 + ~from_zero.low, codes.high}};
  const Bits last = sides(codes.high);
  const Scale<Bits> scale({0, last}, job.sizes.piece_count(row.length));
  return {sides, scale, job.sizes.regions(row.length), scale(last).piece + 1, job.pieces.of(row)};
}

template <typename Bits>
__device__ void count_pieces(const RankTable<Bits>& table, const Sample<Bits>& sample, unsigned spare) {
#pragma unroll
  for (unsigned i = 0; i < kSamples; ++i) {
    const unsigned piece = table.place_of(sample.codes[i]).piece;
    atomicAdd(&Block::bins()[i < sample.count ? piece : spare], 1U);
  }
}

template <typename Bits>
__device__ void store_table(Block& block, const LongRows<Bits>& job, uint32_t place_in_list,
                            const RankTable<Bits>& table, const uint32_t* counts) {
  if (threadIdx.x == 0) job.tables[place_in_list] = table;
  uint32_t* ranks = job.pieces.of(job.rows[place_in_list]);
  const CountScan scan(block, counts, table.piece_count);
  // Each piece is taken to have a few keys more than its samples stand for, so that none has no room at all.
  constexpr uint32_t kMore = 4;
  const uint32_t stride = job.sizes.stride;
  const uint64_t unit = (uint64_t{UINT32_MAX} << 32) / (scan.total() * stride + table.piece_count * kMore);
  scan.for_each([&](uint32_t piece, uint32_t before, uint32_t) {
    const auto rank = static_cast<uint32_t>((before * stride + piece * kMore) * unit >> 32);
    ranks[piece] = rank;
    if (piece + 1 < table.piece_count) return;
    // The range ends within its last piece, whose keys are that much denser.
    const uint64_t width =
        (uint64_t{UINT32_MAX - rank} << 32) / (uint64_t{table.place_of(~Bits{0}).fraction} + 1);
    ranks[piece + 1] = rank + static_cast<uint32_t>(lesser(width, UINT32_MAX));
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 3))
    sample_range_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles) {
  await_previous_kernel();
  Block block;
  for (uint32_t i = blockIdx.x; i < tiles.size(); i += gridDim.x) {
    const Tile tile = tiles[i];
    const Row row = job.rows[tile.row];
    if (row.length == 0) continue;
    const auto [codes, from_zero] =
        survey(block, job, row, Sample<Bits>(job.column, row, tile.number, job.sizes.range_stride));
    if (threadIdx.x != 0) continue;
    widen(job.ranges[tile.row].codes, codes);
    widen(job.ranges[tile.row].from_zero, from_zero);
  }
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 3))
    sample_count_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles) {
  await_previous_kernel();
  if (job.gives_way_to_radix()) return;
  const unsigned spare = job.sizes.piece_count(job.rows.max_length);
  const auto count_stretch = [&](uint32_t place_in_list, const Row& row, uint32_t tile, uint32_t end) {
    if (row.length == 0) return;
    const RankTable<Bits> table = table_of(job, job.ranges[place_in_list], row);
    for (; tile < end; ++tile)
      count_pieces(table, Sample<Bits>(job.column, row, tile, job.sizes.stride), spare);
  };
  count_tiles(job.rows, tiles, blockIdx.x, gridDim.x, spare, count_stretch, [&](const Row& row) {
    return Counters{job.pieces.of(row), job.sizes.piece_count(row.length)};
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kMostThreads)
    rank_table_kernel(const __grid_constant__ LongRows<Bits> job) {
  if (!job.await_turn()) return;
  Block block;
  for (uint32_t i = blockIdx.x; i < job.rows.size(); i += gridDim.x) {
    const Row row = job.rows[i];
    if (row.length != 0) store_table(block, job, i, table_of(job, job.ranges[i], row), job.pieces.of(row));
  }
}

template <typename Bits>
__global__ void __launch_bounds__(kMostThreads)
    sample_rows_kernel(const __grid_constant__ LongRows<Bits> job) {
  await_previous_kernel();
  Block block;
  const unsigned spare = job.sizes.piece_count(job.rows.max_length);
  for (uint32_t i = blockIdx.x; i < job.rows.size(); i += gridDim.x) {
    const Row row = job.rows[i];
    if (row.length == 0) continue;
    const Sample<Bits> sample(job.column, row, 0, job.sizes.stride);
    for (unsigned piece = threadIdx.x; piece < spare; piece += blockDim.x) Block::bins()[piece] = 0;
    const RankTable<Bits> table = table_of(job, survey(block, job, row, sample), row);
    count_pieces(table, sample, spare);
    __syncthreads();
    store_table(block, job, i, table, Block::bins());
    __syncthreads();
  }
}

}  // namespace

template <typename Bits>
void make_rank_tables(Launcher& launcher, const LongRows<Bits>& job) {
  const uint32_t pieces = job.sizes.piece_count(job.rows.max_length);
  const uint64_t bytes = kExchangeBytes + (pieces + 1) * sizeof(uint32_t);
  if (job.sizes.is_sampled_by_rows) {
    const auto threads = static_cast<unsigned>(
        round_up(divide_up(job.rows.max_length, kSamples * job.sizes.stride), kWarpSize));
    return launcher.launch<sample_rows_kernel<Bits>>(
        {launcher.limit_blocks(job.rows.max_count, 32), threads, bytes, Start::kEarly}, job);
  }
  const auto tiles_for = [&](uint64_t stride) {
    return cut_into_tiles(launcher, job.rows, kThreads * kSamples * stride);
  };
  const Tiles tiles = tiles_for(job.sizes.stride);
  const unsigned stride = job.sizes.range_stride;
  const Tiles sparse = stride == job.sizes.stride ? tiles : tiles_for(stride);
  launcher.launch<sample_range_kernel<Bits>>(
      {launcher.limit_blocks(sparse.max_count, 12), kThreads, kExchangeBytes, Start::kEarly}, job, sparse);
  launcher.launch<sample_count_kernel<Bits>>(
      {launcher.limit_blocks(tiles.max_count, 3), kThreads, bytes, Start::kEarly}, job, tiles);
  // Smaller blocks let more rows go at once.
  const unsigned threads = job.rows.max_count > launcher.device.multiprocessors ? kThreads / 2 : kMostThreads;
  launcher.launch<rank_table_kernel<Bits>>(
      {launcher.limit_blocks(job.rows.max_count, 8), threads, kExchangeBytes, Start::kEarly}, job);
}

template void make_rank_tables(Launcher&, const LongRows<uint32_t>&);
template void make_rank_tables(Launcher&, const LongRows<uint64_t>&);

}  // namespace sortwire::cuda
