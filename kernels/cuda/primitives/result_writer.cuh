#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"

namespace sortwire::cuda {

// Where a stretch of a row's result goes. It is cheaper than KeyColumn::store for a thread that stores many
// entries.
template <typename Bits, typename Index = uint32_t>
class ResultWriter {
 public:
  // Without `has_indices`, every code must stand for one key.
  __device__ ResultWriter(const KeyColumn<Bits>& column, const Row& row, Index first_rank,
                          bool has_indices = true)
      : column_(column), row_(row), first_rank_(first_rank), has_indices_(has_indices) {}

  // Calls function(store), which may call store(rank in the stretch, code, index).
  template <typename Function>
  __device__ void with_store(const Function& function) const {
    const uint64_t first = row_.result_begin + first_rank_;
    const auto count = static_cast<Index>(row_.result_length) - first_rank_;
    if (column_.wide_indices == nullptr && column_.sorted_keys == nullptr) {
      return function([count, indices = kept_in_registers(column_.narrow_indices + first)](Index rank, Bits,
                                                                                           Index index) {
        if (rank < count) indices[rank] = static_cast<uint32_t>(index);
      });
    }
    const bool has_narrow = column_.narrow_indices != nullptr;
    const bool has_wide = column_.wide_indices != nullptr;
    const bool has_keys = column_.sorted_keys != nullptr;
    void* indices = kept_in_registers<void>(has_wide ? static_cast<void*>(column_.wide_indices + first)
                                                     : column_.narrow_indices + (has_narrow ? first : 0));
    Bits* keys = kept_in_registers(column_.sorted_keys + (has_keys ? first : 0));
    function([&](Index rank, Bits code, Index index) {
      if (rank >= count) return;
      if (has_narrow) static_cast<uint32_t*>(indices)[rank] = static_cast<uint32_t>(index);
      if (has_wide) static_cast<uint64_t*>(indices)[rank] = index;
      if (has_keys)
        keys[rank] = has_indices_ ? column_.original_key(row_, code, index) : column_.codec.decode(code);
    });
  }

 private:
  const KeyColumn<Bits>& column_;
  const Row& row_;
  Index first_rank_;
  bool has_indices_;
};

}  // namespace sortwire::cuda
