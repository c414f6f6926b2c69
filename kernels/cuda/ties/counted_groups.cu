// Each key becomes its group's number, or the count if it has no group. Those codes are as narrow as the
// count allows, and so quicker to sort than the keys. A search among them then finds where each group starts.

#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

// A negative key's bits are above every count that its type allows.
template <typename Bits, typename Narrow>
__global__ void number_keys_kernel(const Bits* keys, const uint8_t* validity, uint64_t length, uint64_t count,
                                   Narrow* codes) {
  await_previous_kernel();
  const uint64_t first = first_own_slot();
  if (first >= length) return;
  Bits own[kSlotsEach];
  load_slots(keys, length, first, own);
  const unsigned valid = validity == nullptr ? 0xff : validity[first / 8];
  Vector<Narrow, kSlotsEach> numbers;
#pragma unroll
  for (unsigned i = 0; i < kSlotsEach; ++i)
    numbers.values[i] = static_cast<Narrow>((valid >> i & 1) != 0 ? lesser<uint64_t>(own[i], count) : count);
  *reinterpret_cast<Vector<Narrow, kSlotsEach>*>(codes + first) = numbers;
}

// A thread searches for several groups at once, so that its loads overlap.
constexpr unsigned kSearchesEach = 4;

template <typename Bits, typename Narrow>
__global__ void find_offsets_kernel(const Narrow* sorted, uint64_t length, uint64_t count, Bits* numbers,
                                    uint64_t* offsets) {
  await_previous_kernel();
  const auto group_of = [](unsigned i) {
    return (uint64_t{blockIdx.x} * kSearchesEach + i) * kSlotThreads + threadIdx.x;
  };
  const Narrow* low[kSearchesEach];
  for (const Narrow*& each : low) each = sorted;
  for (uint64_t left = length + 1; left > 1; left -= left / 2) {
#pragma unroll
    for (unsigned i = 0; i < kSearchesEach; ++i)
      low[i] += low[i][left / 2 - 1] < static_cast<Narrow>(group_of(i)) ? left / 2 : 0;
  }
#pragma unroll
  for (unsigned i = 0; i < kSearchesEach; ++i) {
    if (group_of(i) <= count) offsets[group_of(i)] = low[i] - sorted;
    if (numbers != nullptr && group_of(i) < count) numbers[group_of(i)] = static_cast<Bits>(group_of(i));
  }
}

template <typename Bits, typename Narrow>
void count_groups(Launcher& launcher, const DeviceJob& job, uint64_t count) {
  const JobShape& shape = job.shape;
  const Column& column = job.columns[0];
  const uint64_t length = shape.rows.length;
  auto* codes = launcher.scratch.take<Narrow>(round_up(length, kSlotsEach));
  auto* sorted = launcher.scratch.take<Narrow>(length);
  launcher.launch<number_keys_kernel<Bits, Narrow>>(
      grid_for_slots(length), reinterpret_cast<const Bits*>(column.input),
      shape.has_nulls(0) ? column.validity : nullptr, length, count, codes);
  DeviceJob sort = job.first_sort();
  sort.sort_codes(sizeof(Narrow), codes, sorted);
  sort_job(launcher, sort);
  const Grid grid{divide_up(count + 1, kSlotThreads * kSearchesEach), kSlotThreads, 0, Start::kEarly};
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
