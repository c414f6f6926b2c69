// Arithmetic on counts and byte sizes.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <iomanip>
#include <string>
#include <type_traits>

#include "kernels/core/error.h"

namespace sortwire {

inline constexpr uint64_t kKiB = uint64_t{1} << 10;
inline constexpr uint64_t kMiB = uint64_t{1} << 20;
inline constexpr uint64_t kGiB = uint64_t{1} << 30;

template <std::integral T>
constexpr T divide_up(T count, std::type_identity_t<T> divisor) {
  return (count + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T count, std::type_identity_t<T> multiple) {
  return divide_up(count, multiple) * multiple;
}

inline uint64_t checked_add(uint64_t a, uint64_t b) {
  uint64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw InvalidArgument("sizes overflow 64 bits: ", a, " + ", b);
  return sum;
}

inline uint64_t checked_multiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw InvalidArgument("sizes overflow 64 bits: ", a, " x ", b);
  return product;
}

// Returns text such as "512 B" or "1.5 GiB".
inline std::string format_bytes(uint64_t bytes) {
  constexpr std::array kUnits = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= kKiB; ++unit) amount /= kKiB;
  return concat(std::fixed, std::setprecision(unit == 0 ? 0 : 1), amount, kUnits.at(unit));
}

}  // namespace sortwire
