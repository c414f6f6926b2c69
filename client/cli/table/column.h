#pragma once

#include <cstdint>

#include "client/cli/table/value.h"
#include "kernels/cpu/array.h"

namespace sortwire::cli {

struct ValueColumn {
  Array<Form> forms;
  Array<int64_t> bits;
  // A plain integer's is not written.
  Array<int32_t> remainders;

  explicit ValueColumn(uint64_t size) : forms(size), bits(size), remainders(size) {}

  bool is_missing(uint64_t row) const { return forms[row] == Form::kMissing; }
  bool has(Form form) const;
  void set(uint64_t row, Point point) {
    forms[row] = point.form;
    bits[row] = point.bits;
    remainders[row] = point.remainder;
  }

  // Makes the bits of all rows comparable, and small if it can. Drops the remainders if they are all 0.
  void unify(ColumnType type);
};

}  // namespace sortwire::cli
