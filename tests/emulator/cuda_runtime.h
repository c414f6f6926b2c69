// Stands in for CUDA, so that the host compiler can build the kernels and a machine with no GPU can test
// their logic. Blocks run one after another; each thread is a fiber that yields at barriers and warp
// exchanges. It shows nothing about speed, or about races between blocks.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's.
#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)

struct dim3 {
  unsigned x = 0;
};

inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

namespace emulator {

inline constexpr int kSharedBytes = 227 * 1024;

void run_grid(unsigned blocks, unsigned thread_count, size_t shared_bytes,
              const std::function<void()>& kernel);
// Waits for the whole block, and returns whether any thread gave true.
bool meet_block(bool vote);
// Waits for the whole warp, and returns what each lane gave.
const std::array<uint64_t, 32>& meet_warp(uint64_t value);

}  // namespace emulator

inline void __syncthreads() { emulator::meet_block(false); }
inline int __syncthreads_or(bool vote) { return emulator::meet_block(vote) ? 1 : 0; }
inline void __syncwarp() { emulator::meet_warp(0); }
inline void __threadfence() {}

template <typename T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  return static_cast<T>(emulator::meet_warp(value)[lane & 31]);
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, static_cast<int>(lane < distance ? lane : lane - distance));
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) {
  uint64_t lanes = 0;
  for (const uint64_t bit : emulator::meet_warp(vote ? 1U << threadIdx.x % 32 : 0)) lanes |= bit;
  return static_cast<unsigned>(lanes);
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __clz(int bits) { return std::countl_zero(static_cast<unsigned>(bits)); }
inline int __clzll(int64_t bits) { return std::countl_zero(static_cast<uint64_t>(bits)); }
inline int __ffs(int bits) { return bits == 0 ? 0 : std::countr_zero(static_cast<unsigned>(bits)) + 1; }

inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(uint64_t{a} * b >> 32); }

inline unsigned __vminu2(unsigned a, unsigned b) {
  return std::min(a & 0xffff'0000, b & 0xffff'0000) | std::min(a & 0xffff, b & 0xffff);
}
inline unsigned __vmaxu2(unsigned a, unsigned b) { return ~__vminu2(~a, ~b); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

template <typename T>
T atomicAdd(T* target, std::type_identity_t<T> amount) {
  return std::exchange(*target, *target + amount);
}

template <typename T>
T atomicMax(T* target, std::type_identity_t<T> value) {
  return std::exchange(*target, value > *target ? value : *target);
}

template <typename T>
T atomicOr(T* target, std::type_identity_t<T> bits) {
  return std::exchange(*target, *target | bits);
}

enum cudaError_t : uint8_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorStubLibrary
};
enum cudaDeviceAttr : int {
  cudaDevAttrMultiProcessorCount = 2,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = emulator::kSharedBytes
};
enum cudaFuncAttribute : uint8_t { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaMemcpyKind : uint8_t { cudaMemcpyDefault };
using cudaStream_t = struct Stream*;
enum cudaLaunchAttributeID : uint8_t { cudaLaunchAttributeProgrammaticStreamSerialization };
struct cudaFuncAttributes {
  int ptxVersion;
};
struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  struct {
    int programmaticStreamSerializationAllowed;
  } val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

namespace emulator {
// While it is set, it gets each launch, and neither kernels nor memsets run.
inline std::function<void(const cudaLaunchConfig_t&)> instead_of_running;
}  // namespace emulator

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  if (emulator::instead_of_running) return emulator::instead_of_running(*config), cudaSuccess;
  emulator::run_grid(config->gridDim.x, config->blockDim.x, config->dynamicSmemBytes,
                     [&] { kernel(arguments...); });
  return cudaSuccess;
}

// Each attribute's number is its value.
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute;
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return posix_memalign(memory, 256, bytes) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

inline cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind /*kind*/) {
  if (bytes != 0) std::memcpy(target, source, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t /*stream*/) {
  if (bytes != 0 && !emulator::instead_of_running) std::memset(target, value, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaDriverGetVersion(int* /*version*/) { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t /*error*/) { return "out of memory"; }

inline constexpr auto kDoesNothing = [](auto... /*arguments*/) { return cudaSuccess; };
inline constexpr auto cudaDeviceSynchronize = kDoesNothing;
inline constexpr auto cudaFuncGetAttributes = kDoesNothing;
inline constexpr auto cudaFuncSetAttribute = kDoesNothing;
inline constexpr auto cudaGetDevice = kDoesNothing;
inline constexpr auto cudaGetLastError = kDoesNothing;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
