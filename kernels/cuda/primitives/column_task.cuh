// The one thing that every sorting kernel does: order some rows of one key column, and write the keys or
// indices of each row's result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "kernels/core/key_codec.h"
#include "kernels/core/rows.h"
#include "kernels/cuda/primitives/launcher.cuh"
#include "kernels/cuda/primitives/threads.cuh"
#include "kernels/cuda/primitives/values.cuh"

namespace sortwire::cuda {

// All the rows of a layout, or those that a kernel has listed.
struct RowList {
  RowLayout layout;
  // Bounds that the host knows, for choosing a kernel and a grid.
  uint64_t max_count = 0;
  uint64_t max_length = 0;
  const uint64_t* listed = nullptr;
  const uint64_t* listed_count = nullptr;
  // Whether the kernel just before is sorting other rows of the layout, and has no part in these.
  bool is_beside_others = false;

  // A kernel that may run beside another brackets its work with these. A large grid that started early would
  // crowd onto the multiprocessors that happen to have room.
  Start start() const { return listed != nullptr || max_count <= 8 ? Start::kEarly : Start::kInTurn; }
  __device__ void begin_work() const {
    is_beside_others ? run_beside_previous_kernel() : await_previous_kernel();
  }
  __device__ void end_work() const {
    if (is_beside_others) join_previous_kernel();
  }

  constexpr uint64_t max_k() const {
    return count_within(max_length, layout.selection.start, layout.result_length);
  }
  Workload workload(size_t key_width) const {
    return {max_count, max_length, max_k(), key_width, layout.selection.start, layout.selection.is_unsorted};
  }
  // Whether each row's result, and perhaps its keys too, start where those of the row before it end.
  constexpr bool is_regular() const { return !layout.has_result_offsets && layout.lengths == nullptr; }
  constexpr bool has_no_gaps() const { return is_regular() && layout.shape.stride == layout.shape.length; }

  __device__ uint64_t size() const { return listed == nullptr ? max_count : *listed_count; }
  __device__ Row operator[](uint64_t i) const {
    // One test for the usual case costs much less than one for each array.
    if (is_regular()) return layout.regular(i);
    return layout[listed == nullptr ? i : listed[i]];
  }
};

struct ColumnTask {
  KeyOrder order;
  const std::byte* keys = nullptr;
  // Either may be null.
  std::byte* sorted_keys = nullptr;
  std::byte* indices = nullptr;
  // It is absent for keys alone. A dry run has no pointers to tell that from.
  std::optional<IndexType> index_type;
  // A task with values has no indices.
  Values values = {};
};

inline Workload workload_of(const ColumnTask& task, const RowList& rows) {
  Workload work = rows.workload(width_of(task.order.type));
  work.has_indices = task.index_type.has_value();
  work.value_width = task.values.width;
  return work;
}

// A ColumnTask as kernels see it.
template <typename Bits>
struct KeyColumn {
  KeyCodec<Bits> codec;
  const Bits* keys;
  Bits* sorted_keys;
  uint32_t* narrow_indices;
  uint64_t* wide_indices;

  explicit KeyColumn(const ColumnTask& task)
      : codec(task.order),
        keys(reinterpret_cast<const Bits*>(task.keys)),
        sorted_keys(reinterpret_cast<Bits*>(task.sorted_keys)),
        narrow_indices(task.index_type == IndexType::kU32 ? reinterpret_cast<uint32_t*>(task.indices)
                                                          : nullptr),
        wide_indices(task.index_type == IndexType::kI64 ? reinterpret_cast<uint64_t*>(task.indices)
                                                        : nullptr) {}

  __device__ Bits original_key(const Row& row, Bits code, uint64_t index) const {
    return codec.is_shared(code) ? keys[row.begin + index] : codec.decode(code);
  }

  // Calls key() only if the keys are wanted.
  template <typename Index, typename Key>
  __device__ void store_key(const Row& row, Index rank, Index index, const Key& key) const {
    if (narrow_indices != nullptr) (narrow_indices + row.result_begin)[rank] = static_cast<uint32_t>(index);
    if (wide_indices != nullptr) (wide_indices + row.result_begin)[rank] = index;
    if (sorted_keys != nullptr) (sorted_keys + row.result_begin)[rank] = key();
  }

  template <typename Index>
  __device__ void store(const Row& row, Index rank, Bits code, Index index) const {
    store_key(row, rank, index, [&] { return original_key(row, code, index); });
  }
};

// Lets a kernel decide whether later ones run. With no word, they do.
struct Gate {
  uint32_t* word = nullptr;

  __device__ bool is_open() const { return word == nullptr || load_now(word) != 0; }
  __device__ void open() const { *word = 1; }
};

// Kernels that go before the device radix sort, which then runs only if they open its gate. They get words
// that the sort's own memset has cleared, of which the first is the gate's.
struct FirstAttempt {
  uint64_t word_count = 0;
  std::function<void(uint32_t*)> enqueue;
};

// Each is defined in the file of its name, and routing.h says which rows it can take.
void bitonic(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void warp_select(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void block_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void device_placement(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void device_radix(Launcher& launcher, const ColumnTask& task, const RowList& rows,
                  const FirstAttempt& attempt = {});
void block_select(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void device_select(Launcher& launcher, const ColumnTask& task, const RowList& rows);

}  // namespace sortwire::cuda
