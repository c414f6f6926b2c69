#include "kernels/cpu/lanes.h"

#include <hwy/targets.h>

namespace sortwire::cpu {
namespace {

bool has_avx512() { return (hwy::SupportedTargets() & HWY_AVX3) != 0; }

// Zen 4 runs AVX-512's compressing store as microcode. Until Highway had a target for it, it used that store
// for 32-bit lanes, which then take four times as long as 64-bit ones.
bool has_fast_32_bit_lanes() {
#if HWY_ARCH_X86 && !defined(HWY_AVX3_ZEN4)
  return !has_avx512() || !__builtin_cpu_is("amdfam19h");
#else
  return true;
#endif
}

}  // namespace

size_t lane_width(size_t width) {
  static const size_t for_32_bits = has_fast_32_bit_lanes() ? 4 : 8;
  // There are no 8-bit lanes, and under AVX2, 16-bit ones take many times as long as 32-bit ones.
  static const size_t for_16_bits = has_avx512() ? 2 : for_32_bits;
  if (width <= 2) return for_16_bits;
  return width <= 4 ? for_32_bits : 8;
}

}  // namespace sortwire::cpu
