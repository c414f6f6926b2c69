// Sorts long rows by placement. A sample gives a table that estimates any key's rank. By that estimate the
// keys are distributed into buckets, and by the same estimate, read to more places, a block places each
// bucket's keys.
//
// The device radix sort is enqueued behind all this, and runs only if a kernel here opens its gate: because
// it will be faster, or because some keys do not fit their region or any block. Both are known before any of
// the result is written.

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

// Puts each of a bucket's values beside its key.
template <typename Placed, unsigned kCount>
__device__ void stage_values(const Placed& placement, const ThreadItems<kCount>& items,
                             const std::byte* source, unsigned width) {
  with_value_type(width, [&]<typename Value>(Value) {
    Value values[kCount];
    items.load(in_device_memory(reinterpret_cast<const Value*>(source)), values);
    items.for_each_item([&](unsigned i) {
      if (items.is_real(i)) static_cast<Value*>(placement.end_of_memory())[placement.place_of(i)] = values[i];
    });
  });
}

// Returns false for a bucket that is too long or too crowded for its kind of block.
template <BucketKind kKind, typename Bits>
__device__ bool sort_bucket(Block& block, const LongRows<Bits>& job, const Stretch& bucket) {
  constexpr unsigned kCount = kKeys<kKind, Bits>;
  if (kKind == BucketKind::kUsual && bucket.count > job.sizes.usual_capacity) return false;
  // A power of two needs no division.
  const ThreadItems<kCount> items(bucket.count,
                                  kKind == BucketKind::kHard ? blockDim.x : 1U << (bits_in(blockDim.x) - 1));
  const Distributed<Bits>& scratch = job.scratch;
  Bits codes[kCount];
  uint32_t indices[kCount];
  items.load(scratch.codes + bucket.begin, codes);
  if (scratch.indices != nullptr) {
    items.load(scratch.indices + bucket.begin, indices);
  } else {
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) indices[i] = items.position(i);
  }
  const unsigned width = job.values.width;
  prefetch(scratch.values + bucket.begin * width, bucket.count * width);
  const RankTable<Bits> table = job.tables[bucket.row];

  SortingPlacement<Bits, uint32_t, kCount> placement(block, items, codes);
  placement.clear_bins();
  __syncthreads();
  const auto bin_of = [&](unsigned i) {
    return __umulhi(table(codes[i]) * table.regions.bucket_count(), placement.bin_count());
  };
  const auto index_of = [&](unsigned i) { return indices[i]; };
  if constexpr (kKind == BucketKind::kHard) {
    placement.fill_bins_until_sparse(bin_of, index_of);
  } else {
    if (!placement.fill_bins(bin_of)) return false;
  }
  placement.place(index_of);
  if (width != 0) stage_values(placement, items, scratch.values + bucket.begin * width, width);
  const Row row = job.rows[bucket.row];
  placement.finish(ResultWriter<Bits>(job.column, row, bucket.first, scratch.indices != nullptr,
                                      {placement.end_of_memory(), job.values.result, width}));
  return true;
}

template <BucketKind kKind, typename Bits>
constexpr unsigned kBlocksAtOnce = kKind == BucketKind::kHard ? 1 : usual_blocks_at_once(sizeof(Bits));
template <BucketKind kKind, typename Bits>
constexpr unsigned kThreadsAtMost = kKind == BucketKind::kHard ? kMostThreads : 4096 / kKeys<kKind, Bits>;

template <BucketKind kKind, typename Bits>
__global__ void __launch_bounds__(kThreadsAtMost<kKind, Bits>, kBlocksAtOnce<kKind, Bits>)
    sort_buckets_kernel(const __grid_constant__ LongRows<Bits> job) {
  if (!job.await_turn()) return;
  Block block;
  const StretchList& list = kKind == BucketKind::kHard ? job.hard_buckets : job.buckets;
  job.share_work(block, kKind == BucketKind::kHard ? Step::kHardSorts : Step::kUsualSorts, *list.size,
                 [&](uint32_t i) {
                   const Stretch bucket = list.entries[i];
                   if (bucket.count != 0 && !sort_bucket<kKind>(block, job, bucket) && threadIdx.x == 0)
                     job.hard_buckets.entries[atomicAdd(job.hard_buckets.size, 1U)] = bucket;
                   return true;
                 });
}

template <BucketKind kKind, typename Bits>
void sort_buckets(Launcher& launcher, const LongRows<Bits>& job, const Workload& work) {
  const bool is_hard = kKind == BucketKind::kHard;
  const unsigned threads = is_hard ? job.sizes.hard_threads : job.sizes.usual_threads;
  const uint64_t bytes = BucketSizes::bucket_bytes(
      work, threads, kKeys<kKind, Bits>, is_hard ? threads * kHardKeysPerThread : job.sizes.usual_capacity);
  // There are no more blocks than run at once, so that they end soon if they have nothing to do.
  const uint64_t blocks =
      launcher.limit_blocks(job.buckets.most, launcher.device.shared_bytes_per_block / bytes);
  // A kernel that starts early keeps the last one's split of cache and shared memory. The second distribution
  // leaves too little cache.
  const Start start = job.tiles.most != 0 && !is_hard ? Start::kInTurn : Start::kEarly;
  launcher.launch<sort_buckets_kernel<kKind, Bits>>({blocks, threads, bytes, start}, job);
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
void take_room(Scratch& scratch, LongRows<Bits>& job, const Workload& work) {
  const RowShape& shape = job.rows.layout.shape;
  // A whole tile may land in the last region.
  const uint64_t room = room_for(shape.element_count) + job.sizes.first_tiles.length;
  job.scratch = {scratch.take<Bits>(room), scratch.take<uint32_t>(work.tracks_indices() ? room : 0),
                 scratch.take<std::byte>(room * work.value_width)};
  const auto take_list = [&](uint64_t most, uint32_t Findings::* size) {
    return StretchList{scratch.take<Stretch>(most),
                       job.findings == nullptr ? nullptr : &(job.findings->*size), most};
  };
  const uint64_t most_buckets = size_of(job.bucket_ends, shape);
  job.buckets = take_list(most_buckets, &Findings::buckets);
  job.hard_buckets = take_list(most_buckets, &Findings::hard_buckets);
  // A group has at least four buckets, and one short tile.
  if (job.sizes.needs_groups(work.row_length))
    job.tiles =
        take_list(shape.element_count / job.sizes.second_tiles.length + most_buckets / 4, &Findings::tiles);
}

template <typename Bits>
void place_long_rows(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  const RowShape& shape = rows.layout.shape;
  const Workload work = workload_of(task, rows);
  const BucketSizes sizes(work, launcher.device);
  const auto for_buckets =
      row_array<uint32_t>(rows, sizes.most_buckets(rows.max_length), sizes.bucket_length / 2);
  LongRows<Bits> job{
      .column = KeyColumn<Bits>(task),
      .values = task.values,
      .rows = rows,
      .sizes = sizes,
      .pieces = row_array<uint32_t>(rows, sizes.piece_count(rows.max_length) + 1, 6 * sizes.stride),
      .region_fills = for_buckets,
      .bucket_ends = for_buckets,
      .tables = launcher.scratch.take<RankTable<Bits>>(rows.max_count)};

  const uint64_t first_words =
      (sizeof(Findings) + rows.max_count * sizeof(SampleRanges<Bits>)) / sizeof(uint32_t);
  const auto place = [&](uint32_t* zeros) {
    if (zeros != nullptr) {
      job.findings = reinterpret_cast<Findings*>(zeros);
      job.ranges = reinterpret_cast<SampleRanges<Bits>*>(job.findings + 1);
      job.pieces.entries = zeros + first_words;
      job.region_fills.entries = job.pieces.entries + size_of(job.pieces, shape);
      job.bucket_ends.entries = job.region_fills.entries + size_of(for_buckets, shape);
    }
    take_room(launcher.scratch, job, work);
    make_rank_tables(launcher, job);
    distribute_into_regions(launcher, job);
    list_buckets(launcher, job);
    distribute_into_buckets(launcher, job);
    sort_buckets<BucketKind::kUsual>(launcher, job, work);
    sort_buckets<BucketKind::kHard>(launcher, job, work);
  };
  launcher.kernels_used.add(Kernel::kDeviceRadix);
  device_radix(launcher, task, rows,
               {first_words + size_of(job.pieces, shape) + 2 * size_of(for_buckets, shape), place});
}

}  // namespace

void device_placement(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  if (width_of(task.order.type) == 4) return place_long_rows<uint32_t>(launcher, task, rows);
  place_long_rows<uint64_t>(launcher, task, rows);
}

}  // namespace sortwire::cuda
