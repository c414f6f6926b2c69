// The limits of some GPUs, as NVIDIA publishes them.
#pragma once

#include <array>

#include "kernels/cuda/primitives/workload.h"

namespace sortwire::test {

struct GpuModel {
  const char* name;
  cuda::DeviceLimits limits;
};

inline constexpr GpuModel kH100{"H100", {132, 227 * kKiB}};
inline constexpr std::array kGpuModels = {GpuModel{"T4", {40, 64 * kKiB}}, GpuModel{"A10", {72, 99 * kKiB}},
                                          GpuModel{"A100", {108, 163 * kKiB}}, kH100};

}  // namespace sortwire::test
