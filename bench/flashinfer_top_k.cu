// FlashInfer's top-k, with the kernel that it picks for itself. It breaks ties as it likes.

#include <flashinfer/math.cuh>
#include <flashinfer/topk.cuh>

#include "peer_call.h"

namespace {

template <typename Key>
int top_k(PeerCall* c) {
  using namespace flashinfer::sampling;
  if (c->is_sorted && c->k > 2048) return cudaErrorNotSupported;
  if (c->scratch == nullptr) {
    // A row's blocks each keep a part in shared memory, and wait for each other. If they cannot all run at
    // once, they wait for ever.
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    if (c->count / c->rows * sizeof(Key) > device.multiProcessorCount * device.sharedMemPerBlockOptin * 0.9)
      return cudaErrorNotSupported;
    c->scratch_bytes = 1 << 20;
    return cudaSuccess;
  }
  return TopKDispatch(static_cast<Key*>(const_cast<void*>(c->keys)),
                      reinterpret_cast<int*>(c->sorted_indices), static_cast<Key*>(c->sorted_keys), c->rows,
                      c->k, c->count / c->rows, static_cast<RadixRowState*>(c->scratch), c->is_sorted, false,
                      TopKTieBreak::None, c->stream);
}

}  // namespace

extern "C" int top_k_f32(PeerCall* c) { return top_k<float>(c); }
extern "C" int top_k_bf16(PeerCall* c) { return top_k<nv_bfloat16>(c); }
