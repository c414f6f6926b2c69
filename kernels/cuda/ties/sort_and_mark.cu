#include "kernels/cuda/primitives/prefix_sums.cuh"
#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

// The keys are in sorted order. Whatever it marks among unused slots is never read.
template <typename Bits>
__global__ void mark_changes_kernel(KeyColumn<Bits> column, const uint8_t* validity, uint64_t count,
                                    bool is_first_column, uint32_t* words) {
  await_previous_kernel();
  const uint64_t first = first_own_slot();
  if (first / 32 > count / 32) return;
  Code<Bits> keys[kSlotsEach];
  load_slots(column.keys, count, first, keys);
  const bool has_previous = first != 0 && first <= count;
  Code<Bits> previous =
      column.codec.template encode_in<Code<Bits>>(has_previous ? column.keys[first - 1] : 0);
  unsigned bits = 0;
#pragma unroll
  for (unsigned i = 0; i < kSlotsEach; ++i) {
    const Code<Bits> code = column.codec.encode_in(keys[i]);
    bits |= code != previous ? 1U << i : 0;
    previous = code;
  }
  if (validity != nullptr && first < count) {
    const unsigned valid = validity[first / 8];
    const unsigned were_valid = valid << 1 | (has_previous ? validity[first / 8 - 1] >> 7 : 0);
    bits = (bits & valid) | (valid ^ were_valid);
  }
  uint8_t& own = reinterpret_cast<uint8_t*>(words)[first / 8];
  own = static_cast<uint8_t>(is_first_column ? bits : own | bits);
}

__global__ void mark_rows_kernel(RowLayout layout, Order order, bool has_conditions, uint32_t* words,
                                 uint64_t* used) {
  await_previous_kernel();
  for (uint64_t i = grid_thread_id(); i < layout.shape.count; i += grid_thread_count()) {
    const Row row = layout[i];
    uint64_t length = row.result_length;
    // The slots that no key has met the conditions for come last, and have an index past the row.
    for (uint64_t low = 0; has_conditions && low < length;) {
      const uint64_t middle = low + (length - low) / 2;
      order[middle] < row.length ? low = middle + 1 : length = middle;
    }
    if (i == 0) *used = length;
    for (const uint64_t slot : {row.result_begin, row.result_begin + length})
      atomicOr(&words[slot / 32], 1U << slot % 32);
  }
}

struct MarkCounts {
  const uint32_t* words;
  uint64_t count;

  __device__ uint64_t size() const { return count; }
  __device__ uint64_t operator[](uint64_t i) const { return __popc(words[i]); }
};

void mark_changes(Launcher& launcher, const JobShape& shape, size_t number, Column sorted, uint32_t* words) {
  const uint64_t count = shape.rows.element_count;
  with_bits(shape.width(number), [&]<typename Bits>(Bits) {
    launcher.launch<mark_changes_kernel<Bits>>(grid_for_slots(count),
                                               KeyColumn<Bits>({shape.keys[number], sorted.result}),
                                               sorted.result_validity, count, number == 0, words);
  });
}

}  // namespace

SortedRows sort_and_mark(Launcher& launcher, const DeviceJob& job) {
  Scratch& scratch = launcher.scratch;
  DeviceJob sort = job.first_sort();
  JobShape& shape = sort.shape;
  const uint64_t count = shape.rows.element_count;
  const bool returns_order = job.shape.index_type && !job.shape.ties && !job.shape.selection.k;
  if (!returns_order) shape.index_type = shape.suits_u32_indices() ? IndexType::kU32 : IndexType::kI64;
  const IndexType type = shape.index_type.value_or(IndexType::kI64);
  const Order order = returns_order ? Order{job.indices, type, count} : take_order(scratch, type, count);
  sort.indices = order.indices;
  shape.returns_keys = shape.keys.size() == 1 && shape.is_plain();
  sort.columns[0].result = scratch.take<std::byte>(shape.returns_keys ? count * shape.width(0) : 0);
  sort_job(launcher, sort);

  const RowLayout layout = without_k(sort.layout());
  const uint64_t word_count = count / 32 + 1;
  auto* words = scratch.take<uint32_t>(word_count);
  for (size_t i = 0; i < (job.shape.has_groups() ? job.shape.groups.columns : shape.keys.size()); ++i) {
    const Scratch::Scope scope(scratch);
    Column column = sort.columns[i];
    column.result_validity = scratch.take<uint8_t>(shape.has_nulls(i) ? bitmap_bytes(count) : 0);
    if (!shape.returns_keys) {
      column.result = scratch.take<std::byte>(count * shape.width(i));
      gather(launcher, column, shape.width(i), order, layout);
      if (shape.has_nulls(i)) gather_validity(launcher, column, order, layout);
    }
    mark_changes(launcher, shape, i, column, words);
  }
  auto* used = scratch.take<uint64_t>(1);
  Grid grid = grid_for_keys(launcher, shape.rows.count);
  grid.start = Start::kEarly;
  launcher.launch<mark_rows_kernel>(grid, layout, order, shape.where != nullptr, words, used);
  auto* before = scratch.take<uint64_t>(word_count + 1);
  prefix_sums(launcher, MarkCounts{words, word_count}, word_count, before);
  return {layout, order, {words, before}, used, sort.columns[0].result};
}

void sort_and_read_ties(Launcher& launcher, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  const Scratch::Scope scope(launcher.scratch);
  launcher.kernels_used.add(Kernel::kTies);
  if (shape.groups.count) return counted_groups(launcher, job, *shape.groups.count);
  const SortedRows sorted = sort_and_mark(launcher, job);
  if (shape.ties) ranks(launcher, job, *shape.ties, sorted);
  if (shape.has_groups()) groups(launcher, job, sorted);
}

}  // namespace sortwire::cuda
