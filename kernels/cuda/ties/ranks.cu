// A key's group starts at the last mark up to its slot, and ends at the next one. Those are usually in its own
// word. The marks' counts lead to any that are further away.

#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

// Returns the last word before this one that has a mark. There is one from `first` on.
__device__ uint64_t marked_word_before(const Marks& marks, uint64_t word, uint64_t first) {
  if (marks.words[word - 1] != 0) return word - 1;
  for (const uint64_t count = marks.before[word]; word - first > 1;) {
    const uint64_t middle = first + (word - first) / 2;
    (marks.before[middle] < count ? first : word) = middle;
  }
  return first;
}

// Returns the first word after this one that has a mark. There is one up to `last`.
__device__ uint64_t marked_word_after(const Marks& marks, uint64_t word, uint64_t last) {
  if (marks.words[word + 1] != 0) return word + 1;
  for (const uint64_t count = marks.before[word + 1]; last - word > 1;) {
    const uint64_t middle = word + (last - word) / 2;
    (marks.before[middle + 1] > count ? last : word) = middle;
  }
  return last;
}

// `bits` is the slot's own word.
__device__ Standing standing_of(const Marks& marks, Ties ties, const Row& row, uint64_t slot, unsigned bits) {
  const uint64_t first = row.result_begin;
  Standing standing{slot - first};
  if (ties == Ties::kDense || ties == Ties::kGroupNumber) {
    standing.group = marks.count_before(slot + 1) - marks.count_before(first + 1);
    return standing;
  }
  const unsigned later_lanes = ~1U << lane_id();
  if (ties == Ties::kAverage || ties == Ties::kMin) {
    const bool is_near = (bits & ~later_lanes) != 0;
    const uint64_t word = is_near ? slot / 32 : marked_word_before(marks, slot / 32, first / 32);
    standing.group_begin = word * 32 + bits_in(is_near ? bits & ~later_lanes : marks.words[word]) - 1 - first;
  }
  if (ties == Ties::kAverage || ties == Ties::kMax) {
    const bool is_near = (bits & later_lanes) != 0;
    const uint64_t word = is_near ? slot / 32 : marked_word_after(marks, slot / 32, (first + row.length) / 32);
    const unsigned later = is_near ? bits & later_lanes : marks.words[word];
    standing.group_end = word * 32 + __ffs(static_cast<int>(later)) - 1 - first;
  }
  return standing;
}

__global__ void ranks_kernel(SortedRows sorted, Ties ties, std::byte* ranks, unsigned width) {
  await_previous_kernel();
  uint64_t indices[kWordsAtOnce];
  unsigned bits[kWordsAtOnce];
#pragma unroll
  for (unsigned turn = 0; turn < kWordsAtOnce; ++turn) {
    const uint64_t slot = lesser(own_slot(turn), sorted.order.count - 1);
    indices[turn] = sorted.order[slot];
    bits[turn] = sorted.marks.words[slot / 32];
  }
  Row row;
#pragma unroll
  for (unsigned turn = 0; turn < kWordsAtOnce; ++turn) {
    const uint64_t slot = own_slot(turn);
    if (slot >= sorted.order.count) return;
    if (slot - row.result_begin >= row.length) row = sorted.layout[row_of_result(sorted.layout, slot)];
    if (slot - row.result_begin >= row.length) continue;
    standing_of(sorted.marks, ties, row, slot, bits[turn]).store(ties, ranks, width, row.result_begin + indices[turn]);
  }
}

}  // namespace

void ranks(Launcher& launcher, const DeviceJob& job, Ties ties, const SortedRows& sorted) {
  if (sorted.order.count == 0) return;
  if (job.shape.has_unused_slots()) mark_unused(launcher, job);
  launcher.launch<ranks_kernel>(grid_for_slots(sorted.order.count), sorted, ties, job.indices,
                                static_cast<unsigned>(job.shape.index_width()));
}

}  // namespace sortwire::cuda
