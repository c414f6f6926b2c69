#pragma once

#include <cstdint>

#include "kernels/cuda/primitives/column_task.cuh"

namespace sortwire::cuda {

// Values in shared memory, and the column that they belong in.
struct StagedValues {
  const void* slots = nullptr;
  std::byte* result = nullptr;
  unsigned width = 0;
};

// Where a stretch of a row's result goes. It is cheaper than KeyColumn::store for a thread that stores many
// entries.
template <typename Bits, typename Index = uint32_t>
class ResultWriter {
 public:
  // Without `has_indices`, every code must stand for one key.
  __device__ ResultWriter(const KeyColumn<Bits>& column, const Row& row, Index first_rank,
                          bool has_indices = true, StagedValues values = {})
      : column_(column),
        row_(row),
        first_(row.result_begin + first_rank),
        count_(static_cast<Index>(row.result_length) - first_rank),
        has_indices_(has_indices),
        values_(values) {}

  // Calls function(store), which may call store(rank in the stretch, code, index, its value's slot). A job
  // with values returns no indices.
  template <typename Function>
  __device__ void with_store(const Function& function) const {
    if (values_.width != 0) return with_value_store(function);
    if (column_.wide_indices == nullptr && column_.sorted_keys == nullptr) {
      return function([count = count_, indices = kept_in_registers(column_.narrow_indices + first_)](
                          Index rank, Bits, Index index, unsigned) {
        if (rank < count) indices[rank] = static_cast<uint32_t>(index);
      });
    }
    const bool has_narrow = column_.narrow_indices != nullptr;
    const bool has_wide = column_.wide_indices != nullptr;
    void* indices = kept_in_registers<void>(has_wide ? static_cast<void*>(column_.wide_indices + first_)
                                                     : column_.narrow_indices + (has_narrow ? first_ : 0));
    function([&, store_key = key_store()](Index rank, Bits code, Index index, unsigned) {
      if (rank >= count_) return;
      if (has_narrow) static_cast<uint32_t*>(indices)[rank] = static_cast<uint32_t>(index);
      if (has_wide) static_cast<uint64_t*>(indices)[rank] = index;
      store_key(rank, code, index);
    });
  }

 private:
  __device__ auto key_store() const {
    const bool has_keys = column_.sorted_keys != nullptr;
    return [this, has_keys, keys = kept_in_registers(column_.sorted_keys + (has_keys ? first_ : 0))](
               Index rank, Bits code, Index index) {
      if (has_keys)
        keys[rank] = has_indices_ ? column_.original_key(row_, code, index) : column_.codec.decode(code);
    };
  }

  template <typename Function>
  __device__ void with_value_store(const Function& function) const {
    with_value_type(values_.width, [&]<typename Value>(Value) {
      Value* result = kept_in_registers(reinterpret_cast<Value*>(values_.result) + first_);
      function([&, store_key = key_store()](Index rank, Bits code, Index index, unsigned slot) {
        if (rank >= count_) return;
        result[rank] = static_cast<const Value*>(values_.slots)[slot];
        store_key(rank, code, index);
      });
    });
  }

  const KeyColumn<Bits>& column_;
  const Row& row_;
  uint64_t first_;
  Index count_;
  bool has_indices_;
  StagedValues values_;
};

}  // namespace sortwire::cuda
