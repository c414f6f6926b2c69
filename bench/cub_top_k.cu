// CUB's top-k of one row. It leaves the k keys unsorted and breaks ties as it likes, so it does less than we
// do.

#include <cuda/__execution/determinism.h>
#include <cuda/__execution/output_ordering.h>
#include <cuda/__execution/require.h>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#include <cuda/stream>

#include "cub_call.h"

extern "C" int top_k_f32(CubCall* c) {
  const auto terms = cuda::execution::require(cuda::execution::determinism::not_guaranteed,
                                              cuda::execution::output_ordering::unsorted);
  return cub::DeviceTopK::MaxPairs(c->scratch, c->scratch_bytes, static_cast<const float*>(c->keys),
                                   static_cast<float*>(c->sorted_keys), cuda::counting_iterator<unsigned>(0),
                                   c->sorted_indices, c->count, c->k,
                                   cuda::std::execution::env{cuda::stream_ref(c->stream), terms});
}
