// Counts allocations of device and pinned memory, either of which can stall every worker. The linker sends
// each such call in the program through here, whatever file makes it: see server/CMakeLists.txt.

#include <map>
#include <mutex>

#include "server/pool/cuda_handles.h"

namespace sortwire::server {
namespace {

std::mutex counts_mutex;
std::map<int, uint64_t> counts_by_gpu;

void count_allocation() {
  int ordinal = 0;
  cudaGetDevice(&ordinal);
  const std::lock_guard lock(counts_mutex);
  ++counts_by_gpu[ordinal];
}

}  // namespace

uint64_t allocation_count(int ordinal) {
  const std::lock_guard lock(counts_mutex);
  return counts_by_gpu[ordinal];
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names.
extern "C" {
cudaError_t __real_cudaMalloc(void** memory, size_t bytes);
cudaError_t __real_cudaHostAlloc(void** memory, size_t bytes, unsigned flags);

cudaError_t __wrap_cudaMalloc(void** memory, size_t bytes) {
  count_allocation();
  return __real_cudaMalloc(memory, bytes);
}

cudaError_t __wrap_cudaHostAlloc(void** memory, size_t bytes, unsigned flags) {
  count_allocation();
  return __real_cudaHostAlloc(memory, bytes, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace sortwire::server
