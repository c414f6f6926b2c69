// Groups and ranks. Each is a step after a sort, and has a file of its name.
#pragma once

#include "kernels/cuda/columns/columns.cuh"
#include "kernels/cuda/primitives/block.cuh"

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

// A thread takes the consecutive slots that have one byte of the marks.
inline constexpr unsigned kSlotsEach = 8;
inline constexpr unsigned kSlotThreads = 256;

// It covers whole words of marks, with that of the slot after the last.
inline Grid grid_for_slots(uint64_t count) {
  return {divide_up(count + 1, kSlotThreads * kSlotsEach), kSlotThreads, 0, Start::kEarly};
}

__device__ inline uint64_t first_own_slot() { return grid_thread_id() * kSlotsEach; }

// Those from `count` on are 0.
template <typename T, typename Value>
__device__ void load_slots(const T* array, uint64_t count, uint64_t first, Value (&values)[kSlotsEach]) {
  using Piece = Vector<T, lesser<unsigned>(kSlotsEach, 16 / sizeof(T))>;
  constexpr unsigned kLength = sizeof(Piece) / sizeof(T);
  const bool is_whole = first + kSlotsEach <= count && is_aligned<Piece>(array);
#pragma unroll
  for (unsigned i = 0; i < kSlotsEach && is_whole; i += kLength) {
    const Piece piece = *reinterpret_cast<const Piece*>(array + first + i);
#pragma unroll
    for (unsigned j = 0; j < kLength; ++j) values[i + j] = static_cast<Value>(piece.values[j]);
  }
  if (is_whole) return;
#pragma unroll
  for (unsigned i = 0; i < kSlotsEach; ++i)
    values[i] = first + i < count ? static_cast<Value>(array[first + i]) : 0;
}

template <typename Value>
__device__ void load_slots(const Order& order, uint64_t first, Value (&values)[kSlotsEach]) {
  if (order.type == IndexType::kU32)
    return load_slots(reinterpret_cast<const uint32_t*>(order.indices), order.count, first, values);
  load_slots(reinterpret_cast<const uint64_t*>(order.indices), order.count, first, values);
}

void sort_and_read_ties(Launcher& launcher, const DeviceJob& job);

// The result lies in the scratch.
SortedRows sort_and_mark(Launcher& launcher, const DeviceJob& job);

void ranks(Launcher& launcher, const DeviceJob& job, Ties ties, const SortedRows& sorted);
// It lists the groups, or selects from each.
void groups(Launcher& launcher, const DeviceJob& job, const SortedRows& sorted);
void counted_groups(Launcher& launcher, const DeviceJob& job, uint64_t count);

}  // namespace sortwire::cuda
