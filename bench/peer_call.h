#pragma once

#include <cuda_runtime.h>

#include <cstddef>

// One call of a peer's kernel; peers.py has the same struct. With no scratch, a call only sets scratch_bytes.
struct PeerCall {
  void* scratch;
  size_t scratch_bytes;
  const void* keys;
  void* sorted_keys;
  const unsigned* indices;
  unsigned* sorted_indices;
  const int* offsets;
  int count;
  int rows;
  int k;
  bool is_sorted;
  cudaStream_t stream;
};
