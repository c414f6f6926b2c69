// Sorts long rows by placement. A sample gives a table that estimates any key's rank. By that estimate the
// keys are counted and distributed into buckets, and by the same estimate, read to more places, a block
// places each bucket's keys.
//
// The device radix sort is enqueued behind all this, and runs only if a kernel here opens its gate: because
// it will be faster, or because a bucket fits no block. Both are known before a key has moved.

#include "kernels/cuda/sort/placement/long_rows.cuh"
#include "kernels/cuda/sort/placement/placement.cuh"

namespace sortwire::cuda {
namespace {

// Nearly all buckets take a small block and one pass. Those that turn out too long or crowded are listed, and
// then take a large block and as many passes as they need.
enum class BucketKind : uint8_t { kUsual, kHard };

template <BucketKind kKind, typename Bits>
constexpr unsigned kKeys =
    kKind == BucketKind::kHard ? kHardKeysPerThread : long_row_keys_per_thread(sizeof(Bits));

// Returns false for a bucket that is too long or too crowded for its kind of block.
template <BucketKind kKind, typename Bits>
__device__ bool sort_bucket(Block& block, const LongRows<Bits>& job, const Distributed<Bits>& distributed,
                            const Bucket& bucket) {
  constexpr unsigned kCount = kKeys<kKind, Bits>;
  // A power of two needs no division.
  const ThreadItems<kCount> items(bucket.count,
                                  kKind == BucketKind::kHard ? blockDim.x : 1U << (bits_in(blockDim.x) - 1));
  if (items.per_thread > kCount) return false;
  Bits codes[kCount];
  uint32_t indices[kCount];
  items.load(distributed.codes + bucket.begin, codes);
  if (distributed.indices != nullptr) {
    items.load(distributed.indices + bucket.begin, indices);
  } else {
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) indices[i] = items.position(i);
  }
  const RankTable<Bits> table = job.tables[bucket.row];

  SortingPlacement<Bits, uint32_t, kCount> placement(block, items, codes);
  __syncthreads();  // The last bucket is done with shared memory.
  placement.clear_bins();
  __syncthreads();
  const auto bin_of = [&](unsigned i) {
    return __umulhi(table(codes[i]) * table.bucket_count, placement.bin_count());
  };
  const auto index_of = [&](unsigned i) { return indices[i]; };
  if constexpr (kKind == BucketKind::kHard) {
    placement.fill_bins_until_sparse(bin_of, index_of);
  } else {
    if (!placement.fill_bins(bin_of)) return false;
  }
  const Row row = job.rows[bucket.row];
  placement.finish(index_of,
                   ResultWriter<Bits>(job.column, row, bucket.first_rank, distributed.indices != nullptr));
  return true;
}

// Three usual blocks of 32-bit keys fit a multiprocessor's shared memory, and two of 64-bit keys.
template <BucketKind kKind, typename Bits>
constexpr unsigned kBlocksAtOnce = kKind == BucketKind::kHard ? 1
                                   : sizeof(Bits) == 4        ? 3
                                                              : 2;
template <BucketKind kKind, typename Bits>
constexpr unsigned kThreadsAtMost = kKind == BucketKind::kHard ? kMostThreads : 4096 / kKeys<kKind, Bits>;

template <BucketKind kKind, typename Bits>
__global__ void __launch_bounds__(kThreadsAtMost<kKind, Bits>, kBlocksAtOnce<kKind, Bits>)
    sort_buckets_kernel(const __grid_constant__ LongRows<Bits> job, Distributed<Bits> distributed,
                        Bucket* hard_buckets) {
  if (job.has_fallen_back()) return;
  Block block;
  const Bucket* buckets = kKind == BucketKind::kHard ? hard_buckets : job.buckets;
  const uint32_t count = kKind == BucketKind::kHard ? job.findings->hard_buckets : job.findings->buckets;
  for (uint32_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Bucket bucket = buckets[i];
    if (bucket.count != 0 && !sort_bucket<kKind>(block, job, distributed, bucket) && threadIdx.x == 0)
      hard_buckets[atomicAdd(&job.findings->hard_buckets, 1U)] = bucket;
  }
}

template <BucketKind kKind, typename Bits>
void sort_buckets(Launcher& launcher, const LongRows<Bits>& job, const Distributed<Bits>& distributed,
                  Bucket* hard_buckets) {
  const unsigned threads = kKind == BucketKind::kHard ? job.sizes.hard_threads : job.sizes.usual_threads;
  const uint64_t bytes = sorting_bytes(threads, kKeys<kKind, Bits>, sizeof(Bits), sizeof(uint32_t));
  // There are no more blocks than run at once, so that they end soon if they have nothing to do.
  const uint64_t blocks =
      launcher.limit_blocks(job.most_buckets, launcher.device.shared_bytes_per_block / bytes);
  launcher.launch<sort_buckets_kernel<kKind, Bits>>({blocks, threads, bytes}, job, distributed, hard_buckets);
}

// A RowArray with no memory yet. A ragged row that comes here is longer than a bucket.
template <typename T>
RowArray<T> row_array(const RowList& rows, uint32_t most, uint32_t keys_per_entry) {
  return {nullptr, rows.layout.shape.is_ragged ? 0 : most, keys_per_entry};
}

template <typename T>
uint64_t size_of(const RowArray<T>& array, const RowShape& shape) {
  return array.per_row != 0 ? shape.count * array.per_row : shape.element_count / array.keys_per_entry;
}

template <typename Bits>
void place_long_rows(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  const RowShape& shape = rows.layout.shape;
  Scratch& scratch = launcher.scratch;
  const BucketSizes sizes(rows.workload(sizeof(Bits)), launcher.device);
  const auto for_buckets =
      row_array<uint32_t>(rows, sizes.bucket_count(rows.max_length), sizes.bucket_length / 2);
  const uint64_t most_buckets = shape.element_count / sizes.bucket_length + rows.max_count;
  LongRows<Bits> job{
      .column = KeyColumn<Bits>(task),
      .rows = rows,
      .sizes = sizes,
      .pieces = row_array<uint32_t>(rows, sizes.piece_count(rows.max_length) + 1, 6 * sizes.stride),
      .bucket_ends = for_buckets,
      .group_ends = for_buckets,
      .tables = scratch.take<RankTable<Bits>>(rows.max_count),
      .buckets = scratch.take<Bucket>(most_buckets),
      .most_buckets = most_buckets};
  job.group_ends.entries = scratch.take<uint32_t>(size_of(job.group_ends, shape));

  const uint64_t first_words = (sizeof(Findings) + rows.max_count * sizeof(Range<Bits>)) / sizeof(uint32_t);
  const auto place = [&](uint32_t* zeros) {
    if (zeros != nullptr) {
      job.findings = reinterpret_cast<Findings*>(zeros);
      job.ranges = reinterpret_cast<Range<Bits>*>(job.findings + 1);
      job.pieces.entries = zeros + first_words;
      job.bucket_ends.entries = job.pieces.entries + size_of(job.pieces, shape);
    }
    const Tiles tiles = cut_into_tiles(launcher, rows, sizes.tile_length);
    make_rank_tables(launcher, job);
    count_buckets(launcher, job, tiles, task.index_type.has_value());
    const Distributed<Bits> distributed = distribute(launcher, job, tiles, task.index_type.has_value());
    auto* hard_buckets = scratch.take<Bucket>(most_buckets);
    sort_buckets<BucketKind::kUsual>(launcher, job, distributed, hard_buckets);
    sort_buckets<BucketKind::kHard>(launcher, job, distributed, hard_buckets);
  };
  launcher.kernels_used.add(Kernel::kDeviceRadix);
  device_radix(launcher, task, rows,
               {first_words + size_of(job.pieces, shape) + size_of(job.bucket_ends, shape), place});
}

}  // namespace

void device_placement(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  if (width_of(task.order.type) == 4) return place_long_rows<uint32_t>(launcher, task, rows);
  place_long_rows<uint64_t>(launcher, task, rows);
}

}  // namespace sortwire::cuda
