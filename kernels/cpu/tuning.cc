#include "kernels/cpu/tuning.h"

#include <hwy/highway.h>

#include <tuple>

namespace sortwire::cpu {
namespace {

// Debian 12 has one.
constexpr bool kIsOldHighway = std::tuple(HWY_MAJOR, HWY_MINOR, HWY_PATCH) <= std::tuple(1, 0, 3);

bool has_avx512() { return (hwy::SupportedTargets() & HWY_AVX3) != 0; }

bool is_zen4() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  return __builtin_cpu_is("amdfam19h") && has_avx512();
#else
  return false;
#endif
}

// Old Highway moves 32-bit numbers with a compressing store, which Zen 4 runs as microcode.
const size_t kWidthFor32Bits = kIsOldHighway && is_zen4() ? 8 : 4;
// There are no 8-bit vectors, and under AVX2, 16-bit ones take many times as long as 32-bit ones.
const size_t kWidthFor16Bits = has_avx512() ? 2 : kWidthFor32Bits;

}  // namespace

size_t fastest_width(size_t width) {
  if (width <= 2) return kWidthFor16Bits;
  return width <= 4 ? kWidthFor32Bits : 8;
}

// Old Highway asks the kernel for a random seed in every call.
size_t longest_scalar_sort() { return kIsOldHighway ? 40 : 4; }

}  // namespace sortwire::cpu
