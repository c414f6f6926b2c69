// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/key_type.h"

namespace sortwire::cli {

struct ArrayType {
  KeyType type = KeyType::kU8;
  // Such an array is sorted as u8.
  bool is_bool = false;
  std::vector<uint64_t> shape;
};

struct NpyHeader {
  // A scalar has the shape of a row of one.
  ArrayType array;
  bool is_fortran = false;
  bool is_big_endian = false;
  // The data starts at this offset.
  size_t size = 0;
  uint64_t data_bytes = 0;
};

bool is_npy(std::string_view start);

NpyHeader read_npy_header(std::string_view start, const std::string& name);

// Copies elements into C order and little-endian. In Fortran order they must be the whole array.
void rearrange(const NpyHeader& header, std::span<const std::byte> data, std::byte* target);

// The data must be in C order, and little-endian.
std::string format_npy_header(const ArrayType& array);

}  // namespace sortwire::cli
