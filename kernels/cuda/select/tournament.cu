// Builds a tournament's levels, each by one read of the level below.

#include "kernels/cuda/primitives/tiles.cuh"
#include "kernels/cuda/select/tournament.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kLoads = 4;

// The keys in one load, and in all the loads of a warp and of a block.
template <typename Bits>
constexpr unsigned kLoadLength = 16 / sizeof(Bits);
template <typename Bits>
constexpr unsigned kWarpLength = kWarpSize * kLoads * kLoadLength<Bits>;
template <typename Bits>
constexpr unsigned kTileLength = kThreads / kWarpSize * kWarpLength<Bits>;

template <typename Bits>
__device__ unsigned load_begin(unsigned load) {
  return (load * kWarpSize + lane_id()) * kLoadLength<Bits>;
}

// Finds the least code of each of this lane's loads, given key_at(load, place in it).
template <typename Bits, typename KeyAt>
__device__ void find_least(KeyCodec<Bits> codec, Code<Bits> (&least)[kLoads], const KeyAt& key_at) {
#pragma unroll
  for (unsigned i = 0; i < kLoads; ++i) {
    least[i] = KeyCodec<Bits>::kLastCode;
#pragma unroll
    for (unsigned j = 0; j < kLoadLength<Bits>; ++j)
      least[i] = lesser(least[i], codec.template encode_in<Code<Bits>>(key_at(i, j)));
  }
}

using Words = Vector<uint32_t, 4>;

// The 16 bytes that start `skew` bytes into two neighbouring loads.
__device__ Words realigned(Words first, Words second, unsigned skew) {
  uint32_t words[8];
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) words[i] = (i < 4 ? first : second).values[i % 4];
#pragma unroll
  for (unsigned step = 2; step > 0; --step) {
#pragma unroll
    for (unsigned i = 0; i < 4 + step; ++i) words[i] = (skew & 4 * step) != 0 ? words[i + step] : words[i];
  }
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) first.values[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
  return first;
}

// The warp's keys start at number `first` of `count`.
template <typename Bits>
__device__ void load_least(const Bits* keys, uint64_t first, uint64_t count, KeyCodec<Bits> codec,
                           Code<Bits> (&least)[kLoads]) {
  keys += first;
  const unsigned skew = reinterpret_cast<uintptr_t>(keys) % sizeof(Words);
  // Aligned loads reach a little past both ends of keys that are not aligned.
  const unsigned margin = skew == 0 ? 0 : kLoadLength<Bits>;
  if (first < margin || first + kWarpLength<Bits> + margin > count) {
    // A short last group repeats its last key, which leaves its least as it is.
    const auto last = static_cast<unsigned>(lesser(count - first, kWarpLength<Bits>)) - 1;
    return find_least(codec, least,
                      [&](unsigned i, unsigned j) { return keys[lesser(load_begin<Bits>(i) + j, last)]; });
  }
  const Words* source = reinterpret_cast<const Words*>(keys - skew / sizeof(Bits)) + lane_id();
  Words loads[kLoads];
#pragma unroll
  for (unsigned i = 0; i < kLoads; ++i) loads[i] = load_once(source + i * kWarpSize);
  if (skew != 0) {
#pragma unroll
    for (unsigned i = 0; i < kLoads; ++i)
      loads[i] = realigned(loads[i], load_once(source + i * kWarpSize + 1), skew);
  }
  constexpr unsigned kKeysInWord = divide_up<unsigned>(4, sizeof(Bits));
  using Codes = Vector<Code<Bits>, kLoadLength<Bits> / kKeysInWord>;
  find_least(codec, least, [&](unsigned i, unsigned j) {
    return std::bit_cast<Codes>(loads[i]).values[j / kKeysInWord] >> (j % kKeysInWord * 8 * sizeof(Bits)) &
           KeyCodec<Bits>::kLastCode;
  });
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 6))
    group_minima_kernel(KeyColumn<Bits> column, RowList rows, Tiles tiles,
                        const __grid_constant__ Tournament<Bits> tournament, unsigned level) {
  await_previous_kernel();
  if (blockIdx.x >= tiles.size()) return;
  const Tile tile = tiles[blockIdx.x];
  const Row row = rows[tile.row];
  if (row.result_length == 0) return;
  const auto below = tournament.template entries<uint64_t>(column, rows.layout, row, level);
  const uint64_t first = uint64_t{tile.number} * kTileLength<Bits> + warp_id() * kWarpLength<Bits>;
  if (first >= below.count) return;
  const auto count = static_cast<unsigned>(lesser(below.count - first, kWarpLength<Bits>));

  Code<Bits> least[kLoads];
  load_least(in_device_memory(below.keys), first, below.count, below.codec, least);

  const unsigned group_bits = tournament.levels.group_bits(level);
  const unsigned lanes_per_group = (1U << group_bits) / kLoadLength<Bits>;
#pragma unroll 1
  for (unsigned distance = 1; distance < lanes_per_group; distance *= 2) {
#pragma unroll
    for (Code<Bits>& code : least) code = lesser(code, read_lane(code, lane_id() ^ distance));
  }
  if ((lane_id() & (lanes_per_group - 1)) != 0) return;
  Bits* minima =
      tournament.minima[level + 1] + tournament.begin(rows.layout, row, level + 1) + (first >> group_bits);
#pragma unroll
  for (unsigned i = 0; i < kLoads; ++i) {
    if (load_begin<Bits>(i) < count) minima[load_begin<Bits>(i) >> group_bits] = static_cast<Bits>(least[i]);
  }
}

}  // namespace

template <typename Bits>
Tournament<Bits> build_tournament(Launcher& launcher, const KeyColumn<Bits>& column, const RowList& rows,
                                  const Levels& levels) {
  Tournament<Bits> tournament{levels};
  for (unsigned level = 0; level < levels.top; ++level) {
    tournament.minima[level + 1] = launcher.scratch.take<Bits>(tournament.room(rows.layout.shape, level + 1));
    const Tiles tiles = cut_into_tiles(launcher, rows, uint64_t{kTileLength<Bits>} << levels.shifts[level]);
    launcher.launch<group_minima_kernel<Bits>>({tiles.max_count, kThreads, 0, Start::kEarly}, column, rows,
                                               tiles, tournament, level);
  }
  return tournament;
}

template Tournament<uint8_t> build_tournament(Launcher&, const KeyColumn<uint8_t>&, const RowList&,
                                              const Levels&);
template Tournament<uint16_t> build_tournament(Launcher&, const KeyColumn<uint16_t>&, const RowList&,
                                               const Levels&);
template Tournament<uint32_t> build_tournament(Launcher&, const KeyColumn<uint32_t>&, const RowList&,
                                               const Levels&);
template Tournament<uint64_t> build_tournament(Launcher&, const KeyColumn<uint64_t>&, const RowList&,
                                               const Levels&);

}  // namespace sortwire::cuda
