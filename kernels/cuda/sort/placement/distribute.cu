// Moves the keys of long rows into their buckets, in any order within each. A block orders a tile by bucket
// in shared memory, claims room in each bucket, and writes its keys there. A row with too many buckets for
// that is first distributed into groups of them.

#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/sort/placement/long_rows.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = kDistributingThreads;

// With no source, it distributes the input.
template <typename Bits>
struct Distribution {
  Distributed<Bits> source;
  Distributed<Bits> target;
  // It is 0 to distribute into buckets, and otherwise keys go into groups.
  unsigned group_bits;
  RowArray<uint32_t> ends;
  // Atomics on one address take turns. So if the buckets are few, each has 2^copy_bits counters.
  unsigned copy_bits;
};

template <typename Bits, bool kIsFirst>
class TileDistributor {
 public:
  __device__ TileDistributor(Block& block, const LongRows<Bits>& job, const Distribution<Bits>& distribution,
                             const RankTable<Bits>& table, const Row& row, uint32_t offset)
      : block_(block),
        job_(job),
        distribution_(distribution),
        table_(table),
        row_(row),
        offset_(offset),
        items_(lesser(static_cast<uint32_t>(row.length) - offset_, job.sizes.tile_length), kThreads) {}

  __device__ void distribute(bool is_new_row) {
    const uint32_t first_bucket = load_and_count(is_new_row);
    __syncthreads();
    const uint32_t shift = claim_room(distribution_.ends.of(row_) + first_bucket);
    __syncthreads();
    items_.for_each_item([&](unsigned i) {
      const unsigned counter = places_[i] & 0xffff;
      const unsigned place = load_now(&counters()[counter]) + (places_[i] >> 16);
      if (!items_.is_real(i)) return;
      ordered_codes()[place] = codes_[i];
      origins()[place] = items_.position(i) << 16 | counter;
    });
    shifts()[threadIdx.x] = read_lane(shift, lane_id() >> distribution_.copy_bits << distribution_.copy_bits);
    __syncthreads();
    store();
  }

 private:
  static constexpr unsigned kKeys = long_row_keys_per_thread(sizeof(Bits));

  // A spare one follows for each lane's padding.
  __device__ static uint32_t* counters() { return Block::bins(); }
  // A counter's shift turns a place in the ordered tile into the place in the row.
  __device__ static uint32_t* shifts() { return counters() + kThreads + kWarpSize; }
  __device__ static Bits* ordered_codes() { return reinterpret_cast<Bits*>(shifts() + kThreads); }
  // A key's position in the tile, above its counter.
  __device__ uint32_t* origins() const {
    return reinterpret_cast<uint32_t*>(ordered_codes() + job_.sizes.tile_length);
  }
  // They hold the row's table in the first pass, and the tile's indices in the second.
  __device__ uint32_t* spare_words() const { return origins() + job_.sizes.tile_length; }
  __device__ uint64_t row_begin() const { return job_.rows.layout.packed_begin(row_); }

  // Returns the bucket that the first counter stands for.
  __device__ uint32_t load_and_count(bool is_new_row) {
    const Bits* keys =
        (kIsFirst ? job_.column.keys + row_.begin : distribution_.source.codes + row_begin()) + offset_;
    items_.load(keys, codes_);
    const bool has_indices = !kIsFirst && distribution_.source.indices != nullptr;
    if (has_indices) items_.load(distribution_.source.indices + row_begin() + offset_, places_);
    if (kIsFirst && is_new_row) table_.copy_to(spare_words());
    const unsigned group_bits = job_.sizes.group_bits;
    const uint32_t first_bucket =
        kIsFirst ? 0 : __umulhi(table_(keys[0]), table_.bucket_count) >> group_bits << group_bits;
    counters()[threadIdx.x] = 0;
    __syncthreads();  // The last tile has then been written out too.
    if (has_indices)
      items_.for_each_item([&](unsigned i) { spare_words()[items_.position(i)] = places_[i]; });

    const unsigned copy = lane_id() & ((1U << distribution_.copy_bits) - 1);
    items_.template for_each_item<4>([&](unsigned i) {
      if (kIsFirst) codes_[i] = job_.column.codec.encode(codes_[i]);
      const uint32_t bucket =
          __umulhi(kIsFirst ? table_(codes_[i], spare_words()) : table_(codes_[i]), table_.bucket_count);
      const uint32_t counter = kIsFirst
                                   ? (bucket >> distribution_.group_bits << distribution_.copy_bits) + copy
                                   : bucket - first_bucket;
      places_[i] = items_.is_real(i) ? counter : kThreads + lane_id();
    });
    items_.for_each_item([&](unsigned i) { places_[i] |= atomicAdd(&counters()[places_[i]], 1U) << 16; });
    return first_bucket;
  }

  // Turns counters into places in the ordered tile. The thread of a bucket's first counter returns its shift.
  __device__ uint32_t claim_room(uint32_t* ends) {
    const uint32_t count = counters()[threadIdx.x];
    const uint32_t place = block_.sum(count).before;
    counters()[threadIdx.x] = place;
    const unsigned last_copy = (1U << distribution_.copy_bits) - 1;
    const uint32_t total = read_lane(place + count, lane_id() | last_copy) - place;
    if ((threadIdx.x & last_copy) != 0 || total == 0) return 0;
    return atomicAdd(&ends[threadIdx.x >> distribution_.copy_bits], total) - place;
  }

  __device__ void store() const {
    const bool has_indices = distribution_.target.indices != nullptr;
    Bits* codes = kept_in_registers(distribution_.target.codes + row_begin());
    uint32_t* moved_indices =
        kept_in_registers(distribution_.target.indices + (has_indices ? row_begin() : 0));
    items_.template for_each_item<4>([&](unsigned item) {
      const unsigned i = item * kThreads + threadIdx.x;
      const uint32_t origin = i < items_.count ? origins()[i] : 0;
      const uint32_t position = load_now(&shifts()[origin & 0xffff]) + i;
      const uint32_t index = kIsFirst ? offset_ + (origin >> 16) : load_now(&spare_words()[origin >> 16]);
      if (i < items_.count) codes[position] = ordered_codes()[i];
      if (i < items_.count && has_indices) moved_indices[position] = index;
    });
  }

  Block& block_;
  const LongRows<Bits>& job_;
  const Distribution<Bits>& distribution_;
  const RankTable<Bits>& table_;
  const Row& row_;
  const uint32_t offset_;
  const ThreadItems<kKeys> items_;
  Bits codes_[kKeys];
  // How many keys came to a key's counter earlier, above the counter's number.
  uint32_t places_[kKeys] = {};
};

template <typename Bits, bool kIsFirst>
__global__ void __launch_bounds__(kThreads, 2)
    distribute_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles,
                      const __grid_constant__ Distribution<Bits> distribution) {
  assume(blockDim.x == kThreads);
  if (job.has_fallen_back()) return;
  Block block;
  const uint32_t tile_length = job.sizes.tile_length;
  uint32_t copied = UINT32_MAX;
  for (uint32_t i = blockIdx.x; i < tiles.size(); i += gridDim.x) {
    // The first pass goes backwards, since the last keys that were counted may still be in the cache.
    const Tile tile = tiles[kIsFirst ? tiles.size() - 1 - i : i];
    const Row row = job.rows[tile.row];
    if (tile.number * tile_length >= row.length) continue;
    const RankTable<Bits> table = job.tables[tile.row];
    TileDistributor<Bits, kIsFirst>(block, job, distribution, table, row, tile.number * tile_length)
        .distribute(tile.row != copied);
    copied = tile.row;
  }
}

}  // namespace

template <typename Bits>
Distributed<Bits> distribute(Launcher& launcher, const LongRows<Bits>& job, const Tiles& tiles,
                             bool has_indices) {
  const auto take_room = [&, count = job.rows.layout.shape.element_count] {
    return Distributed<Bits>{launcher.scratch.take<Bits>(count),
                             launcher.scratch.take<uint32_t>(has_indices ? count : 0)};
  };
  const unsigned group_bits = job.sizes.group_bits;
  const unsigned fan_bits = std::bit_width((job.sizes.bucket_count(job.rows.max_length) - 1) >> group_bits);
  // The hardware keeps new blocks in step, on neighbouring tiles, better than a loop does. But the more
  // blocks there are, the longer they take to find that there is nothing to do.
  const auto grid_with = [&](uint64_t spare_words) {
    return Grid{std::max(launcher.limit_blocks(tiles.max_count, 2), tiles.max_count / 2), kThreads,
                distributing_bytes(job.sizes.tile_length, sizeof(Bits), spare_words)};
  };
  const Distribution<Bits> first{{},
                                 take_room(),
                                 group_bits,
                                 group_bits == 0 ? job.bucket_ends : job.group_ends,
                                 lesser<unsigned>(std::bit_width(kThreads - 1) - fan_bits, 5)};
  launcher.launch<distribute_kernel<Bits, true>>(grid_with(job.sizes.piece_count(job.rows.max_length) + 1),
                                                 job, tiles, first);
  if (group_bits == 0) return first.target;
  const Distribution<Bits> second{first.target, take_room(), 0, job.bucket_ends, 0};
  launcher.launch<distribute_kernel<Bits, false>>(grid_with(job.sizes.tile_length), job, tiles, second);
  return second.target;
}

template Distributed<uint32_t> distribute(Launcher&, const LongRows<uint32_t>&, const Tiles&, bool);
template Distributed<uint64_t> distribute(Launcher&, const LongRows<uint64_t>&, const Tiles&, bool);

}  // namespace sortwire::cuda
