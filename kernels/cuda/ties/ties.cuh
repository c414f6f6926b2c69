// Groups and ranks. Each is a step after a sort, and has a file of its name.
#pragma once

#include "kernels/cuda/columns/columns.cuh"

namespace sortwire::cuda {

// A bit for each slot of the sorted rows, and for the one after them. It is set where a group starts, and
// where the keys of a row end.
struct Marks {
  const uint32_t* words;
  // Each word has the number of set bits before it here, and the total follows.
  const uint64_t* before;

  __device__ uint64_t count_before(uint64_t slot) const {
    return before[slot / 32] + __popc(words[slot / 32] & ((1U << slot % 32) - 1));
  }
};

struct SortedRows {
  RowLayout layout;
  Order order;
  Marks marks;
  // It has the number of a single row's keys that meet the conditions.
  const uint64_t* used;
  // A job with one column and no nulls has it here, sorted.
  const std::byte* keys;
};

// A warp takes this many words of marks at a time, so that their loads overlap.
inline constexpr unsigned kWordsAtOnce = 4;

// Each thread then takes a slot of each of those words.
inline Grid grid_for_slots(uint64_t count) {
  constexpr unsigned kThreads = 256;
  return {divide_up(count + 1, kThreads * kWordsAtOnce), kThreads, 0, Start::kEarly};
}

__device__ inline uint64_t own_slot(unsigned turn) {
  return (grid_thread_id() / kWarpSize * kWordsAtOnce + turn) * kWarpSize + lane_id();
}

void sort_and_read_ties(Launcher& launcher, const DeviceJob& job);

// The result lies in the scratch.
SortedRows sort_and_mark(Launcher& launcher, const DeviceJob& job);

void ranks(Launcher& launcher, const DeviceJob& job, Ties ties, const SortedRows& sorted);
// It lists the groups, or selects from each.
void groups(Launcher& launcher, const DeviceJob& job, const SortedRows& sorted);
void counted_groups(Launcher& launcher, const DeviceJob& job, uint64_t count);

}  // namespace sortwire::cuda
