// Top-k of short rows for a small k, as in expert routing. Each lane sorts its own codes into a queue, and
// then the team takes the least of the queues' heads, k times. Codes travel without their indices, which
// would triple the work. A winner's index is looked up afterwards, among the codes of the lane that it came
// from.

#include "kernels/cuda/primitives/column_task.cuh"
#include "kernels/cuda/sort/bitonic/warp_rows.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kKeys = kWarpRowLimit / kWarpSize;

// It takes far fewer comparisons than a sort. The other codes are left as they were.
template <typename Code>
__device__ void copy_two_least_to_front(Code (&codes)[kKeys]) {
  order_pair(codes[0], codes[1]);
#pragma unroll
  for (unsigned i = 2; i < kKeys; ++i) {
    codes[1] = lesser(codes[1], codes[i]);
    order_pair(codes[0], codes[1]);
  }
}

template <typename Bits>
class TeamSelector {
 public:
  using Code = cuda::Code<Bits>;
  static constexpr unsigned kVectorLength = 16 / sizeof(Code);
  using Codes = Vector<Code, kVectorLength>;
  // A narrow code has room for its index in the same register, and then needs no looking up.
  static constexpr bool kCarriesIndex = sizeof(Bits) < sizeof(Code);

  // Each warp has one. Registers can be neither indexed at run time nor read by other lanes at will.
  struct Shared {
    Codes in_row_order[kKeys / kVectorLength][kWarpSize];
    union {
      Staging<Code, kKeys> staging;
      // A lane's queue has every kWarpSize-th slot.
      Code queues[(kKeys + 1) * kWarpSize];
    };
    // For each team and rank, it has the winner's slot, and later its index.
    uint16_t winners[kKeys * kWarpSize];
  };

  __device__ TeamSelector(const KeyColumn<Bits>& column, const RowList& rows, const Team& team)
      : column_(column),
        rows_(rows),
        team_(team),
        reach_(static_cast<unsigned>(rows.layout.selection.start + rows.max_k())) {
    // Neighbours are counted around the team, so that its size need not be a power of two.
#pragma unroll
    for (unsigned step = 0; step < kSteps; ++step) {
      const unsigned ahead = team.member + lesser(1U << step, team.size);
      neighbours_[step] = team.first_lane + (ahead < team.size ? ahead : ahead - team.size);
    }
  }

  __device__ void select(const Row& row) {
    take_winners(fill_queue(row));
    uint16_t* winners = team_winners() + rows_.layout.selection.start;
    const auto k = static_cast<unsigned>(row.result_length);
    for (unsigned i = team_.member; i < k; i += team_.size) winners[i] = index_of(winners[i]);
    __syncwarp();
    for (unsigned i = team_.member; i < k; i += team_.size) {
      const unsigned index = winners[i];
      const unsigned place = rows_.layout.selection.is_unsorted ? count_below(winners, k, index) : i;
      column_.store_key(row, place, index, [&] { return column_.keys[row.begin + index]; });
    }
    __syncwarp();
  }

 private:
  static constexpr unsigned kSteps = std::countr_zero(kWarpSize);
  static constexpr unsigned kQueueEnd = kKeys * kWarpSize;

  __device__ uint16_t* team_winners() const { return shared_.winners + team_.first_lane * kKeys; }

  // Returns the queue's head.
  __device__ Code fill_queue(const Row& row) {
    Code codes[kKeys];
    load_codes(column_, rows_, row, team_, shared_.staging, codes);
    __syncwarp();
    shared_.queues[kQueueEnd + lane_id()] = ~Code{0};
#pragma unroll
    for (unsigned i = 0; i < kKeys && kCarriesIndex; ++i)
      codes[i] = codes[i] << 16 | (team_.member * kKeys + i);
#pragma unroll
    for (unsigned i = 0; i < kKeys && !kCarriesIndex; i += kVectorLength) {
      Codes vector;
#pragma unroll
      for (unsigned j = 0; j < kVectorLength; ++j) vector.values[j] = codes[i + j];
      shared_.in_row_order[i / kVectorLength][lane_id()] = vector;
    }
    if (reach_ <= 2) {
      copy_two_least_to_front(codes);
      store_queue<2>(codes);
    } else if (reach_ <= kKeys / 2) {
      sort_within_lane<kKeys>(codes);
      store_queue<kKeys / 2>(codes);
    } else {
      sort_within_lane<kKeys>(codes);
      store_queue<kKeys>(codes);
    }
    return codes[0];
  }

  // The compiler drops the comparisons that only the other codes need.
  template <unsigned kCount>
  __device__ void store_queue(const Code (&codes)[kKeys]) {
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) shared_.queues[i * kWarpSize + lane_id()] = codes[i];
  }

  __device__ Code least_in_team(Code code) const {
    // One instruction finds the least of a warp. It pays while there are at most two teams.
    if (kHasWarpReductions && sizeof(Code) == 4 && 3 * team_.size > kWarpSize) {
      const bool is_first = lane_id() < team_.size;
      const Code first = warp_min(is_first ? code : ~Code{0});
      const Code second = warp_min(is_first || !team_.is_whole() ? ~Code{0} : code);
      return is_first ? first : second;
    }
#pragma unroll
    for (unsigned step = 0; step < kSteps; ++step) {
      if (step != 0 && step % 2 == 0 && 1U << step >= team_.size) break;
      code = lesser(code, read_lane(code, neighbours_[step]));
    }
    return code;
  }

  // Of equal heads, the first lane's wins.
  __device__ void take_winners(Code head) {
    const unsigned earlier_members = ((1U << team_.member) - 1) << team_.first_lane;
    unsigned slot = team_.is_whole() ? lane_id() : kQueueEnd;
#pragma unroll 1
    for (unsigned rank = 0; rank < reach_; ++rank) {
      const bool has_least = least_in_team(head) == head && slot < kQueueEnd;
      const bool is_first = kCarriesIndex || (__ballot_sync(kAllLanes, has_least) & earlier_members) == 0;
      if (has_least && is_first) {
        team_winners()[rank] = static_cast<uint16_t>(slot);
        slot += kWarpSize;
        head = shared_.queues[slot];
      }
    }
    __syncwarp();
  }

  __device__ uint16_t index_of(unsigned slot) const {
    const unsigned lane = slot % kWarpSize;
    const Code code = shared_.queues[slot];
    if (kCarriesIndex) return static_cast<uint16_t>(code);
    unsigned places = 0;
#pragma unroll
    for (unsigned i = 0; i < kKeys; i += kVectorLength) {
      const Codes vector = shared_.in_row_order[i / kVectorLength][lane];
#pragma unroll
      for (unsigned j = 0; j < kVectorLength; ++j) places |= vector.values[j] == code ? 1U << (i + j) : 0;
    }
    // Equal codes earlier in the queue have the earlier places.
#pragma unroll 1
    for (; slot != lane && shared_.queues[slot - kWarpSize] == code; slot -= kWarpSize) places &= places - 1;
    return static_cast<uint16_t>((lane - team_.first_lane) * kKeys + __ffs(static_cast<int>(places)) - 1);
  }

  Shared& shared_ = (&shared_memory<Shared>())[warp_id()];
  const KeyColumn<Bits>& column_;
  const RowList& rows_;
  const Team team_;
  const unsigned reach_;
  unsigned neighbours_[kSteps];
};

template <typename Bits>
__global__ void __launch_bounds__(kWarpRowThreads, blocks_at_once(kWarpRowThreads, sizeof(Bits) == 8 ? 6 : 9))
    warp_select_kernel(KeyColumn<Bits> column, RowList rows, unsigned team_size) {
  const Team team(team_size);
  TeamSelector<Bits> selector(column, rows, team);
  for_each_team_row(rows, team, [&](const Row& row) { selector.select(row); });
}

}  // namespace

void warp_select(Launcher& launcher, const ColumnTask& task, const RowList& rows) {
  with_bits(width_of(task.order.type), [&]<typename Bits>(Bits) {
    const auto team_size = static_cast<unsigned>(divide_up(rows.max_length, kKeys));
    Grid grid = warp_row_grid(launcher, rows, team_size);
    grid.shared_bytes = kWarpRowThreads / kWarpSize * sizeof(typename TeamSelector<Bits>::Shared);
    launcher.launch<warp_select_kernel<Bits>>(grid, KeyColumn<Bits>(task), rows, team_size);
  });
}

}  // namespace sortwire::cuda
