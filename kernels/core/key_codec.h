// Maps keys to unsigned codes whose plain ascending order is the contract's order. Type, direction and NaN
// rule are run-time values, so a kernel is compiled once for each key width.
#pragma once

#include <concepts>
#include <limits>

#include "kernels/core/key_type.h"

namespace sortwire {

template <std::unsigned_integral Bits>
class KeyCodec {
 public:
  static constexpr Bits kLastCode = std::numeric_limits<Bits>::max();

  // It changes nothing, and so suits keys that are codes already.
  KeyCodec() = default;

  explicit KeyCodec(KeyOrder order) {
    constexpr Bits kSignBit = kLastCode / 2 + 1;
    const KeyTraits& traits = traits_of(order.type);
    const bool descending = order.direction == Direction::kDescending;
    if (traits.kind != NumberKind::kUnsigned) flip_ = kSignBit;
    if (descending) flip_ ^= kLastCode;
    if (traits.kind == NumberKind::kFloat) {
      magnitude_mask_ = kSignBit - 1;
      largest_magnitude_ = static_cast<Bits>(traits.infinity_bits);
      nan_code_ = descending && order.nans == NanOrder::kGreatest ? 0 : kLastCode;
    }
  }

  constexpr Bits encode(Bits key) const { return encode_in<Bits>(key); }

  // A float's sign and magnitude become two's complement, which also makes the two zeros one. A GPU is much
  // faster at this in a word of 32 bits than in a narrower one.
  template <std::unsigned_integral Word>
  constexpr Word encode_in(Word key) const {
    const Word magnitude = key & magnitude_mask_;
    const Word value = magnitude == key ? magnitude : static_cast<Word>(Word{0} - magnitude);
    return magnitude > largest_magnitude_ ? nan_code_ : static_cast<Word>((value ^ flip_) & kLastCode);
  }

  // These two take a pair of 16-bit keys in a word. The first gives each a number that has its code's order,
  // if it is no NaN and with -0.0 beside +0.0, and the second gives the key back.
  constexpr uint32_t order_pair(uint32_t keys) const { return fold_pair(keys) ^ flip_ * kBothHalves; }
  constexpr uint32_t restore_pair(uint32_t numbers) const { return fold_pair(numbers ^ flip_ * kBothHalves); }
  constexpr uint32_t magnitudes_of_pair(uint32_t keys) const { return keys & magnitude_mask_ * kBothHalves; }

  constexpr bool is_nan(Bits key) const { return (key & magnitude_mask_) > largest_magnitude_; }
  constexpr bool is_finite(Bits key) const {
    return !is_float() || (key & magnitude_mask_) < largest_magnitude_;
  }

  // The key's original bits, unless the code is_shared.
  constexpr Bits decode(Bits code) const {
    const Bits value = code ^ flip_;
    const auto sign = static_cast<Bits>(value & ~magnitude_mask_);
    return sign == 0 ? value : static_cast<Bits>(negate(value) | sign);
  }

  // Several bit patterns share the code of zero, and of NaN. Their bits must come from the input.
  constexpr bool is_shared(Bits code) const {
    return is_float() && (code == zero_code() || code == nan_code_);
  }

  // Whether decoding the key's code might not give its bits back: it is a NaN, or -0.0.
  constexpr bool is_lossy(Bits key) const { return is_nan(key) || (is_float() && key == kLastCode / 2 + 1); }

  constexpr bool is_float() const { return magnitude_mask_ != kLastCode; }
  constexpr bool is_identity() const { return !is_float() && flip_ == 0; }
  // A key that no other comes after.
  constexpr Bits last_key() const {
    const bool nans_lead = nan_code_ != kLastCode;
    return nans_lead    ? static_cast<Bits>(largest_magnitude_ | ~magnitude_mask_)
           : is_float() ? magnitude_mask_
                        : decode(kLastCode);
  }
  constexpr Bits zero_code() const { return flip_; }
  constexpr Bits nan_code() const { return nan_code_; }

 private:
  static constexpr uint32_t kBothHalves = 0x1'0001;

  // Inverts the magnitudes of negative floats.
  constexpr uint32_t fold_pair(uint32_t keys) const {
    const uint32_t signs = keys ^ magnitudes_of_pair(keys);
    return keys ^ (signs - (signs >> 15));
  }

  static constexpr Bits negate(Bits value) { return static_cast<Bits>(Bits{0} - value); }

  Bits magnitude_mask_ = kLastCode;
  Bits largest_magnitude_ = kLastCode;
  Bits flip_ = 0;
  Bits nan_code_ = kLastCode;
};

}  // namespace sortwire
