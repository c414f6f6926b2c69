// A key column as a field of bits in an integer, as narrow as the keys at hand allow.
#pragma once

#include <cstdint>

#include "kernels/core/code_range.h"
#include "kernels/core/key_type.h"

namespace sortwire::cpu {

// A key, or for text the next part of it. NaNs and nulls are kept apart, since their codes would be far from
// all others.
struct Part {
  enum Kind : uint8_t { kValue = 1, kNan = 2, kNull = 4, kTextThatGoesOn = 8 };

  uint64_t code;
  Kind kind;

  bool has_code() const { return (kind & (kNan | kNull)) == 0; }
};

struct PartRange {
  CodeRange codes;
  unsigned kinds = 0;

  void add(Part part) {
    kinds |= part.kind;
    if (part.has_code()) codes.add(part.code);
  }
  void add(const PartRange& other) {
    kinds |= other.kinds;
    codes.add(other.codes);
  }
};

// Numbers a range's parts from 0, in their order.
class KeyField {
 public:
  KeyField(KeyOrder order, const PartRange& range) : packer_(range.codes) {
    const uint64_t nans = (range.kinds & Part::kNan) != 0 ? 1 : 0;
    const uint64_t nulls = (range.kinds & Part::kNull) != 0 ? 1 : 0;
    const bool nans_lead = order.direction == Direction::kDescending && order.nans == NanOrder::kGreatest;
    const bool nulls_lead = order.nulls == NullOrder::kFirst;
    greatest_ = packer_.greatest() + nans + nulls;
    first_value_ = (nans_lead ? nans : 0) + (nulls_lead ? nulls : 0);
    nan_ = nans_lead ? first_value_ - 1 : first_value_ + packer_.greatest() + 1;
    null_ = nulls_lead ? 0 : greatest_;
  }

  // Only 64-bit integers of every size leave no number for nulls.
  bool overflows() const { return greatest_ < packer_.greatest(); }
  unsigned bits() const { return count_bits(greatest_); }

  uint64_t operator()(Part part) const {
    return part.has_code() ? first_value_ + packer_(part.code) : part.kind == Part::kNan ? nan_ : null_;
  }

 private:
  CodePacker packer_;
  uint64_t first_value_;
  uint64_t nan_;
  uint64_t null_;
  uint64_t greatest_;
};

}  // namespace sortwire::cpu
