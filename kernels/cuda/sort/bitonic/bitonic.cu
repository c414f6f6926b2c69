// Sorts short rows in registers: a team of lanes loads a row, runs the bitonic network, and stores it.
//
// The network is three times as fast on 32-bit entries as on wider ones. So an entry holds a key's index, and
// above it as many of the code's leading bits as fit. No two entries are equal, so ties need no care. If keys
// that agree in those bits are left out of order, the network runs again on the next bits.

#include <algorithm>
#include <cmath>

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/sort/bitonic/warp_rows.cuh"

namespace sortwire::cuda {
namespace {

template <typename Bits, unsigned kKeys>
class TeamSorter {
 public:
  using Code = cuda::Code<Bits>;

  // Each warp has one.
  using Shared = Staging<Code, kKeys>;

  __device__ TeamSorter(const KeyColumn<Bits>& column, const RowList& rows, const Team& team, const Row& row)
      : column_(column), rows_(rows), team_(team), row_(row), index_bits_(bits_in(team.size * kKeys - 1)) {}

  __device__ void sort() {
    for (bool is_exact = load();; is_exact = refine()) {
      sort_within_team(entries_, team_);
      if (sizeof(Bits) <= 2 || is_exact) return;
      fetch_codes();
      if (is_in_order()) return;
      swap_neighbours();
      if (is_in_order()) return;
    }
  }

  __device__ void store() {
#pragma unroll
    for (uint32_t& entry : entries_) entry = index_of(entry);
    if (column_.sorted_keys != nullptr) {
      fetch_codes();
      const LaneItems<kKeys> own(team_, row_.result_length);
#pragma unroll
      for (unsigned i = 0; i < kKeys; ++i) {
        if (own.has(i)) codes_[i] = column_.original_key(row_, static_cast<Bits>(codes_[i]), entries_[i]);
      }
      store_items(column_.sorted_keys, rows_, row_, team_, staging_, codes_);
    }
    store_items(column_.narrow_indices, rows_, row_, team_, staging_, entries_);
    store_items(column_.wide_indices, rows_, row_, team_, staging_, entries_);
    __syncwarp();
  }

 private:
  static constexpr unsigned kCodeBits = 8 * sizeof(Code);
  // They are enough to number the groups of all a warp's keys.
  static constexpr unsigned kGroupBits = std::bit_width(kWarpSize * kKeys);

  __device__ unsigned index_of(uint32_t entry) const { return entry & ((1U << index_bits_) - 1); }

  // How many of the codes' last bits hold all the warp's differences. It is at least 1.
  __device__ static unsigned width_of(Code differences) { return warp_max(bits_in(differences | 1)); }

  __device__ uint32_t entry_of(Code code, unsigned width, unsigned skipped, unsigned index) const {
    const auto leading = static_cast<uint32_t>(code << (kCodeBits - width) >> (kCodeBits - 32)) >> skipped;
    return leading >> index_bits_ << index_bits_ | index;
  }

  // This and refine() make the entries, and return whether they hold all the bits that matter.
  __device__ bool load() {
    load_codes(column_, rows_, row_, team_, staging_, codes_);
    __syncwarp();
    const LaneItems<kKeys> own(team_, row_.length);
    const Code first_code = read_lane(codes_[0], team_.first_lane);
    Code differences = 0;
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if (own.has(i)) differences |= codes_[i] ^ first_code;
      // Padding must come last in any of its bits.
      if (!own.has(i) && sizeof(Bits) > 2) codes_[i] = ~Code{0};
      staging_.in_lane(lane_id(), i) = codes_[i];
    }
    __syncwarp();
    const unsigned width = sizeof(Bits) <= 2 ? 16 : width_of(differences);
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) entries_[i] = entry_of(codes_[i], width, 0, own.first + i);
    return width + index_bits_ <= 32;
  }

  __device__ void fetch_codes() {
    const unsigned first_lane = team_.is_whole() ? team_.first_lane : 0;
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) codes_[i] = staging_.in_lane(first_lane, index_of(entries_[i]));
  }

  __device__ bool is_in_order() const {
    bool falls = read_lane(codes_[kKeys - 1], lane_id() - 1) > codes_[0] && team_.member != 0;
#pragma unroll
    for (unsigned i = 1; i < kKeys; ++i) falls |= codes_[i - 1] > codes_[i];
    return !any_lane(falls && team_.is_whole());
  }

  // Most often a pair or two are all that is wrong.
  __device__ void swap_neighbours() {
#pragma unroll
    for (unsigned i = 1; i < kKeys; ++i) {
      const uint32_t change = codes_[i - 1] > codes_[i] ? entries_[i - 1] ^ entries_[i] : 0;
      entries_[i - 1] ^= change;
      entries_[i] ^= change;
      order_pair(codes_[i - 1], codes_[i]);
    }
  }

  // Neighbours that the last entries did not tell apart form a group, whose number leads their new entries.
  __device__ bool refine() {
    uint32_t entry_before = read_lane(entries_[kKeys - 1], lane_id() - 1);
    Code code_before = read_lane(codes_[kKeys - 1], lane_id() - 1);
    if (team_.member == 0) entry_before = ~entries_[0];
    unsigned group_starts = 0;
    Code differences = 0;
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      const bool starts_group = (entries_[i] ^ entry_before) >> index_bits_ != 0;
      group_starts |= starts_group ? 1U << i : 0;
      differences |= starts_group ? 0 : codes_[i] ^ code_before;
      entry_before = entries_[i];
      code_before = codes_[i];
    }
    const unsigned width = width_of(team_.is_whole() ? differences : 0);
    const auto own_groups = static_cast<unsigned>(__popc(group_starts));
    uint32_t group = (warp_inclusive_sum(own_groups) - own_groups) << (32 - kGroupBits);
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      if ((group_starts >> i & 1) != 0) group += 1U << (32 - kGroupBits);
      entries_[i] = group | entry_of(codes_[i], width, kGroupBits, index_of(entries_[i]));
    }
    return kGroupBits + width + index_bits_ <= 32;
  }

  Shared& staging_ = (&shared_memory<Shared>())[warp_id()];
  const KeyColumn<Bits>& column_;
  const RowList& rows_;
  const Team& team_;
  const Row& row_;
  const unsigned index_bits_;
  Code codes_[kKeys];
  uint32_t entries_[kKeys];
};

template <typename Bits, unsigned kKeys>
__global__ void __launch_bounds__(kWarpRowThreads, kKeys * sizeof(Code<Bits>) > 96 ? 4
                                                   : kKeys > 16                    ? 5
                                                                                   : 7)
    bitonic_kernel(KeyColumn<Bits> column, RowList rows, unsigned team_size) {
  rows.begin_work();
  const Team team(team_size);
  for_each_team_row(rows, team, [&](const Row& row) {
    TeamSorter<Bits, kKeys> sorter(column, rows, team, row);
    sorter.sort();
    sorter.store();
  });
  rows.end_work();
}

template <typename Bits, unsigned kKeys>
void launch_bitonic(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  const auto team_size = static_cast<unsigned>(divide_up(rows.max_length, kKeys));
  Grid grid = warp_row_grid(launcher, rows, team_size);
  grid.shared_bytes = kWarpRowThreads / kWarpSize * sizeof(typename TeamSorter<Bits, kKeys>::Shared);
  grid.start = rows.start();
  launcher.launch<bitonic_kernel<Bits, kKeys>>(grid, KeyColumn<Bits>(task), rows, team_size);
}

// A row's cost is roughly the work of a warp, which grows with each merge, over the rows that it holds.
double cost_of(uint64_t length, unsigned keys_per_lane) {
  const uint64_t team_size = divide_up(length, keys_per_lane);
  if (team_size > kWarpSize) return INFINITY;
  const uint64_t teams = kWarpSize / team_size;
  return (keys_per_lane + 4) * (6.0 + static_cast<double>(std::bit_width(team_size - 1))) /
         static_cast<double>(teams);
}

template <typename Bits, unsigned... kChoices>
void launch_cheapest(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  const unsigned best =
      std::ranges::min({kChoices...}, {}, [&](unsigned keys) { return cost_of(rows.max_length, keys); });
  ((kChoices == best ? launch_bitonic<Bits, kChoices>(launcher, task, rows) : void()), ...);
}

}  // namespace

void bitonic(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type),
            [&]<typename Bits>(Bits) { launch_cheapest<Bits, 4, 8, 12, 16, 20>(launcher, task, rows); });
}

}  // namespace sortwire::cuda
