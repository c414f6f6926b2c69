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
template <typename Bits>
__device__ Words realigned(Words first, Words second, unsigned skew) {
  uint32_t words[8];
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) words[i] = (i < 4 ? first : second).values[i % 4];
#pragma unroll
  for (unsigned step = 2; 4 * step >= greater<unsigned>(sizeof(Bits), 4); --step) {
#pragma unroll
    for (unsigned i = 0; i < 4 + step; ++i) words[i] = (skew & 4 * step) != 0 ? words[i + step] : words[i];
  }
#pragma unroll
  for (unsigned i = 0; i < 4; ++i)
    first.values[i] = sizeof(Bits) < 4 ? __funnelshift_r(words[i], words[i + 1], 8 * skew) : words[i];
  return first;
}

// 16-bit keys are compared two at a time. It returns false if there is a NaN, which that cannot order.
__device__ bool find_least_by_pairs(KeyCodec<uint16_t> codec, const Words (&loads)[kLoads],
                                    uint32_t (&least)[kLoads]) {
  uint32_t magnitudes = 0;
#pragma unroll
  for (unsigned i = 0; i < kLoads; ++i) {
    uint32_t pair = UINT32_MAX;
#pragma unroll
    for (const uint32_t keys : loads[i].values) {
      pair = __vminu2(pair, codec.order_pair(keys));
      magnitudes = __vmaxu2(magnitudes, codec.magnitudes_of_pair(keys));
    }
    least[i] = codec.encode_in(codec.restore_pair(lesser(pair >> 16, pair & 0xffff)) & 0xffff);
  }
  return !codec.is_nan(static_cast<uint16_t>(greater(magnitudes >> 16, magnitudes & 0xffff)));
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
      loads[i] = realigned<Bits>(loads[i], load_once(source + i * kWarpSize + 1), skew);
  }
  if constexpr (sizeof(Bits) == 2) {
    if (find_least_by_pairs(codec, loads, least)) return;
  }
  constexpr unsigned kKeysInWord = divide_up<unsigned>(4, sizeof(Bits));
  using Codes = Vector<Code<Bits>, kLoadLength<Bits> / kKeysInWord>;
  find_least(codec, least, [&](unsigned i, unsigned j) {
    return std::bit_cast<Codes>(loads[i]).values[j / kKeysInWord] >> (j % kKeysInWord * 8 * sizeof(Bits)) &
           KeyCodec<Bits>::kLastCode;
  });
}

// The warp takes the entries from number `first` on. `minima` is where the row's begin in the level above.
template <typename Bits>
__device__ void store_minima(const Candidates<Bits, uint64_t>& below, uint64_t first, unsigned group_bits,
                             Bits* minima) {
  const auto count = static_cast<unsigned>(lesser(below.count - first, kWarpLength<Bits>));

  Code<Bits> least[kLoads];
  load_least(in_device_memory(below.keys), first, below.count, below.codec, least);

  const unsigned lanes_per_group = (1U << group_bits) / kLoadLength<Bits>;
#pragma unroll 1
  for (unsigned distance = 1; distance < lanes_per_group; distance *= 2) {
#pragma unroll
    for (Code<Bits>& code : least) code = lesser(code, read_lane(code, lane_id() ^ distance));
  }
  if ((lane_id() & (lanes_per_group - 1)) != 0) return;
  minima += first >> group_bits;
#pragma unroll
  for (unsigned i = 0; i < kLoads; ++i) {
    if (load_begin<Bits>(i) < count) minima[load_begin<Bits>(i) >> group_bits] = static_cast<Bits>(least[i]);
  }
}

// A block takes `steps` times kTileLength entries.
template <typename Bits>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kThreads, 6))
    group_minima_kernel(KeyColumn<Bits> column, RowList rows, Tiles tiles,
                        const __grid_constant__ Tournament<Bits> tournament, unsigned level, unsigned steps) {
  await_previous_kernel();
  if (blockIdx.x >= tiles.size()) return;
  const Tile tile = tiles[blockIdx.x];
  const Row row = rows[tile.row];
  if (row.result_length == 0) return;
  const auto below = tournament.template entries<uint64_t>(column, rows.layout, row, level);
  Bits* minima = tournament.minima[level + 1] + tournament.begin(rows.layout, row, level + 1);
  uint64_t first = uint64_t{tile.number} * steps * kTileLength<Bits> + warp_id() * kWarpLength<Bits>;
#pragma unroll 1
  for (; steps != 0 && first < below.count; --steps, first += kTileLength<Bits>)
    store_minima(below, first, tournament.levels.group_bits(level), minima);
}

}  // namespace

template <typename Bits>
Tournament<Bits> build_tournament(Launcher& launcher, const KeyColumn<Bits>& column, const RowList& rows,
                                  const Levels& levels) {
  Tournament<Bits> tournament{levels};
  for (unsigned level = 0; level < levels.top; ++level) {
    tournament.minima[level + 1] = launcher.scratch.take<Bits>(tournament.room(rows.layout.shape, level + 1));
    const uint64_t step = uint64_t{kTileLength<Bits>} << levels.shifts[level];
    // Fewer blocks take less time to start, or to find that a padded row has ended. Some waves of them
    // remain.
    const auto steps = static_cast<unsigned>(std::clamp<uint64_t>(
        rows.layout.shape.element_count / step / (24 * launcher.device.multiprocessors), 1, 4));
    const Tiles tiles = cut_into_tiles(launcher, rows, steps * step);
    launcher.launch<group_minima_kernel<Bits>>({tiles.max_count, kThreads, 0, Start::kEarly}, column, rows,
                                               tiles, tournament, level, steps);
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
