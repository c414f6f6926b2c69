/* The C API's numbers and layouts, and the calls that need no GPU. Structs may grow at their ends. */
#undef NDEBUG
#include <assert.h>
#include <sortwire.h>

static_assert(SORTWIRE_OK == 0 && SORTWIRE_INVALID_ARGUMENT == 1 && SORTWIRE_DEVICE_ERROR == 2 &&
                  SORTWIRE_INTERNAL_ERROR == 3,
              "statuses");
static_assert(SORTWIRE_I8 == 1 && SORTWIRE_U8 == 2 && SORTWIRE_I16 == 3 && SORTWIRE_U16 == 4 &&
                  SORTWIRE_I32 == 5 && SORTWIRE_U32 == 6 && SORTWIRE_I64 == 7 && SORTWIRE_U64 == 8 &&
                  SORTWIRE_F16 == 9 && SORTWIRE_BF16 == 10 && SORTWIRE_F32 == 11 && SORTWIRE_F64 == 12,
              "key types");
static_assert(SORTWIRE_ASCENDING == 0 && SORTWIRE_DESCENDING == 1, "directions");
static_assert(SORTWIRE_NANS_LAST == 0 && SORTWIRE_NANS_GREATEST == 1, "NaN orders");
static_assert(SORTWIRE_RETURN_KEYS == 16 && SORTWIRE_RETURN_U32_INDICES == 32 &&
                  SORTWIRE_RETURN_I64_INDICES == 64 && SORTWIRE_RAGGED_ROWS == 128 && SORTWIRE_TOP_K == 256 &&
                  SORTWIRE_K_PER_ROW == 512,
              "flags");

#define FIELD(type, name, offset, size) \
  static_assert(offsetof(type, name) == (offset) && sizeof(((type*)0)->name) == (size), #type "." #name)

FIELD(sortwire_key_column, struct_size, 0, 8);
FIELD(sortwire_key_column, input, 8, 8);
FIELD(sortwire_key_column, result, 16, 8);
FIELD(sortwire_key_column, type, 24, 4);
FIELD(sortwire_key_column, direction, 28, 2);
FIELD(sortwire_key_column, nan_order, 30, 2);
FIELD(sortwire_value_column, struct_size, 0, 8);
FIELD(sortwire_value_column, input, 8, 8);
FIELD(sortwire_value_column, result, 16, 8);
FIELD(sortwire_value_column, width, 24, 8);
FIELD(sortwire_job, struct_size, 0, 8);
FIELD(sortwire_job, flags, 8, 8);
FIELD(sortwire_job, keys, 16, 8);
FIELD(sortwire_job, key_count, 24, 8);
FIELD(sortwire_job, values, 32, 8);
FIELD(sortwire_job, value_count, 40, 8);
FIELD(sortwire_job, row_count, 48, 8);
FIELD(sortwire_job, row_length, 56, 8);
FIELD(sortwire_job, row_stride, 64, 8);
FIELD(sortwire_job, row_offsets, 72, 8);
FIELD(sortwire_job, element_count, 80, 8);
FIELD(sortwire_job, k, 88, 8);
FIELD(sortwire_job, row_k, 96, 8);
FIELD(sortwire_job, indices, 104, 8);
FIELD(sortwire_job, result_offsets, 112, 8);

int main(void) {
  int (*const measure)(const sortwire_job*, size_t*) = sortwire_scratch_bytes;
  int (*const enqueue)(const sortwire_job*, void*, size_t, void*) = sortwire_enqueue;
  const char* (*const last_error)(void) = sortwire_last_error;

  const sortwire_key_column keys = {.struct_size = sizeof keys, .type = SORTWIRE_F32};
  const sortwire_value_column values = {.struct_size = sizeof values, .width = 4};
  sortwire_job job = {.struct_size = sizeof job,
                      .flags = SORTWIRE_RETURN_KEYS,
                      .keys = &keys,
                      .key_count = 1,
                      .values = &values,
                      .value_count = 1,
                      .row_count = 2,
                      .row_length = 4};
  size_t bytes = 0;
  const int status = measure(&job, &bytes);
  assert(status == SORTWIRE_OK || status == SORTWIRE_DEVICE_ERROR);

  job.key_count = 0;
  assert(measure(&job, &bytes) == SORTWIRE_INVALID_ARGUMENT);
  assert(enqueue(&job, NULL, 0, NULL) == SORTWIRE_INVALID_ARGUMENT);
  assert(last_error()[0] != '\0');
  return 0;
}
