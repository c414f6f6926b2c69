#include <gtest/gtest.h>

#include "server/pool/cuda_handles.h"

namespace sortwire::server {
namespace {

// The calls count whether or not they succeed, so this needs no GPU.
TEST(AllocationCountTest, SeesCallsThatAnyFileMakes) {
  const uint64_t before = allocation_count(0);
  void* memory = nullptr;
  if (cudaMalloc(&memory, 1) == cudaSuccess) cudaFree(memory);
  if (cudaHostAlloc(&memory, 1, cudaHostAllocDefault) == cudaSuccess) cudaFreeHost(memory);
  EXPECT_EQ(allocation_count(0), before + 2);
}

}  // namespace
}  // namespace sortwire::server
