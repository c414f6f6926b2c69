#include "tests/support/trap.h"

namespace sortwire::test {

__global__ void trap_kernel() { __trap(); }

void launch_trap() {
  trap_kernel<<<1, 1>>>();
  cudaDeviceSynchronize();
  cudaGetLastError();
}

}  // namespace sortwire::test
