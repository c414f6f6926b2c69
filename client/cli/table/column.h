#pragma once

#include <cstdint>

#include "client/cli/table/value.h"
#include "kernels/core/key_type.h"
#include "kernels/cpu/array.h"

namespace sortwire::cli {

// One key's values, for each row of a block.
struct ValueColumn {
  // i64, u64 or f64: the first that holds every value.
  KeyType type = KeyType::kI64;
  Array<uint64_t> bits;
  // Of each cell as it was written.
  Array<Form> forms;
  // Orders equal bits: a time's nanoseconds, or what f64 loses of a large integer. Empty if all would be 0.
  Array<int32_t> remainders = {};

  explicit ValueColumn(uint64_t size) : bits(size), forms(size) {}

  bool is_missing(uint64_t row) const { return forms[row] == Form::kMissing; }
  // Converts the bits from their forms to one type. With `needs_nan`, a missing value makes that f64.
  void unify(bool needs_nan);
};

}  // namespace sortwire::cli
