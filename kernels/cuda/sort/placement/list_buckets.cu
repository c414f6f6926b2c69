// Lists every bucket of long rows, with its place in scratch and in the result, once the regions are filled.
// A group's buckets must be counted for that, by the tiles that will then distribute them.

#include "kernels/cuda/primitives/thread_items.cuh"
#include "kernels/cuda/sort/placement/long_rows.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = kDistributingThreads;
constexpr unsigned kWarps = kThreads / kWarpSize;

// Calls function(the row's place in the list, row, its regions, a group's number) on a whole warp for each
// group. A row that has none counts as one.
template <typename Bits, typename Function>
__device__ void for_each_group(const LongRows<Bits>& job, unsigned slices, const Function& function) {
  for (uint32_t i = blockIdx.x / slices; i < job.rows.size(); i += gridDim.x / slices) {
    const Row row = job.rows[i];
    if (row.length == 0) continue;
    const Regions regions = job.tables[i].regions;
    const uint32_t count = regions.group_bits == 0 ? 1 : regions.count;
    const unsigned warps = blockDim.x / kWarpSize;
    for (uint32_t group = blockIdx.x % slices * warps + warp_id(); group < count; group += slices * warps)
      function(i, row, regions, group);
  }
}

// The whole warp calls it.
__device__ uint32_t keys_before(const uint32_t* fills, uint32_t group) {
  uint32_t before = 0;
  for (uint32_t i = lane_id(); i < group; i += kWarpSize) before += fills[i];
  return warp_sum(before);
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads)
    list_group_tiles_kernel(const __grid_constant__ LongRows<Bits> job, unsigned slices) {
  if (!job.await_turn()) return;
  for_each_group(job, slices, [&](uint32_t place_in_list, const Row& row, Regions regions, uint32_t group) {
    const uint32_t count = job.region_fills.of(row)[group];
    if (regions.group_bits == 0 || count == 0) return;
    const uint32_t tile_count = divide_up(count, job.sizes.second_tiles.length);
    const uint32_t length = round_up(divide_up(count, tile_count), kWarpSize);
    Stretch* tiles = job.tiles.entries + add_for_warp(job.tiles.size, tile_count);
    const uint64_t begin = job.regions_begin(row) + (job.findings->has_overflowed != 0
                                                         ? keys_before(job.region_fills.of(row), group)
                                                         : group * regions.capacity);
    for (uint32_t i = lane_id(); i < tile_count; i += kWarpSize)
      tiles[i] = {begin + i * length, count_within(count, i * length, length), place_in_list,
                  group << regions.group_bits};
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 3))
    count_buckets_kernel(const __grid_constant__ LongRows<Bits> job) {
  assume(blockDim.x == kThreads);
  uint32_t* counters = Block::bins();
  counters[threadIdx.x] = 0;
  if (!job.await_turn()) return;
  for (uint32_t number = blockIdx.x, end = *job.tiles.size; number < end; number += gridDim.x) {
    const Stretch tile = job.tiles.entries[number];
    const ThreadItems<long_row_keys_per_thread(sizeof(Bits))> items(tile.count, kThreads);
    Bits codes[long_row_keys_per_thread(sizeof(Bits))];
    items.load(job.scratch.codes + tile.begin, codes);
    const RankTable<Bits> table = job.tables[tile.row];
    items.template for_each_item<4>([&](unsigned i) {
      const uint32_t counter = table.bucket_of(table(codes[i])) - tile.first;
      atomicAdd(&counters[items.is_real(i) ? counter : kThreads], 1U);
    });
    __syncthreads();
    if (const uint32_t count = counters[threadIdx.x])
      atomicAdd(&job.bucket_ends.of(job.rows[tile.row])[tile.first + threadIdx.x], count);
    counters[threadIdx.x] = 0;
    __syncthreads();
  }
}

template <typename Bits>
__device__ void list_group(const LongRows<Bits>& job, uint32_t place_in_list, const Row& row, Regions regions,
                           uint32_t group) {
  const bool is_group = regions.group_bits != 0;
  uint32_t* fills = job.region_fills.of(row);
  uint32_t* counts = is_group ? job.bucket_ends.of(row) + (group << regions.group_bits) : fills;
  const uint32_t bucket_count = is_group ? 1U << regions.group_bits : regions.count;
  const auto count_at = [&](uint32_t i) { return i < bucket_count ? counts[i] : 0; };
  uint32_t next = count_at(lane_id());
  Stretch* buckets = job.buckets.entries + add_for_warp(job.buckets.size, bucket_count);
  uint32_t before = keys_before(fills, group);
  for (uint32_t i = lane_id(); i - lane_id() < bucket_count; i += kWarpSize) {
    const uint32_t count = next;
    next = count_at(i + kWarpSize);
    const uint32_t sum = warp_inclusive_sum(count);
    const uint32_t rank = before + sum - count;
    before += read_lane(sum, kWarpSize - 1);
    if (i >= bucket_count) continue;
    if (count > job.sizes.hard_threads * kHardKeysPerThread) job.radix_gate().open();
    if (is_group) counts[i] = rank;
    const uint64_t begin =
        is_group ? job.buckets_begin(row) + rank : job.regions_begin(row) + i * regions.capacity;
    buckets[i] = {begin, rank < row.result_length ? count : 0, place_in_list, rank};
  }
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads)
    list_buckets_kernel(const __grid_constant__ LongRows<Bits> job, unsigned slices) {
  if (!job.await_turn()) return;
  for_each_group(job, slices, [&](const auto&... where) { list_group(job, where...); });
}

}  // namespace

template <typename Bits>
void list_buckets(Launcher& launcher, const LongRows<Bits>& job) {
  const bool has_groups = job.sizes.needs_groups(job.rows.max_length);
  // So many blocks share a row, if the rows are few.
  const auto slices = static_cast<unsigned>(
      has_groups ? std::min(divide_up<uint64_t>(job.sizes.regions(job.rows.max_length).count, kWarps),
                            divide_up(launcher.device.multiprocessors, job.rows.max_count))
                 : 1);
  const Grid grid{launcher.limit_blocks(job.rows.max_count, has_groups ? 4 : 16) * slices,
                  has_groups ? kThreads : kWarpSize, 0, Start::kEarly};
  if (has_groups) {
    launcher.launch<list_group_tiles_kernel<Bits>>(grid, job, slices);
    launcher.launch<count_buckets_kernel<Bits>>(
        {launcher.limit_blocks(job.tiles.most, 3), kThreads,
         kExchangeBytes + (kThreads + 1) * sizeof(uint32_t), Start::kEarly},
        job);
  }
  launcher.launch<list_buckets_kernel<Bits>>(grid, job, slices);
}

template void list_buckets(Launcher&, const LongRows<uint32_t>&);
template void list_buckets(Launcher&, const LongRows<uint64_t>&);

}  // namespace sortwire::cuda
