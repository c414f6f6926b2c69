// CUB's top-k of one row, and of a batch. Both break ties as they like, so they do less than we do.

#include <cuda/__execution/determinism.h>
#include <cuda/__execution/output_ordering.h>
#include <cuda/__execution/require.h>
#include <cuda/__execution/tie_break.h>
#include <cuda_bf16.h>
#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#include <cuda/stream>

#include "peer_call.h"

namespace {

namespace execution = cuda::execution;

template <typename Key>
int one_row(PeerCall* c) {
  if (c->is_sorted) return cudaErrorNotSupported;
  const auto terms =
      execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
  return cub::DeviceTopK::MaxPairs(c->scratch, c->scratch_bytes, static_cast<const Key*>(c->keys),
                                   static_cast<Key*>(c->sorted_keys), cuda::counting_iterator<unsigned>(0),
                                   c->sorted_indices, c->count, c->k,
                                   cuda::std::execution::env{cuda::stream_ref(c->stream), terms});
}

template <typename T>
auto rows_of(T* first, long length) {
  return cuda::make_strided_iterator(cuda::make_counting_iterator(first), length);
}

template <typename Key, int kLongest, int kMostK>
int batch_within(PeerCall* c, auto ordering) {
  const int length = c->count / c->rows;
  const auto terms =
      execution::require(execution::determinism::not_guaranteed, execution::tie_break::unspecified, ordering);
  return cub::DeviceBatchedTopK::MaxPairs(
      c->scratch, c->scratch_bytes, rows_of(static_cast<const Key*>(c->keys), length),
      rows_of(static_cast<Key*>(c->sorted_keys), c->k),
      cuda::make_constant_iterator(cuda::counting_iterator<unsigned>(0)), rows_of(c->sorted_indices, c->k),
      cuda::args::immediate{length, cuda::args::bounds<1, kLongest>()},
      cuda::args::immediate{c->k, cuda::args::bounds<1, kMostK>()}, c->rows,
      cuda::std::execution::env{cuda::stream_ref(c->stream), terms});
}

// CUB picks its kernel by bounds that are known when it is compiled, so it is given the tightest of these.
template <typename Key, int kLongest, int... kLonger>
int batch(PeerCall* c) {
  if (c->count / c->rows > kLongest) {
    if constexpr (sizeof...(kLonger) != 0) return batch<Key, kLonger...>(c);
    return cudaErrorNotSupported;
  }
  constexpr int kMostSorted = std::min(kLongest, 2048);
  if (!c->is_sorted) return batch_within<Key, kLongest, kLongest>(c, execution::output_ordering::unsorted);
  if (c->k <= 64) return batch_within<Key, kLongest, 64>(c, execution::output_ordering::sorted);
  if (c->k <= kMostSorted)
    return batch_within<Key, kLongest, kMostSorted>(c, execution::output_ordering::sorted);
  return cudaErrorNotSupported;
}

}  // namespace

extern "C" int top_k_f32(PeerCall* c) { return one_row<float>(c); }
extern "C" int top_k_bf16(PeerCall* c) { return one_row<__nv_bfloat16>(c); }
extern "C" int batched_top_k_f32(PeerCall* c) { return batch<float, 64, 256, 512, 2048, 8192, 1 << 21>(c); }
extern "C" int batched_top_k_bf16(PeerCall* c) { return batch<__nv_bfloat16, 1 << 21>(c); }
