// What a condition of `where` compares a column with, and how.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/core/key_type.h"

namespace sortwire {

// The C API and the protocol use these numbers.
enum class Comparison : uint8_t {
  kEqual = 1,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  // These two take any number of constants. The others take one.
  kIn,
  kNotIn,
};

// Numbers of any type are compared with a column of numbers, by their exact values.
struct Constants {
  KeyType type = KeyType::kF64;
  std::vector<std::byte> bytes = {};
  // Text i is the bytes from text_offsets[i] to text_offsets[i + 1].
  std::vector<uint64_t> text_offsets = {};
};

}  // namespace sortwire
