/* Prints the indices of the two largest keys in each of two rows. */
#include <cuda_runtime.h>
#include <sortwire.h>
#include <stdio.h>

int main(void) {
  const float host_keys[2][4] = {{0.5F, 2, -1, 2}, {9, 3, 4, 1}};
  uint32_t host_indices[2][2];
  void *keys = NULL, *indices = NULL, *scratch = NULL;
  cudaMalloc(&keys, sizeof host_keys);
  cudaMalloc(&indices, sizeof host_indices);
  cudaMemcpy(keys, host_keys, sizeof host_keys, cudaMemcpyHostToDevice);

  const sortwire_key_column column = {
      .struct_size = sizeof column, .input = keys, .type = SORTWIRE_F32, .direction = SORTWIRE_DESCENDING};
  const sortwire_job job = {.struct_size = sizeof job,
                            .flags = SORTWIRE_TOP_K | SORTWIRE_RETURN_U32_INDICES,
                            .keys = &column,
                            .key_count = 1,
                            .row_count = 2,
                            .row_length = 4,
                            .k = 2,
                            .indices = indices};
  size_t scratch_bytes = 0;
  if (sortwire_scratch_bytes(&job, &scratch_bytes) != SORTWIRE_OK ||
      cudaMalloc(&scratch, scratch_bytes) != cudaSuccess ||
      sortwire_enqueue(&job, scratch, scratch_bytes, NULL) != SORTWIRE_OK) {
    fprintf(stderr, "%s\n", sortwire_last_error());
    return 1;
  }

  if (cudaMemcpy(host_indices, indices, sizeof host_indices, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  for (int row = 0; row < 2; ++row) printf("%u %u\n", host_indices[row][0], host_indices[row][1]);
  return 0;
}
