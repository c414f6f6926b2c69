// A logit's *weight* is its probability times a constant, as an integer, so that sums do not depend on their
// order. Every step is one operation that IEEE 754 rounds exactly, so each backend gets the same bits. Never
// write a product and a sum together here: a compiler may or may not fuse them.
#pragma once

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/core/key_type.h"

#ifdef __CUDACC__
#define SORTWIRE_DEVICE __device__
#else
#define SORTWIRE_DEVICE
#endif

namespace sortwire {

// It returns `least` for a NaN.
SORTWIRE_DEVICE inline float at_least(float value, float least) {
#ifdef __CUDA_ARCH__
  return fmaxf(value, least);
#else
  return value > least ? value : least;
#endif
}

template <KeyType kType>
SORTWIRE_DEVICE float logit_at(const std::byte* logits, uint64_t i) {
  if constexpr (kType == KeyType::kF32) return reinterpret_cast<const float*>(logits)[i];
  const uint16_t half = reinterpret_cast<const uint16_t*>(logits)[i];
  const uint32_t bits = uint32_t{half} << 16;
  if constexpr (kType == KeyType::kBF16) return std::bit_cast<float>(bits);
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
  return wide;
#else
  // The exponent of an infinity or a NaN stays all ones. The product gives the others float's bias.
  const uint32_t exponent = (half & 0x7c00) == 0x7c00 ? 0x7f80'0000 : 0;
  return std::bit_cast<float>((bits & 0x8000'0000) | exponent | (bits & 0x7fff'0000) >> 3) * 0x1p112F;
#endif
}

// Calls function(the type as a constant).
template <typename Function>
void with_logit_type(KeyType type, const Function& function) {
  using enum KeyType;
  if (type == kF32) return function(std::integral_constant<KeyType, kF32>());
  type == kF16 ? function(std::integral_constant<KeyType, kF16>())
               : function(std::integral_constant<KeyType, kBF16>());
}

// Codes rise as logits fall, with no gaps, and both zeros have one. A NaN has none.
constexpr uint32_t code_of_logit(float logit) {
  const auto bits = std::bit_cast<uint32_t>(logit);
  return bits >> 31 != 0 ? bits : 0x8000'0000 - bits;
}

constexpr float logit_of_code(uint32_t code) {
  return std::bit_cast<float>(code > 0x8000'0000 ? code : 0x8000'0000 - code);
}

// A key's *place* is its code and then its index, so places rise in the order of the stable descending sort.
constexpr uint64_t place_of(float logit, uint32_t index = UINT32_MAX) {
  return uint64_t{code_of_logit(logit)} << 32 | index;
}

constexpr float logit_of_place(uint64_t place) { return logit_of_code(place >> 32); }

class Weigher {
 public:
  Weigher() = default;
  // The logit `best` weighs 2^bits. If it is infinite, so does every other.
  SORTWIRE_DEVICE Weigher(float best, float temperature, unsigned bits)
      : minus_half_best_(best * -0.5F),
        scale_(2 * std::numbers::log2e_v<float> / temperature),
        least_(best > FLT_MAX ? 0 : -100),
        rounder_(0x1.8p23F + static_cast<float>(bits)) {}

  // It is the weight's binary logarithm, less `bits`, and never falls as the logit rises. Halves cannot
  // overflow.
  SORTWIRE_DEVICE float exponent_of(float logit) const {
    return at_least(fmaf(logit, 0.5F, minus_half_best_) * scale_, least_);
  }

  SORTWIRE_DEVICE float logit_with(float exponent) const {
    return 2 * (exponent / scale_ - minus_half_best_);
  }

  // The weight is its whole part. A polynomial gives 2^x within 10^-7 for x from -1/2 to 1/2.
  SORTWIRE_DEVICE float real_weight(float logit) const {
    const float exponent = exponent_of(logit);
    // The low bits of this sum are the nearest integer to the exponent, plus `bits`.
    const float rounded = exponent + rounder_;
    const float x = exponent - (rounded - rounder_);
    float power = fmaf(0x1.5bba14p-10F, x, 0x1.3cea88p-7F);
    power = fmaf(power, x, 0x1.c6b752p-5F);
    power = fmaf(power, x, 0x1.ebf9bcp-3F);
    power = fmaf(power, x, 0x1.62e42ap-1F);
    power = fmaf(power, x, 1.0F);
    return std::bit_cast<float>(std::bit_cast<uint32_t>(power) + (std::bit_cast<uint32_t>(rounded) << 23));
  }

  SORTWIRE_DEVICE static uint64_t whole(float weight) { return static_cast<int64_t>(weight); }
  SORTWIRE_DEVICE uint64_t operator()(float logit) const { return whole(real_weight(logit)); }

 private:
  float minus_half_best_ = 0;
  float scale_ = 0;
  float least_ = 0;
  float rounder_ = 0;
};

// A row is cut into chunks. Each is weighed beside its own best logit, so one read of the row gives its
// total.
struct alignas(8) Chunk {
  static constexpr unsigned kLength = 256;
  // Eight such weights fit 32 bits.
  static constexpr unsigned kWeightBits = 28;

  // It is -inf if the chunk has no better logit.
  float best;
  // It is the sum of the weights, as a multiple of that one's.
  float multiple;

  SORTWIRE_DEVICE static Chunk of(float best, uint64_t weight) {
    constexpr float kUnit = 1 / static_cast<float>(1U << kWeightBits);
    return {best, static_cast<float>(static_cast<int64_t>(weight)) * kUnit};
  }

  SORTWIRE_DEVICE uint64_t weight(const Weigher& weigher) const {
    return Weigher::whole(multiple * weigher.real_weight(best));
  }
};

// The least logit whose probability is `share` of the best one's or more. `share` is over 0, and at most 1.
SORTWIRE_DEVICE inline float least_logit_with(float share, float best, float temperature) {
  // The share is 2^exponent (1 + z) / (1 - z), whose logarithm has a quick series.
  const auto bits = std::bit_cast<uint64_t>(double{share});
  const auto exponent = static_cast<double>(static_cast<int>(bits >> 52) - 1023);
  const auto fraction = std::bit_cast<double>(bits << 12 >> 12 | uint64_t{1023} << 52);
  const double z = (fraction - 1) / (fraction + 1);
  double series = 0;
  for (int odd = 25; odd > 0; odd -= 2) series = fma(series, z * z, 2.0 / odd);
  const double bound = fma(fma(series, z, exponent * std::numbers::ln2), double{temperature}, double{best});
  if (bound < -FLT_MAX) return -FLT_MAX;
  const auto near = static_cast<float>(bound);
  return near < bound ? logit_of_code(code_of_logit(near) - 1) : near;
}

}  // namespace sortwire
