// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/array.h"
#include "kernels/core/key_type.h"

namespace sortwire::cli {

// Elements in C order, little-endian.
struct Tensor {
  KeyType type = KeyType::kU8;
  // Sorted as u8.
  bool is_bool = false;
  std::vector<uint64_t> shape;
  std::span<const std::byte> data;
  // Holds the data, unless it could stay where it was.
  Bytes storage;
};

bool is_npy(std::string_view contents);

// The tensor may view `contents`. `name` is for messages.
Tensor read_npy(std::string_view contents, const std::string& name);

// What precedes the tensor's data in a file.
std::string npy_header(const Tensor& tensor);

}  // namespace sortwire::cli
