/* The manual's argsort in host memory. Its structs have the sizes that a program built against 0.2.0 gives.
 */
#include <assert.h>
#include <sortwire.h>
#include <stdio.h>

enum { kColumnSize = 72, kJobSize = 136 };
static_assert(offsetof(sortwire_key_column, result_validity) == kColumnSize - 8,
              "a column's fields have moved");
static_assert(offsetof(sortwire_job, lengths) == kJobSize - 8, "a job's fields have moved");
static_assert(SORTWIRE_F32 == 11 && SORTWIRE_RETURN_U32_INDICES == 32, "constants have changed");

int main(void) {
  const float keys[] = {2.5f, 0.5f, 1.5f};
  uint32_t order[3];
  const sortwire_key_column column = {.struct_size = kColumnSize, .input = keys, .type = SORTWIRE_F32};
  const sortwire_job job = {.struct_size = kJobSize,
                            .flags = SORTWIRE_RETURN_U32_INDICES,
                            .keys = &column,
                            .key_count = 1,
                            .row_count = 1,
                            .row_length = 3,
                            .indices = order};
  if (sortwire_run_on_host(&job) != SORTWIRE_OK) {
    fprintf(stderr, "%s\n", sortwire_last_error());
    return 1;
  }
  printf("%u %u %u\n", order[0], order[1], order[2]);
}
