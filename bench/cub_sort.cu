// CUB's sorts, for the key types that the benchmarks use. Each is exported as ALGORITHM_TYPE.

#include <cuda_bf16.h>

#include <cstdint>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "peer_call.h"

namespace {

template <typename Key>
int radix_keys(PeerCall& c) {
  return cub::DeviceRadixSort::SortKeys(c.scratch, c.scratch_bytes, static_cast<const Key*>(c.keys),
                                        static_cast<Key*>(c.sorted_keys), c.count, 0, 8 * sizeof(Key),
                                        c.stream);
}

template <typename Key>
int radix_pairs(PeerCall& c) {
  return cub::DeviceRadixSort::SortPairs(c.scratch, c.scratch_bytes, static_cast<const Key*>(c.keys),
                                         static_cast<Key*>(c.sorted_keys), c.indices, c.sorted_indices,
                                         c.count, 0, 8 * sizeof(Key), c.stream);
}

template <typename Key>
int segmented_radix(PeerCall& c) {
  return cub::DeviceSegmentedRadixSort::SortPairs(
      c.scratch, c.scratch_bytes, static_cast<const Key*>(c.keys), static_cast<Key*>(c.sorted_keys),
      c.indices, c.sorted_indices, c.count, c.rows, c.offsets, c.offsets + 1, 0, 8 * sizeof(Key), c.stream);
}

template <typename Key>
int segmented_sort(PeerCall& c) {
  return cub::DeviceSegmentedSort::StableSortPairs(
      c.scratch, c.scratch_bytes, static_cast<const Key*>(c.keys), static_cast<Key*>(c.sorted_keys),
      c.indices, c.sorted_indices, c.count, c.rows, c.offsets, c.offsets + 1, c.stream);
}

}  // namespace

extern "C" {
int radix_keys_u32(PeerCall* call) { return radix_keys<uint32_t>(*call); }
int radix_keys_f32(PeerCall* call) { return radix_keys<float>(*call); }
int radix_keys_u64(PeerCall* call) { return radix_keys<uint64_t>(*call); }
int radix_keys_f64(PeerCall* call) { return radix_keys<double>(*call); }
int radix_pairs_u32(PeerCall* call) { return radix_pairs<uint32_t>(*call); }
int radix_pairs_f32(PeerCall* call) { return radix_pairs<float>(*call); }
int radix_pairs_i32(PeerCall* call) { return radix_pairs<int32_t>(*call); }
int radix_pairs_i64(PeerCall* call) { return radix_pairs<int64_t>(*call); }
int radix_pairs_f64(PeerCall* call) { return radix_pairs<double>(*call); }
int segmented_radix_f64(PeerCall* call) { return segmented_radix<double>(*call); }
int segmented_radix_f32(PeerCall* call) { return segmented_radix<float>(*call); }
int segmented_radix_bf16(PeerCall* call) { return segmented_radix<__nv_bfloat16>(*call); }
int segmented_sort_f64(PeerCall* call) { return segmented_sort<double>(*call); }
int segmented_sort_f32(PeerCall* call) { return segmented_sort<float>(*call); }
int segmented_sort_bf16(PeerCall* call) { return segmented_sort<__nv_bfloat16>(*call); }
}
