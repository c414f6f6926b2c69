// Places a constant of any type exactly among the values of a column's type.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "kernels/core/key_type.h"

namespace sortwire {

// It numbers a type's values in order, with no gaps. An integer is its own step, and a float's is its
// magnitude's bits, with its sign.
class NumberLine {
 public:
  using Step = __int128;
  // It holds every number of every type.
  using Number = long double;
  static_assert(std::numeric_limits<Number>::digits >= 64);

  explicit NumberLine(KeyType type) : traits_(traits_of(type)) {}

  bool is_float() const { return traits_.kind == NumberKind::kFloat; }
  Step sign_bit() const { return Step{1} << (8 * traits_.width - 1); }
  Step first() const { return is_float() ? -last() : traits_.kind == NumberKind::kSigned ? -sign_bit() : 0; }
  Step last() const {
    if (is_float()) return traits_.infinity_bits;
    return (traits_.kind == NumberKind::kSigned ? sign_bit() : 2 * sign_bit()) - 1;
  }

  Number read(const std::byte* element) const {
    uint64_t bits = 0;
    std::memcpy(&bits, element, traits_.width);
    if (traits_.kind == NumberKind::kUnsigned || bits < sign_bit()) return number_at(bits);
    return is_float() ? -number_at(bits - sign_bit()) : number_at(bits - 2 * sign_bit());
  }

  // These return the step at or before a number that is not NaN, and the step at or after it. Where there is
  // none, they return one just off the line.
  Step floor(Number number) const { return std::min(place(number, -1), last()); }
  Step ceiling(Number number) const { return std::max(place(number, 1), first()); }

 private:
  int least_exponent() const { return 2 - (1 << (8 * traits_.width - 2 - traits_.fraction_bits)); }
  bool has_infinity() const { return traits_.type != KeyType::kF8E4M3; }

  // A float's step must not be negative.
  Number number_at(Step step) const {
    if (!is_float()) return static_cast<Number>(step);
    if (step > last()) return NAN;
    if (step == last() && has_infinity()) return INFINITY;
    const Step binade = std::max<Step>(step >> traits_.fraction_bits, 1) - 1;
    return std::ldexp(static_cast<Number>(step - (binade << traits_.fraction_bits)),
                      static_cast<int>(binade) + least_exponent() - traits_.fraction_bits);
  }

  // Rounds down if `way` is -1, and up if it is 1.
  Step place(Number number, int way) const {
    const auto round = [&](Number value) {
      constexpr Number kFar = 0x1p100L;
      return static_cast<Step>(way * std::ceil(way * std::clamp(value, -kFar, kFar)));
    };
    if (!is_float()) return std::clamp(round(number), first() - 1, last() + 1);
    if (number < 0) return -place(-number, -way);
    if (number > number_at(last() - (has_infinity() ? 1 : 0))) {
      if (!has_infinity()) return last() + (way > 0 ? 1 : 0);
      return last() - (way > 0 || std::isinf(number) ? 0 : 1);
    }
    const int exponent = std::max(std::ilogb(number), least_exponent());
    return (Step{exponent - least_exponent()} << traits_.fraction_bits) +
           round(std::ldexp(number, traits_.fraction_bits - exponent));
  }

  const KeyTraits& traits_;
};

}  // namespace sortwire
