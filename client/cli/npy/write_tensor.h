#pragma once

#include "client/cli/io/output.h"
#include "client/cli/npy/format.h"

namespace sortwire::cli {

// Writes an array, a piece at a time. As text it has one number to a line for one dimension, and otherwise
// one row to a line. Floats read back as the same value.
class TensorWriter {
 public:
  TensorWriter(const ArrayType& array, bool as_npy, Output& output);

  // Takes the next elements, in C order.
  void write(std::span<const std::byte> elements);

 private:
  template <typename T, typename Convert>
  void write_numbers(std::span<const std::byte> elements, Convert convert);

  const KeyType type_;
  const bool as_npy_;
  const uint64_t per_line_;
  Output& output_;
  uint64_t on_line_ = 0;
};

}  // namespace sortwire::cli
