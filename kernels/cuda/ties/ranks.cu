// A key's group starts at the last mark up to its slot, and ends at the next one. Those are usually in its
// own word, and the marks' counts lead to any that are further away.
//
// Ranks go back to the order of the input, and a write to a random place is slow. So short rows are put in
// order in shared memory, and a row that outgrows the L2 cache is written a part at a time.

#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

// Returns the last mark up to the slot. The first slot has one.
__device__ uint64_t mark_up_to(const Marks& marks, uint64_t slot) {
  uint64_t word = slot / 32;
  if (const unsigned near = marks.words[word] << (31 - slot % 32); near != 0)
    return slot - (32 - bits_in(near));
  uint64_t low = word - 1;
  const uint64_t count = marks.words[low] != 0 ? 0 : marks.before[word];
  for (uint64_t step = 1; count != 0 && marks.before[low] == count; step *= 2)
    word = low, low -= lesser(low, step);
  while (word - low > 1) (marks.before[low + (word - low) / 2] < count ? low : word) = low + (word - low) / 2;
  return low * 32 + bits_in(marks.words[low]) - 1;
}

// Returns the first mark from the slot on. There is one up to the word `last`.
__device__ uint64_t mark_from(const Marks& marks, uint64_t slot, uint64_t last) {
  uint64_t word = slot / 32;
  if (const unsigned near = marks.words[word] >> slot % 32; near != 0)
    return slot + __ffs(static_cast<int>(near)) - 1;
  if (marks.words[word + 1] != 0) last = word + 1;
  while (last - word > 1) {
    const uint64_t middle = word + (last - word) / 2;
    (marks.before[middle + 1] > marks.before[word + 1] ? last : word) = middle;
  }
  return last * 32 + __ffs(static_cast<int>(marks.words[last])) - 1;
}

// Calls put(row's first slot, index, rank) for the used slots among a thread's. Slots fit a Count.
template <typename Count, typename Put>
__device__ void for_each_rank(const SortedRows& sorted, Ties ties, Count first, const Put& put) {
  const auto count = static_cast<Count>(sorted.order.count);
  const Marks& marks = sorted.marks;
  const unsigned bits = marks.words[first / 32] >> first % 32;
  Count indices[kSlotsEach];
  load_slots(sorted.order, first, indices);

  const bool is_dense = ties == Ties::kDense || ties == Ties::kGroupNumber;
  const bool needs_ends = ties == Ties::kAverage || ties == Ties::kMax;
  const Count after = lesser<Count>(first + kSlotsEach, count);
  // A last row that has unused slots may have no mark at its end, and then needs none.
  const bool has_end = needs_ends && marks.count_before(after) != marks.before[count / 32 + 1];
  const auto last_end = static_cast<Count>(has_end ? mark_from(marks, after, count / 32) : count);
  auto begin =
      static_cast<Count>(ties == Ties::kAverage || ties == Ties::kMin ? mark_up_to(marks, first) : 0);
  auto groups = static_cast<Count>(is_dense ? marks.count_before(first) : 0);
  Count row_begin = 0;
  Count row_length = 0;
  Count row_groups = 0;
#pragma unroll
  for (unsigned i = 0; i < kSlotsEach; ++i) {
    const Count slot = first + i;
    if (slot >= count) break;
    if (slot - row_begin >= row_length) {
      const RowLayout& layout = sorted.layout;
      const Row row = layout[layout.has_result_offsets ? row_of_result(layout, slot)
                                                       : slot / static_cast<Count>(layout.result_length)];
      row_begin = static_cast<Count>(row.result_begin);
      row_length = static_cast<Count>(row.length);
      row_groups = static_cast<Count>(is_dense ? marks.count_before(row_begin + 1) : 0);
    }
    begin = (bits >> i & 1) != 0 ? slot : begin;
    groups += bits >> i & 1;
    const unsigned later = (bits % (1U << kSlotsEach)) >> (i + 1);
    const Count end = later != 0 ? slot + __ffs(static_cast<int>(later)) : last_end;
    const Standing<Count> standing{slot - row_begin, groups - row_groups, begin - row_begin, end - row_begin};
    if (standing.place < row_length) put(row_begin, indices[i], standing.rank(ties));
  }
}

struct RankResult {
  Ties ties;
  std::byte* ranks;
  unsigned width;
};

// It writes the ranks of the keys whose indices lie in `part`.
template <typename Count>
__global__ void __launch_bounds__(kSlotThreads)
    scatter_ranks_kernel(SortedRows sorted, RankResult result, Range<Count> part) {
  await_previous_kernel();
  if (first_own_slot() >= sorted.order.count) return;
  const auto scatter = [&](Ties ties) {
    for_each_rank(sorted, ties, static_cast<Count>(first_own_slot()),
                  [&](Count row_begin, Count index, Count rank) {
                    if (part.low <= index && index < part.high)
                      store_rank(ties, rank, result.ranks, result.width, row_begin + index);
                  });
  };
  // Groups' numbers need the least work, which a constant lets the compiler see.
  result.ties == Ties::kGroupNumber ? scatter(Ties::kGroupNumber) : scatter(result.ties);
}

constexpr uint32_t kMostStaged = 12'288;

// A block takes `span` slots, which are whole rows.
__global__ void __launch_bounds__(2 * kSlotThreads)
    stage_ranks_kernel(SortedRows sorted, RankResult result, uint32_t span) {
  await_previous_kernel();
  auto& staged = shared_memory<uint32_t[kMostStaged]>();
  const uint32_t begin = blockIdx.x * span;
  const uint32_t size = lesser(span, static_cast<uint32_t>(sorted.order.count) - begin);
  const bool has_unused_slots = sorted.layout.lengths != nullptr;
  if (has_unused_slots) {
    for (uint32_t i = threadIdx.x; i < size; i += blockDim.x) staged[i] = UINT32_MAX;
    __syncthreads();
  }
  for (uint32_t first = (begin / kSlotsEach + threadIdx.x) * kSlotsEach; first < begin + size;
       first += blockDim.x * kSlotsEach) {
    for_each_rank(sorted, result.ties, first, [&](uint32_t row_begin, uint32_t index, uint32_t rank) {
      if (row_begin - begin < size) staged[row_begin - begin + index] = rank;
    });
  }
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < size; i += blockDim.x) {
    if (staged[i] != UINT32_MAX) store_rank(result.ties, staged[i], result.ranks, result.width, begin + i);
  }
}

template <typename Count>
void scatter_ranks(const Launcher& launcher, const SortedRows& sorted, const RankResult& result) {
  constexpr uint64_t kPartBytes = 24 * kMiB;
  // Each part reads the whole order again, which more of them would not repay.
  constexpr uint64_t kMostParts = 16;
  const uint64_t length = sorted.layout.shape.length;
  const uint64_t wanted = divide_up(length * result.width, kPartBytes);
  const uint64_t part = divide_up(length, wanted > kMostParts || sorted.layout.shape.is_ragged ? 1 : wanted);
  for (uint64_t low = 0; low < length; low += part) {
    launcher.launch<scatter_ranks_kernel<Count>>(
        grid_for_slots(sorted.order.count), sorted, result,
        Range<Count>{static_cast<Count>(low), static_cast<Count>(low + part)});
  }
}

}  // namespace

void ranks(Launcher& launcher, const DeviceJob& job, Ties ties, const SortedRows& sorted) {
  const RowShape& rows = job.shape.rows;
  if (rows.element_count == 0) return;
  if (job.shape.has_unused_slots()) mark_unused(launcher, job);
  const RankResult result{ties, job.indices, static_cast<unsigned>(job.shape.index_width())};
  // A doubled rank must fit the count.
  if (rows.element_count >= INT32_MAX) return scatter_ranks<uint64_t>(launcher, sorted, result);
  if (rows.is_ragged || rows.length > kMostStaged) return scatter_ranks<uint32_t>(launcher, sorted, result);
  constexpr uint64_t kUsualSpan = uint64_t{2} * kSlotThreads * kSlotsEach;
  const uint64_t span = std::max<uint64_t>(kUsualSpan / rows.length, 1) * rows.length;
  launcher.launch<stage_ranks_kernel>(
      {divide_up(rows.element_count, span), 2 * kSlotThreads, span * sizeof(uint32_t), Start::kEarly}, sorted,
      result, static_cast<uint32_t>(span));
}

}  // namespace sortwire::cuda
