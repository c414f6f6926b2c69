// Moves the keys of long rows into their regions, and from groups into buckets, in any order within each. A
// block orders a tile by its targets in shared memory, claims room in each, and writes its keys there.

#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/sort/placement/long_rows.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = kDistributingThreads;

template <typename Bits, Step kStep>
class TileDistributor {
 public:
  // The first pass reads the input, and the second reads scratch.
  static constexpr bool kIsFirst = kStep != Step::kBuckets;

  // In the first pass, the tile's `begin` counts from the start of its row.
  __device__ TileDistributor(Block& block, const LongRows<Bits>& job, const Row& row, const Stretch& tile)
      : block_(block), job_(job), row_(row), tile_(tile), items_(tile.count, kThreads) {}

  // Returns false if the radix sort has taken over.
  __device__ bool distribute(bool is_new_row) {
    if (!load_and_count(is_new_row)) return false;
    __syncthreads();
    const uint32_t shift = claim_room();
    __syncthreads();
    items_.for_each_item([&](unsigned i) {
      const unsigned counter = places_[i] & 0xffff;
      const unsigned place = load_now(&counters()[counter]) + (places_[i] >> 16);
      if (!items_.is_real(i)) return;
      ordered_codes()[place] = codes_[i];
      origins()[place] = items_.position(i) << 16 | counter;
    });
    shifts()[threadIdx.x] = read_lane(shift, lane_id() >> copy_bits_ << copy_bits_);
    end_staging();
    __syncthreads();
    if (job_.values.width == 0) store([](uint32_t, unsigned) {});
    if (job_.values.width != 0) with_value_type(job_.values.width, [&](auto value) { store_with(value); });
    return true;
  }

 private:
  static constexpr unsigned kKeys = long_row_keys_per_thread(sizeof(Bits));

  __device__ unsigned tile_length() const {
    return kIsFirst ? job_.sizes.first_tiles.length : job_.sizes.second_tiles.length;
  }
  // A spare one follows for each lane's padding.
  __device__ static uint32_t* counters() { return Block::bins(); }
  // A counter's shift turns a place in the ordered tile into one in the row's scratch.
  __device__ static uint32_t* shifts() { return counters() + kThreads + kWarpSize; }
  __device__ static Bits* ordered_codes() { return reinterpret_cast<Bits*>(shifts() + kThreads); }
  // A key's position in the tile, above its counter.
  __device__ uint32_t* origins() const {
    return reinterpret_cast<uint32_t*>(ordered_codes() + tile_length());
  }
  __device__ uint32_t* staged_values() const { return origins() + tile_length(); }
  // They hold the row's table in the first pass, and the tile's indices in the second.
  __device__ uint32_t* spare_words() const {
    return staged_values() + tile_length() * (job_.values.width / 4);
  }
  __device__ uint64_t target_begin() const {
    return kIsFirst ? job_.regions_begin(row_) : job_.buckets_begin(row_);
  }

  __device__ bool load_and_count(bool is_new_row) {
    const uint64_t begin = kIsFirst ? row_.begin + tile_.begin : tile_.begin;
    items_.load((kIsFirst ? job_.column.keys : job_.scratch.codes) + begin, codes_);
    const RankTable<Bits> table = job_.tables[tile_.row];
    // Atomics on one address take turns. So if the targets are few, each has 2^copy_bits counters.
    if (kIsFirst) copy_bits_ = lesser(bits_in(kThreads - 1) - bits_in(table.regions.count - 1), 5);
    counters()[threadIdx.x] = 0;
    if (__syncthreads_or(kIsFirst && threadIdx.x == 0 && job_.radix_gate().is_open()) != 0) return false;
    const unsigned width = job_.values.width;
    begin_staging(staged_values(), (kIsFirst ? job_.values.input : job_.scratch.values) + begin * width,
                  tile_.count * (width / 4));
    if (!kIsFirst && job_.scratch.indices != nullptr)
      begin_staging(spare_words(), job_.scratch.indices + begin, tile_.count);
    if (kIsFirst && is_new_row) {
      table.copy_to(spare_words());
      __syncthreads();
    }
    kIsFirst ? find_regions(table) : find_buckets(table);
    items_.for_each_item([&](unsigned i) { places_[i] |= atomicAdd(&counters()[places_[i]], 1U) << 16; });
    return true;
  }

  __device__ void find_regions(const RankTable<Bits>& table) {
    if (job_.scratch.indices == nullptr && job_.column.codec.is_float()) {
      bool is_lossy = false;
      items_.for_each_item([&](unsigned i) { is_lossy |= job_.column.codec.is_lossy(codes_[i]); });
      if (is_lossy) job_.radix_gate().open();
    }
    items_.template for_each_item<4>([&](unsigned i) {
      codes_[i] = job_.column.codec.encode(codes_[i]);
      places_[i] = table(codes_[i], spare_words());
    });
    if (kStep == Step::kRegions && job_.radix_is_faster(true)) check_crowding();
    const unsigned copy = lane_id() & ((1U << copy_bits_) - 1);
    items_.template for_each_item<4>([&](unsigned i) {
      const uint32_t counter = (__umulhi(places_[i], table.regions.count) << copy_bits_) + copy;
      places_[i] = items_.is_real(i) ? counter : kThreads + lane_id();
    });
  }

  // The places must hold the keys' estimates.
  __device__ void check_crowding() const {
    uint32_t ranks[8];
#pragma unroll
    for (unsigned i = 0; i < 8; ++i) ranks[i] = __umulhi(places_[i], static_cast<uint32_t>(row_.length));
    // Where the row is nearly in order, equal estimates tell nothing about the rest of it.
    constexpr uint32_t kNear = 1024;
    if (!any_lane(ranks[0] - ranks[1] + kNear > 2 * kNear)) return;
    if (any_lane(Collisions<8>::among(ranks, [&](unsigned i) { return items_.is_real(i); })) &&
        lane_id() == 0 &&
        job_.shows_crowding(atomicAdd(&job_.findings->collisions[1], 1U), tile_length() / kThreads))
      job_.radix_gate().open();
  }

  __device__ void find_buckets(const RankTable<Bits>& table) {
    items_.template for_each_item<4>([&](unsigned i) {
      const uint32_t counter = table.bucket_of(table(codes_[i])) - tile_.first;
      places_[i] = items_.is_real(i) ? counter : kThreads + lane_id();
    });
  }

  // Turns counters into places in the ordered tile. The thread of a target's first counter returns its shift.
  __device__ uint32_t claim_room() {
    const uint32_t count = counters()[threadIdx.x];
    const uint32_t place = block_.sum(count).before;
    counters()[threadIdx.x] = place;
    const unsigned last_copy = (1U << copy_bits_) - 1;
    const uint32_t total = read_lane(place + count, lane_id() | last_copy) - place;
    const bool is_first_copy = (threadIdx.x & last_copy) == 0;
    const uint32_t region = threadIdx.x >> copy_bits_;
    const Regions& regions = job_.tables[tile_.row].regions;
    uint32_t* fills = job_.region_fills.of(row_);
    if constexpr (kStep == Step::kRegionsAgain) {
      const uint32_t begin = block_.sum(is_first_copy && region < regions.count ? fills[region] : 0).before;
      return is_first_copy && total != 0 ? begin + atomicAdd(&fills[regions.count + region], total) - place
                                         : 0;
    }
    if (!is_first_copy || total == 0) return 0;
    if (!kIsFirst) return atomicAdd(&job_.bucket_ends.of(row_)[tile_.first + threadIdx.x], total) - place;
    const uint32_t fill = atomicAdd(&fills[region], total);
    // The keys of a region that overflows are not needed, and land on others that are not either.
    const bool overflows = fill + total > regions.capacity;
    if (overflows && regions.group_bits == 0) job_.radix_gate().open();
    if (overflows) job_.findings->has_overflowed = 1;
    return region * regions.capacity + (overflows ? 0 : fill) - place;
  }

  template <typename Value>
  __device__ void store_with(Value /*zero*/) const {
    Value* values = kept_in_registers(reinterpret_cast<Value*>(job_.scratch.values) + target_begin());
    store([&](uint32_t position, unsigned origin) {
      values[position] = reinterpret_cast<const Value*>(staged_values())[origin];
    });
  }

  template <typename StoreValue>
  __device__ void store(const StoreValue& store_value) const {
    const bool has_indices = job_.scratch.indices != nullptr;
    Bits* codes = kept_in_registers(job_.scratch.codes + target_begin());
    uint32_t* moved_indices = kept_in_registers(job_.scratch.indices + (has_indices ? target_begin() : 0));
    items_.template for_each_item<4>([&](unsigned item) {
      const unsigned i = item * kThreads + threadIdx.x;
      const uint32_t origin = i < items_.count ? origins()[i] : 0;
      const uint32_t position = load_now(&shifts()[origin & 0xffff]) + i;
      const uint32_t index = kIsFirst      ? static_cast<uint32_t>(tile_.begin) + (origin >> 16)
                             : has_indices ? load_now(&spare_words()[origin >> 16])
                                           : 0;
      if (i < items_.count) codes[position] = ordered_codes()[i];
      if (i < items_.count && has_indices) moved_indices[position] = index;
      if (i < items_.count) store_value(position, origin >> 16);
    });
  }

  Block& block_;
  const LongRows<Bits>& job_;
  const Row& row_;
  const Stretch& tile_;
  const ThreadItems<kKeys> items_;
  unsigned copy_bits_ = 0;
  Bits codes_[kKeys];
  // How many keys came to a key's counter earlier, above the counter's number.
  uint32_t places_[kKeys] = {};
};

// If a group overflows, the first try has at least counted them all. The second gives each just its room.
template <typename Bits, Step kStep>
__global__ void __launch_bounds__(kThreads, 2)
    distribute_into_regions_kernel(const __grid_constant__ LongRows<Bits> job, Tiles tiles) {
  assume(blockDim.x == kThreads);
  constexpr bool kIsAgain = kStep == Step::kRegionsAgain;
  if (!job.await_turn() || job.gives_way_to_radix() || (kIsAgain && job.findings->has_overflowed == 0))
    return;
  Block block;
  const uint32_t tile_length = job.sizes.first_tiles.length;
  uint32_t copied = UINT32_MAX;
  job.share_work(block, kStep, tiles.size(), [&](uint32_t i) {
    const Tile tile = tiles[i];
    const Row row = job.rows[tile.row];
    const uint32_t offset = tile.number * tile_length;
    if (offset >= row.length || (kIsAgain && !job.sizes.needs_groups(row.length))) return true;
    const Stretch keys{offset, lesser(static_cast<uint32_t>(row.length) - offset, tile_length), tile.row};
    const bool is_new_row = tile.row != copied;
    copied = tile.row;
    return TileDistributor<Bits, kStep>(block, job, row, keys).distribute(is_new_row);
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, 2)
    distribute_into_buckets_kernel(const __grid_constant__ LongRows<Bits> job) {
  assume(blockDim.x == kThreads);
  if (!job.await_turn()) return;
  Block block;
  const uint32_t count = *job.tiles.size;
  job.share_work(block, Step::kBuckets, count, [&](uint32_t i) {
    // It goes backwards, since the last keys that were counted may still be in the cache.
    const Stretch tile = job.tiles.entries[count - 1 - i];
    return TileDistributor<Bits, Step::kBuckets>(block, job, job.rows[tile.row], tile).distribute(false);
  });
}

// There are no more blocks than run at once, so that they end soon if they have nothing to do.
Grid distributing_grid(const Launcher& launcher, uint64_t tile_count, const TileSizes& sizes) {
  return {launcher.limit_blocks(tile_count, 2), kThreads, sizes.shared_bytes, Start::kEarly};
}

}  // namespace

template <typename Bits>
void distribute_into_regions(Launcher& launcher, const LongRows<Bits>& job) {
  const Tiles tiles = cut_into_tiles(launcher, job.rows, job.sizes.first_tiles.length);
  const Grid grid = distributing_grid(launcher, tiles.max_count, job.sizes.first_tiles);
  launcher.launch<distribute_into_regions_kernel<Bits, Step::kRegions>>(grid, job, tiles);
  if (job.sizes.needs_groups(job.rows.max_length))
    launcher.launch<distribute_into_regions_kernel<Bits, Step::kRegionsAgain>>(grid, job, tiles);
}

template <typename Bits>
void distribute_into_buckets(Launcher& launcher, const LongRows<Bits>& job) {
  launcher.launch<distribute_into_buckets_kernel<Bits>>(
      distributing_grid(launcher, job.tiles.most, job.sizes.second_tiles), job);
}

template void distribute_into_regions(Launcher&, const LongRows<uint32_t>&);
template void distribute_into_regions(Launcher&, const LongRows<uint64_t>&);
template void distribute_into_buckets(Launcher&, const LongRows<uint32_t>&);
template void distribute_into_buckets(Launcher&, const LongRows<uint64_t>&);

}  // namespace sortwire::cuda
