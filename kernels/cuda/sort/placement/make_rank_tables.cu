// Makes each long row's RankTable from a sample: one kernel finds the sample's range, the next counts it into
// equal pieces of that range, and the last adds up the counts.

#include "kernels/cuda/sort/placement/long_rows.cuh"
#include "kernels/cuda/sort/placement/row_counts.cuh"
#include "kernels/cuda/sort/radix/digit_ranker.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kSamples = 8;

// Finding the range takes few samples.
constexpr unsigned kRangeStride = 16;

template <typename Bits>
struct Sample {
  Bits codes[kSamples];
  unsigned count = 0;

  // It repeats the row's first key where it has none of its own.
  __device__ Sample(const KeyColumn<Bits>& column, const Row& row, uint32_t tile, uint32_t stride) {
    const Bits* keys = kept_in_registers(column.keys + row.begin);
#pragma unroll
    for (unsigned i = 0; i < kSamples; ++i) {
      const uint32_t position = sampled_position((tile * kSamples + i) * kThreads + threadIdx.x, stride);
      const bool is_real = position < static_cast<uint32_t>(row.length);
      count += is_real ? 1 : 0;
      codes[i] = keys[is_real ? position : 0];
    }
#pragma unroll
    for (Bits& code : codes) code = column.codec.encode(code);
  }
};

template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 3))
    sample_range_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles) {
  Block block;
  for (uint32_t i = blockIdx.x; i < tiles.size(); i += gridDim.x) {
    const Tile tile = tiles[i];
    const Row row = job.rows[tile.row];
    if (row.length == 0) continue;
    const Sample<Bits> sample(job.column, row, tile.number, kRangeStride);
    const Bits first = job.column.codec.encode(job.column.keys[row.begin]);
    Range<Bits> range{first, first};
    Bits differences = 0;
#pragma unroll
    for (const Bits code : sample.codes) {
      range = {lesser(range.low, code), greater(range.high, code)};
      differences |= code ^ first;
    }
    const bool sees_ties =
        any_lane(Collisions<8>::among(sample.codes, [&](unsigned j) { return j < sample.count; }));
    range = block.widest(range);
    const unsigned places = block.any_bits(nonzero_places(differences));
    const unsigned warps = block.total(sees_ties && lane_id() == 0 ? 1 : 0);
    if (threadIdx.x != 0) continue;
    atomic_max(&job.ranges[tile.row].low, ~range.low);
    atomic_max(&job.ranges[tile.row].high, range.high);
    atomicOr(&job.findings->differing_places, places);
    atomicAdd(&job.findings->collisions[0], warps);
  }
}

template <typename Bits>
__device__ RankTable<Bits> table_of(const LongRows<Bits>& job, uint32_t place_in_list, const Row& row) {
  const Range<Bits> range{~job.ranges[place_in_list].low, job.ranges[place_in_list].high};
  const Scale<Bits> scale(range, job.sizes.piece_count(row.length));
  return {range, scale, job.sizes.bucket_count(row.length), scale(range.high).piece + 1, job.pieces.of(row)};
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 3))
    sample_count_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles) {
  if (job.radix_is_faster(job.shows_crowding(job.findings->collisions[0], kSamples * kRangeStride))) {
    if (grid_thread_id() == 0) job.radix_gate().open();
    return;
  }
  const unsigned spare = job.sizes.piece_count(job.rows.max_length);
  const auto count_stretch = [&](uint32_t place_in_list, const Row& row, uint32_t tile, uint32_t end) {
    const RankTable<Bits> table = table_of(job, place_in_list, row);
    for (; tile < end && row.length != 0; ++tile) {
      const Sample<Bits> sample(job.column, row, tile, job.sizes.stride);
#pragma unroll
      for (unsigned i = 0; i < kSamples; ++i) {
        const unsigned piece = table.place_of(sample.codes[i]).piece;
        atomicAdd(&Block::bins()[i < sample.count ? piece : spare], 1U);
      }
    }
  };
  count_tiles(job.rows, tiles, blockIdx.x, gridDim.x, spare, count_stretch, [&](const Row& row) {
    return Counters{job.pieces.of(row), job.sizes.piece_count(row.length)};
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kMostThreads)
    rank_table_kernel(const __grid_constant__ LongRows<Bits> job) {
  if (job.has_fallen_back()) return;
  Block block;
  for (uint32_t i = blockIdx.x; i < job.rows.size(); i += gridDim.x) {
    const Row row = job.rows[i];
    if (row.length == 0) continue;
    const RankTable<Bits> table = table_of(job, i, row);
    if (threadIdx.x == 0) job.tables[i] = table;
    uint32_t* ranks = job.pieces.of(row);
    const CountScan scan(block, ranks, table.piece_count);
    // Each piece is taken to have one key more than its samples stand for, so that none has no room at all.
    const uint32_t stride = job.sizes.stride;
    const uint64_t unit = (uint64_t{UINT32_MAX} << 32) / (scan.total() * stride + table.piece_count);
    scan.for_each([&](uint32_t piece, uint32_t before, uint32_t) {
      const auto rank = static_cast<uint32_t>((before * stride + piece) * unit >> 32);
      ranks[piece] = rank;
      if (piece + 1 < table.piece_count) return;
      // The range ends within its last piece, whose keys are that much denser.
      const uint64_t width =
          (uint64_t{UINT32_MAX - rank} << 32) / (uint64_t{table.scale(table.range.high).fraction} + 1);
      ranks[piece + 1] = rank + static_cast<uint32_t>(lesser(width, UINT32_MAX));
    });
  }
}

}  // namespace

template <typename Bits>
void make_rank_tables(Launcher& launcher, const LongRows<Bits>& job) {
  const Tiles sparse = cut_into_tiles(launcher, job.rows, uint64_t{kThreads} * kSamples * kRangeStride);
  const Tiles tiles = cut_into_tiles(launcher, job.rows, uint64_t{kThreads} * kSamples * job.sizes.stride);
  const uint32_t pieces = job.sizes.piece_count(job.rows.max_length);
  launcher.launch<sample_range_kernel<Bits>>(
      {launcher.limit_blocks(sparse.max_count, 12), kThreads, kExchangeBytes}, job, sparse);
  launcher.launch<sample_count_kernel<Bits>>(
      {launcher.limit_blocks(tiles.max_count, 3), kThreads, kExchangeBytes + (pieces + 1) * sizeof(uint32_t)},
      job, tiles);
  launcher.launch<rank_table_kernel<Bits>>(
      {launcher.limit_blocks(job.rows.max_count, 8), scanning_threads(pieces), kExchangeBytes}, job);
}

template void make_rank_tables(Launcher&, const LongRows<uint32_t>&);
template void make_rank_tables(Launcher&, const LongRows<uint64_t>&);

}  // namespace sortwire::cuda
