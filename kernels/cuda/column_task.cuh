// The one thing that every sorting kernel does: order some rows of one key column, and write the first
// result_length keys or indices of each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "kernels/core/key_codec.h"
#include "kernels/core/rows.h"
#include "kernels/cuda/launcher.cuh"
#include "kernels/cuda/threads.cuh"

namespace sortwire::cuda {

// All the rows of a layout, or those that a kernel has listed.
struct RowList {
  RowLayout layout;
  // Bounds that the host knows, for choosing a kernel and a grid.
  uint64_t max_count = 0;
  uint64_t max_length = 0;
  const uint64_t* listed = nullptr;
  const uint64_t* listed_count = nullptr;

  constexpr uint64_t max_k() const { return lesser(layout.result_length, max_length); }
  __device__ uint64_t size() const { return listed == nullptr ? max_count : *listed_count; }
  __device__ Row operator[](uint64_t i) const { return layout[listed == nullptr ? i : listed[i]]; }
};

struct ColumnTask {
  KeyOrder order;
  const std::byte* keys = nullptr;
  // Either may be null.
  std::byte* sorted_keys = nullptr;
  std::byte* indices = nullptr;
  // Absent for keys alone. A dry run has no pointers to tell that from.
  std::optional<IndexType> index_type;
};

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

  template <typename Index>
  __device__ void store(const Row& row, Index rank, Bits code, Index index) const {
    if (narrow_indices != nullptr) (narrow_indices + row.result_begin)[rank] = static_cast<uint32_t>(index);
    if (wide_indices != nullptr) (wide_indices + row.result_begin)[rank] = index;
    if (sorted_keys != nullptr) (sorted_keys + row.result_begin)[rank] = original_key(row, code, index);
  }
};

// A code above an index, in one integer. No two entries of a row are equal, so any method that orders them
// is stable, and ties need no care.
template <typename Bits, typename Index = uint32_t>
struct Entries {
  static constexpr unsigned kIndexBits = 8 * sizeof(Index);
  static constexpr unsigned kBits = 8 * sizeof(Bits) + kIndexBits;
  using Entry = std::conditional_t<kBits <= 32, uint32_t, std::conditional_t<kBits <= 64, uint64_t, Uint128>>;
  // It carries the largest index, so it sorts behind a real key of the same code.
  static constexpr Entry kPadding = ~Entry{0} >> (8 * sizeof(Entry) - kBits);

  static constexpr Entry pack(Bits code, uint32_t index) { return Entry{code} << kIndexBits | index; }
  static constexpr Bits code(Entry entry) { return static_cast<Bits>(entry >> kIndexBits); }
  static constexpr uint32_t index(Entry entry) { return static_cast<Index>(entry); }
};

// Each is defined in the file of its name, and routing.h says which rows it can take.
void bitonic_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void warp_select(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void block_radix_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void device_radix_sort(Launcher& launcher, const ColumnTask& task, const RowList& rows);
void block_select(Launcher& launcher, const ColumnTask& task, const RowList& rows);

// Routes all the rows of a layout to those kernels.
void sort_column(Launcher& launcher, const ColumnTask& task, const RowLayout& layout);

}  // namespace sortwire::cuda
