// Each key becomes its group's number, or the count if it has no group. Those codes are as narrow as the count
// allows, and so quicker to sort than the keys. A search among them then finds where each group starts.

#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

// A negative key's bits are above every count that its type allows.
template <typename Bits, typename Narrow>
__global__ void number_keys_kernel(const Bits* keys, const uint8_t* validity, uint64_t length, uint64_t count,
                                   Narrow* codes) {
  await_previous_kernel();
  Bits own[kWordsAtOnce];
#pragma unroll
  for (unsigned turn = 0; turn < kWordsAtOnce; ++turn) own[turn] = own_slot(turn) < length ? keys[own_slot(turn)] : 0;
#pragma unroll
  for (unsigned turn = 0; turn < kWordsAtOnce; ++turn) {
    const uint64_t i = own_slot(turn);
    if (i >= length) return;
    const bool is_valid = validity == nullptr || bit_at(validity, i);
    codes[i] = static_cast<Narrow>(is_valid ? lesser<uint64_t>(own[turn], count) : count);
  }
}

template <typename Bits, typename Narrow>
__global__ void find_offsets_kernel(const Narrow* sorted, uint64_t length, uint64_t count, Bits* numbers,
                                    uint64_t* offsets) {
  await_previous_kernel();
  for (uint64_t group = grid_thread_id(); group <= count; group += grid_thread_count()) {
    const Narrow* low = sorted;
    for (uint64_t left = length + 1; left > 1; left -= left / 2) low += low[left / 2 - 1] < group ? left / 2 : 0;
    offsets[group] = low - sorted;
    if (numbers != nullptr && group < count) numbers[group] = static_cast<Bits>(group);
  }
}

template <typename Bits, typename Narrow>
void count_groups(Launcher& launcher, const DeviceJob& job, uint64_t count) {
  const JobShape& shape = job.shape;
  const Column& column = job.columns[0];
  const uint64_t length = shape.rows.length;
  auto* codes = launcher.scratch.take<Narrow>(length);
  auto* sorted = launcher.scratch.take<Narrow>(length);
  launcher.launch<number_keys_kernel<Bits, Narrow>>(grid_for_slots(length),
                                                    reinterpret_cast<const Bits*>(column.input),
                                                    shape.has_nulls(0) ? column.validity : nullptr, length, count, codes);
  DeviceJob sort = job.first_sort();
  sort.sort_codes(sizeof(Narrow), codes, sorted);
  sort_job(launcher, sort);
  Grid grid = grid_for_keys(launcher, count + 1);
  grid.start = Start::kEarly;
  launcher.launch<find_offsets_kernel<Bits, Narrow>>(
      grid, sorted, length, count, reinterpret_cast<Bits*>(shape.returns_keys ? column.result : nullptr),
      job.group_offsets);
}

}  // namespace

void counted_groups(Launcher& launcher, const DeviceJob& job, uint64_t count) {
  with_bits(job.shape.width(0), [&]<typename Bits>(Bits) {
    with_bits(job.shape.groups.code_width(),
              [&]<typename Narrow>(Narrow) { count_groups<Bits, Narrow>(launcher, job, count); });
  });
}

}  // namespace sortwire::cuda
