// Copies a little of the host's memory into scratch. The bytes travel as kernels' arguments, so the host need
// not keep them or wait, and a CUDA graph records them.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/cuda/primitives/launcher.cuh"

namespace sortwire::cuda {

// Together with a kernel's other arguments, it must stay within 4 KiB.
struct Parcel {
  static constexpr unsigned kWords = 496;
  uint64_t words[kWords];
};

template <typename Word>
__global__ void put_kernel(const __grid_constant__ Parcel parcel, unsigned count, Word* target) {
  await_previous_kernel();
  if (threadIdx.x < count) target[threadIdx.x] = parcel.words[threadIdx.x];
}

template <typename T>
void put(Launcher& launcher, const std::vector<T>& values, T* target) {
  static_assert(sizeof(T) % sizeof(uint64_t) == 0);
  const uint64_t word_count = target == nullptr ? 0 : values.size() * (sizeof(T) / sizeof(uint64_t));
  for (uint64_t first = 0; first < word_count; first += Parcel::kWords) {
    const auto count = static_cast<unsigned>(std::min<uint64_t>(word_count - first, Parcel::kWords));
    Parcel parcel{};
    std::memcpy(parcel.words, reinterpret_cast<const std::byte*>(values.data()) + first * sizeof(uint64_t),
                count * sizeof(uint64_t));
    launcher.launch<put_kernel<uint64_t>>({1, round_up(count, kWarpSize), 0, Start::kEarly}, parcel, count,
                                          reinterpret_cast<uint64_t*>(target) + first);
  }
}

}  // namespace sortwire::cuda
