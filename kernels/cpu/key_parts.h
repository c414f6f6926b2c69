// Reads a key column in parts that each fit an integer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "kernels/core/job.h"
#include "kernels/core/key_codec.h"
#include "kernels/cpu/key_field.h"

namespace sortwire::cpu {

// A round reads this much of a text. The eighth byte of its code says where the text ends.
inline constexpr uint64_t kTextBytesInCode = 7;

inline bool is_null(const Column& column, uint64_t position) {
  return column.validity != nullptr && !bit_at(column.validity, position);
}

// Keys in a client's buffer may start anywhere.
template <typename Bits>
Bits bits_at(const std::byte* keys, uint64_t position) {
  Bits bits = 0;
  std::memcpy(&bits, keys + position * sizeof(Bits), sizeof(Bits));
  return bits;
}

inline std::string_view text_at(const Column& column, uint64_t position) {
  const uint64_t* offsets = column.text_offsets + position;
  return {reinterpret_cast<const char*>(column.input) + offsets[0], offsets[1] - offsets[0]};
}

// Calls function(part_at), where part_at(position, depth) reads a key of the column. Text is read from byte
// `depth` on.
template <typename Function>
void with_parts(const HostJob& job, size_t number, const Function& function) {
  const KeyOrder order = job.shape.keys[number];
  const Column column = job.columns[number];
  if (order.type != KeyType::kText) {
    return with_bits(width_of(order.type), [&]<typename Bits>(Bits) {
      function([column, codec = KeyCodec<Bits>(order)](uint64_t position, uint64_t /*depth*/) {
        const Bits code = codec.encode(bits_at<Bits>(column.input, position));
        const bool is_nan = codec.is_float() && code == codec.nan_code();
        return Part{code, is_null(column, position) ? Part::kNull : is_nan ? Part::kNan : Part::kValue};
      });
    });
  }
  const uint64_t flip = order.direction == Direction::kDescending ? UINT64_MAX : 0;
  function([column, flip, size = job.shape.extents[number].text_bytes](uint64_t position, uint64_t depth) {
    if (is_null(column, position)) return Part{0, Part::kNull};
    const uint64_t begin = column.text_offsets[position] + depth;
    const uint64_t length = std::min(column.text_offsets[position + 1] - begin, kTextBytesInCode + 1);
    uint64_t bytes = 0;
    // A copy of a fixed size is one instruction.
    if (begin + sizeof(bytes) <= size) {
      std::memcpy(&bytes, column.input + begin, sizeof(bytes));
    } else {
      std::copy_n(column.input + begin, length, reinterpret_cast<std::byte*>(&bytes));
    }
    bytes &= (uint64_t{1} << 8 * std::min(length, kTextBytesInCode)) - 1;
    return Part{(__builtin_bswap64(bytes) | length) ^ flip,
                length > kTextBytesInCode ? Part::kTextThatGoesOn : Part::kValue};
  });
}

// Calls function(ties), where ties(position, other position) tells whether the column's keys there are equal.
template <typename Function>
void with_tie_test(const HostJob& job, size_t number, const Function& function) {
  const Column column = job.columns[number];
  const auto test = [&](const auto key_at) {
    function([=](uint64_t a, uint64_t b) {
      const bool is_a_null = is_null(column, a);
      return is_a_null == is_null(column, b) && (is_a_null || key_at(a) == key_at(b));
    });
  };
  if (job.shape.is_text(number)) return test([=](uint64_t position) { return text_at(column, position); });
  with_bits(job.shape.width(number), [&]<typename Bits>(Bits) {
    test([=, codec = KeyCodec<Bits>(job.shape.keys[number])](uint64_t position) {
      return codec.encode(bits_at<Bits>(column.input, position));
    });
  });
}

}  // namespace sortwire::cpu
