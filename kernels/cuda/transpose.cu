// Transposes matrices, which makes rows of the keys along another axis. A block takes a square through shared
// memory, so that it both reads and writes neighbouring elements.

#include "kernels/cuda/engine.h"
#include "kernels/cuda/primitives/launcher.cuh"
#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kSide = kWarpSize;
constexpr unsigned kWarps = 4;

// The spare column keeps lanes from meeting in a bank.
template <typename Element>
using Square = Element[kSide][kSide + 1];

template <typename Element>
__global__ void __launch_bounds__(kWarps* kWarpSize)
    transpose_kernel(const Element* input, Element* result, Matrices shape) {
  auto& square = shared_memory<Square<Element>>();
  const uint64_t across = divide_up(shape.columns, kSide);
  const uint64_t down = divide_up(shape.rows, kSide);
  for (uint64_t i = blockIdx.x; i < shape.count * down * across; i += gridDim.x) {
    const uint64_t begin = i / across / down * shape.rows * shape.columns;
    const uint64_t top = i / across % down * kSide;
    const uint64_t left = i % across * kSide;
    const auto height = static_cast<unsigned>(lesser(shape.rows - top, kSide));
    const auto width = static_cast<unsigned>(lesser(shape.columns - left, kSide));
    const Element* source = input + begin + (top + warp_id()) * shape.columns + left + lane_id();
    Element held[kSide / kWarps];
#pragma unroll
    for (unsigned j = 0; j < kSide; j += kWarps)
      held[j / kWarps] = j + warp_id() < height && lane_id() < width ? source[j * shape.columns] : 0;
#pragma unroll
    for (unsigned j = 0; j < kSide; j += kWarps) square[j + warp_id()][lane_id()] = held[j / kWarps];
    __syncthreads();
    Element* target = result + begin + (left + warp_id()) * shape.rows + top + lane_id();
#pragma unroll
    for (unsigned j = 0; j < kSide; j += kWarps) {
      if (j + warp_id() < width && lane_id() < height)
        target[j * shape.rows] = square[lane_id()][j + warp_id()];
    }
    __syncthreads();
  }
}

}  // namespace

void enqueue_transpose(const void* input, void* result, const Matrices& shape, size_t width,
                       const DeviceLimits& device, cudaStream_t stream) {
  Scratch none{DeviceSpan()};
  const Launcher launcher{device, none, stream};
  const uint64_t squares = shape.count * divide_up(shape.rows, kSide) * divide_up(shape.columns, kSide);
  with_bits(width, [&]<typename Element>(Element) {
    launcher.launch<transpose_kernel<Element>>(
        {launcher.limit_blocks(squares, 1024), kWarps * kWarpSize, sizeof(Square<Element>)},
        static_cast<const Element*>(input), static_cast<Element*>(result), shape);
  });
}

}  // namespace sortwire::cuda
