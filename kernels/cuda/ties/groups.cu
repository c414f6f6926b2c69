// The marks become a list of where each group starts. The result's columns are then gathered: each group's
// first key, or the entries that a top-k keeps of it.

#include "kernels/cuda/primitives/prefix_sums.cuh"
#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

// `bounds` gets the offsets of one row that has an entry for each group.
__global__ void list_starts_kernel(SortedRows sorted, uint64_t* starts, ResultSizes* sizes,
                                   uint64_t* bounds) {
  await_previous_kernel();
  const uint64_t used = *sorted.used;
  // A warp takes as many slots as elsewhere, but a word at a time, so that its writes lie together.
  const uint64_t first_word = (first_own_slot() - lane_id() * kSlotsEach) / 32;
  if (first_word > used / 32) return;
  const uint32_t words = sorted.marks.words[lesser(first_word + lane_id() % kSlotsEach, used / 32)];
  uint64_t before = sorted.marks.before[first_word];
#pragma unroll
  for (unsigned i = 0; i < kSlotsEach; ++i) {
    const uint32_t bits = read_lane(words, i);
    const uint64_t slot = (first_word + i) * 32 + lane_id();
    const uint64_t group = before + count_earlier(bits);
    before += __popc(bits);
    if (slot <= used && (bits >> lane_id() & 1) != 0) starts[group] = slot;
  }
  if (grid_thread_id() != 0) return;
  *sizes = {sorted.marks.count_before(used), used};
  bounds[0] = 0;
  bounds[1] = sizes->groups;
}

struct KeptCounts {
  const uint64_t* starts;
  const ResultSizes* sizes;
  Selection selection;

  __device__ uint64_t size() const { return sizes->groups; }
  __device__ uint64_t operator[](uint64_t i) const { return selection.kept_of(starts[i + 1] - starts[i]); }
};

// `bounds` gets the offsets of one row that has all the entries.
__global__ void select_kernel(SortedRows sorted, const uint64_t* starts, const uint64_t* offsets,
                              uint64_t start, Order result, ResultSizes* sizes, uint64_t* bounds) {
  if (grid_thread_id() == 0) bounds[1] = sizes->entries = offsets[sizes->groups];
  for (uint64_t slot = grid_thread_id(), used = *sorted.used; slot < used; slot += grid_thread_count()) {
    const uint64_t group = sorted.marks.count_before(slot + 1) - 1;
    const uint64_t place = slot - starts[group];
    if (place >= start && place - start < offsets[group + 1] - offsets[group])
      result.set(offsets[group] + place - start, sorted.order[slot]);
  }
}

}  // namespace

void groups(Launcher& launcher, const DeviceJob& job, const SortedRows& sorted) {
  const JobShape& shape = job.shape;
  Scratch& scratch = launcher.scratch;
  const uint64_t count = shape.rows.length;
  uint64_t* starts = shape.selection.k ? scratch.take<uint64_t>(count + 1) : job.group_offsets;
  auto* bounds = scratch.take<uint64_t>(2);
  launcher.launch<list_starts_kernel>(grid_for_slots(count), sorted, starts, job.sizes, bounds);
  const RowLayout result{
      .shape = shape.rows, .result_length = count, .result_offsets = bounds, .has_result_offsets = true};

  if (shape.selection.k) {
    const Order kept = shape.index_type ? Order{job.indices, *shape.index_type, count}
                                        : take_order(scratch, sorted.order.type, count);
    prefix_sums(launcher, KeptCounts{starts, job.sizes, shape.selection}, count, job.group_offsets);
    launcher.launch<select_kernel>(grid_for_keys(launcher, count + 1), sorted, starts, job.group_offsets,
                                   shape.selection.start, kept, job.sizes, bounds);
    return gather_columns(launcher, job, 0, kept, result);
  }
  if (!shape.returns_keys) return;
  const Order first_slots{reinterpret_cast<std::byte*>(starts), IndexType::kI64, count};
  if (shape.keys.size() == 1 && shape.is_plain())
    return gather(launcher, {sorted.keys, job.columns[0].result}, shape.width(0), first_slots, result);
  const Order firsts = take_order(scratch, sorted.order.type, count);
  gather(launcher, {sorted.order.indices, firsts.indices}, width_of(firsts.type), first_slots, result);
  gather_columns(launcher, job, 0, firsts, result);
}

}  // namespace sortwire::cuda
