// A key column as a field of bits in an integer, as narrow as the keys at hand allow.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "kernels/core/job.h"
#include "kernels/core/key_codec.h"

namespace sortwire::cpu {

// Of a text, for each round. The eighth byte of its code says where the text ends.
inline constexpr uint64_t kTextBytesInCode = 7;

// A key, or for text the next part of it. NaNs and nulls are kept apart, since their codes would be far from
// all others.
struct Part {
  enum Kind : uint8_t { kValue = 1, kNan = 2, kNull = 4, kTextThatGoesOn = 8 };

  uint64_t code;
  Kind kind;

  bool has_code() const { return (kind & (kNan | kNull)) == 0; }
};

inline bool is_null(const Column& column, uint64_t position) {
  return column.validity != nullptr && !bit_at(column.validity, position);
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
        // Keys in a client's buffer may start anywhere.
        Bits key = 0;
        std::memcpy(&key, column.input + position * sizeof(Bits), sizeof(Bits));
        const Bits code = codec.encode(key);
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

// What some parts have been.
struct Survey {
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  // The bits that some code has set, and that some code has clear.
  uint64_t ones = 0;
  uint64_t zeros = 0;
  unsigned kinds = 0;

  void add(Part part) {
    kinds |= part.kind;
    if (part.has_code()) add({part.code, part.code, part.code, ~part.code});
  }
  void add(const Survey& other) {
    *this = {std::min(least, other.least), std::max(most, other.most), ones | other.ones, zeros | other.zeros,
             kinds | other.kinds};
  }
};

// Numbers the surveyed parts from 0, in their order.
class KeyField {
 public:
  KeyField(KeyOrder order, const Survey& survey)
      : least_(survey.least), shift_(std::countr_zero(survey.ones & survey.zeros) % 64) {
    const uint64_t nans = (survey.kinds & Part::kNan) != 0 ? 1 : 0;
    const uint64_t nulls = (survey.kinds & Part::kNull) != 0 ? 1 : 0;
    const bool nans_lead = order.direction == Direction::kDescending && order.nans == NanOrder::kGreatest;
    const bool nulls_lead = order.nulls == NullOrder::kFirst;
    const uint64_t span = survey.least > survey.most ? 0 : (survey.most - survey.least) >> shift_;
    greatest_ = span + nans + nulls;
    first_value_ = (nans_lead ? nans : 0) + (nulls_lead ? nulls : 0);
    nan_ = nans_lead ? first_value_ - 1 : first_value_ + span + 1;
    null_ = nulls_lead ? 0 : greatest_;
    overflows_ = greatest_ < span;
  }

  // Only 64-bit integers of every size leave no number for nulls.
  bool overflows() const { return overflows_; }
  unsigned bits() const { return std::bit_width(greatest_); }

  uint64_t operator()(Part part) const {
    return part.has_code()           ? first_value_ + ((part.code - least_) >> shift_)
           : part.kind == Part::kNan ? nan_
                                     : null_;
  }

 private:
  uint64_t least_;
  unsigned shift_;
  uint64_t first_value_;
  uint64_t nan_;
  uint64_t null_;
  uint64_t greatest_;
  bool overflows_;
};

}  // namespace sortwire::cpu
