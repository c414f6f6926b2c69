// Counts the keys of every bucket of long rows, and from that finds where each starts. So before a key has
// moved, it is known whether the sample misled.

#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/sort/placement/long_rows.cuh"
#include "kernels/cuda/sort/placement/row_counts.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = kDistributingThreads;

// A block has kThreads threads, or twice as many that take two tiles at a time.
template <typename Bits>
class TileCounter {
 public:
  __device__ TileCounter(const LongRows<Bits>& job, const RankTable<Bits>& table, const Row& row,
                         uint32_t offset, uint32_t count)
      : job_(job),
        table_(table),
        length_(static_cast<uint32_t>(row.length)),
        items_(count, 1U << (bits_in(blockDim.x) - 1)) {
    items_.load(job.column.keys + row.begin + offset, keys_);
  }

  // With no index to follow, a NaN or a -0.0 could not be told from its code again.
  __device__ bool loses_bits() const {
    bool loses = false;
    items_.for_each_item([&](unsigned i) {
      loses |= job_.column.codec.decode(job_.column.codec.encode(keys_[i])) != keys_[i];
    });
    return loses;
  }

  // Returns whether the warp saw crowding.
  __device__ bool count(const uint32_t* ranks, uint32_t first_bucket, unsigned bin_count) const {
    uint32_t estimates[8] = {};
    items_.template for_each_item<4>([&](unsigned i) {
      const uint32_t estimate = table_(job_.column.codec.encode(keys_[i]), ranks);
      const uint32_t bin = lesser(__umulhi(estimate, table_.bucket_count) - first_bucket, bin_count);
      atomicAdd(&Block::bins()[items_.is_real(i) ? bin : bin_count], 1U);
      if (i < 8) estimates[i] = __umulhi(estimate, length_);
    });
    return any_lane(Collisions<8>::among(estimates, [&](unsigned i) { return items_.is_real(i); }));
  }

 private:
  static constexpr unsigned kKeys = long_row_keys_per_thread(sizeof(Bits));

  const LongRows<Bits>& job_;
  const RankTable<Bits>& table_;
  const uint32_t length_;
  const ThreadItems<kKeys> items_;
  Bits keys_[kKeys];
};

// If a row has more buckets than a block has bins, several blocks read each tile, and count a slice of them
// each.
template <typename Bits>
__global__ void __launch_bounds__(kMostThreads)
    count_buckets_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles, unsigned slices,
                         unsigned bin_count, bool has_indices) {
  if (job.has_fallen_back()) return;
  const uint32_t first_bucket = blockIdx.x % slices * bin_count;
  uint32_t* ranks = Block::bins() + bin_count + 1;
  const bool checks_crowding = first_bucket == 0 && lane_id() == 0 && job.radix_is_faster(true);
  const unsigned keys_per_thread = job.sizes.tile_length / kThreads;
  bool will_fall_back = false;
  const auto count_stretch = [&](uint32_t place_in_list, const Row& row, uint32_t first_tile,
                                 uint32_t end_tile) {
    if (row.length == 0) return;
    const RankTable<Bits> table = job.tables[place_in_list];
    table.copy_to(ranks);
    __syncthreads();
    const uint32_t end = lesser(end_tile * job.sizes.tile_length, static_cast<uint32_t>(row.length));
    const uint32_t step = keys_per_thread * blockDim.x;
    for (uint32_t offset = first_tile * job.sizes.tile_length; offset < end && !any_lane(will_fall_back);
         offset += step) {
      const TileCounter<Bits> counter(job, table, row, offset, lesser(end - offset, step));
      will_fall_back = job.radix_gate().is_open();
      if (!has_indices && job.column.codec.is_float() && counter.loses_bits()) job.radix_gate().open();
      if (counter.count(ranks, first_bucket, bin_count) && checks_crowding && !will_fall_back &&
          job.shows_crowding(atomicAdd(&job.findings->collisions[1], 1U), keys_per_thread))
        job.radix_gate().open();
    }
  };
  count_tiles(job.rows, tiles, blockIdx.x / slices, gridDim.x / slices, bin_count, count_stretch,
              [&](const Row& row) {
                return Counters{job.bucket_ends.of(row) + first_bucket,
                                count_within(job.sizes.bucket_count(row.length), first_bucket, bin_count)};
              });
}

template <typename Bits>
__global__ void __launch_bounds__(kMostThreads)
    start_buckets_kernel(const __grid_constant__ LongRows<Bits> job) {
  if (job.has_fallen_back()) return;
  Block block;
  const unsigned group_bits = job.sizes.group_bits;
  for (uint32_t i = blockIdx.x; i < job.rows.size(); i += gridDim.x) {
    const Row row = job.rows[i];
    const uint32_t bucket_count = job.sizes.bucket_count(row.length);
    uint32_t* ends = job.bucket_ends.of(row);
    uint32_t* groups = job.group_ends.of(row);
    const uint32_t claimed = threadIdx.x == 0 ? atomicAdd(&job.findings->buckets, bucket_count) : 0;
    const CountScan scan(block, ends, bucket_count);
    Bucket* buckets = job.buckets + block.total(claimed);
    scan.for_each([&](uint32_t bucket, uint32_t before, uint32_t count) {
      if (count > job.sizes.hard_threads * kHardKeysPerThread) job.radix_gate().open();
      ends[bucket] = before;
      buckets[bucket] = {job.rows.layout.packed_begin(row) + before, i, before,
                         before < row.result_length ? count : 0};
      if (group_bits != 0 && bucket % (1U << group_bits) == 0) groups[bucket >> group_bits] = before;
    });
    if (group_bits == 0) continue;
    __syncthreads();
    // No tile of the second pass may reach into three groups.
    for (uint32_t group = threadIdx.x + 2; group << group_bits < bucket_count; group += blockDim.x) {
      if (groups[group] - groups[group - 1] < job.sizes.tile_length) job.radix_gate().open();
    }
  }
}

}  // namespace

template <typename Bits>
void count_buckets(Launcher& launcher, const LongRows<Bits>& job, const Tiles& tiles, bool has_indices) {
  const uint32_t buckets = job.sizes.bucket_count(job.rows.max_length);
  const uint64_t fixed_bytes =
      kExchangeBytes + (job.sizes.piece_count(job.rows.max_length) + 2) * sizeof(uint32_t);
  const uint64_t room = (launcher.device.shared_bytes_per_block - fixed_bytes) / sizeof(uint32_t);
  const auto slices = static_cast<unsigned>(divide_up<uint64_t>(buckets, room));
  const unsigned bin_count = divide_up(buckets, slices);
  const uint64_t bytes = fixed_bytes + bin_count * sizeof(uint32_t);
  const unsigned threads = 2 * bytes < launcher.device.shared_bytes_per_block ? kThreads : 2 * kThreads;
  const uint64_t blocks =
      round_up(launcher.limit_blocks(tiles.max_count * slices, kMostThreads / threads), slices);
  launcher.launch<count_buckets_kernel<Bits>>({blocks, threads, bytes}, job, tiles, slices, bin_count,
                                              has_indices);
  launcher.launch<start_buckets_kernel<Bits>>(
      {launcher.limit_blocks(job.rows.max_count, 8), scanning_threads(buckets), kExchangeBytes}, job);
}

template void count_buckets(Launcher&, const LongRows<uint32_t>&, const Tiles&, bool);
template void count_buckets(Launcher&, const LongRows<uint64_t>&, const Tiles&, bool);

}  // namespace sortwire::cuda
