/* sortwire's C API: stable sort, argsort, top-k, groups, ranks and sampling of arrays where they are, on an
 * NVIDIA GPU or on the host.
 *
 * The calls for a GPU use the calling thread's current CUDA device. They can be captured in a CUDA graph.
 * After sortwire_load_kernels they allocate no device memory and never wait for the device. The structs are
 * read on the host during the call; the arrays they point to need only the alignment of their elements, and
 * must stay valid until the stream has run the work.
 *
 * Every struct begins with its own size, so that later versions can add fields: zero it, then set
 * struct_size. */
#ifndef SORTWIRE_H
#define SORTWIRE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Statuses. */
enum {
  SORTWIRE_OK = 0,
  SORTWIRE_INVALID_ARGUMENT = 1, /* Nothing was enqueued. */
  SORTWIRE_DEVICE_ERROR = 2,
  SORTWIRE_INTERNAL_ERROR = 3,
  SORTWIRE_OUT_OF_MEMORY = 4 /* Only from the calls on the host. */
};

/* Key types. */
enum {
  SORTWIRE_I8 = 1,
  SORTWIRE_U8 = 2,
  SORTWIRE_I16 = 3,
  SORTWIRE_U16 = 4,
  SORTWIRE_I32 = 5,
  SORTWIRE_U32 = 6,
  SORTWIRE_I64 = 7,
  SORTWIRE_U64 = 8,
  SORTWIRE_F16 = 9,
  SORTWIRE_BF16 = 10,
  SORTWIRE_F32 = 11,
  SORTWIRE_F64 = 12,
  SORTWIRE_F8E4M3 = 13, /* float8_e4m3fn, which has NaN but no infinity. */
  SORTWIRE_F8E5M2 = 14,
  SORTWIRE_TEXT = 15 /* Byte strings, in the order of their bytes. Only for sortwire_run_on_host. */
};

/* Directions. Equal keys keep their input order in both. A column with no direction is only for conditions:
 * it takes no part in the order, is not returned, and must follow the columns that have one. */
enum { SORTWIRE_ASCENDING = 0, SORTWIRE_DESCENDING = 1, SORTWIRE_NO_DIRECTION = 2 };

/* Comparisons. The last two take any number of constants, and the others one. */
enum {
  SORTWIRE_EQUAL = 1,
  SORTWIRE_NOT_EQUAL = 2,
  SORTWIRE_LESS = 3,
  SORTWIRE_LESS_OR_EQUAL = 4,
  SORTWIRE_GREATER = 5,
  SORTWIRE_GREATER_OR_EQUAL = 6,
  SORTWIRE_IN = 7,
  SORTWIRE_NOT_IN = 8
};

/* Where NaNs go. */
enum { SORTWIRE_NANS_LAST = 0, SORTWIRE_NANS_GREATEST = 1 };

/* Whether a column has nulls, and where they go. They are equal, and lie beyond the NaNs in both directions.
 */
enum { SORTWIRE_NO_NULLS = 0, SORTWIRE_NULLS_LAST = 1, SORTWIRE_NULLS_FIRST = 2 };

/* How keys that tie are ranked. Ranks count from 1. */
enum {
  SORTWIRE_NO_RANKS = 0,
  SORTWIRE_TIES_AVERAGE = 1,     /* Each has the mean of their places. */
  SORTWIRE_TIES_MIN = 2,         /* Each has the first of their places. */
  SORTWIRE_TIES_MAX = 3,         /* Each has the last. */
  SORTWIRE_TIES_DENSE = 4,       /* They share one, and the next key has the next. */
  SORTWIRE_TIES_ORDINAL = 5,     /* Each has its own place in the stable sort. */
  SORTWIRE_TIES_GROUP_NUMBER = 6 /* As dense, but from 0: the key's place among the distinct keys. */
};

/* Flags of a job. They share no bit with the values above, so that one of those among them is refused. */
enum {
  SORTWIRE_RETURN_KEYS = 1 << 4,
  SORTWIRE_RETURN_U32_INDICES = 1 << 5,
  SORTWIRE_RETURN_I64_INDICES = 1 << 6,
  SORTWIRE_RAGGED_ROWS = 1 << 7,
  SORTWIRE_TOP_K = 1 << 8,     /* Keep the first k of each sorted row: the largest, if the keys descend. */
  SORTWIRE_K_PER_ROW = 1 << 9, /* With SORTWIRE_TOP_K: keep the first row_k[i] of row i. */
  SORTWIRE_UNSORTED =
      1 << 10, /* With SORTWIRE_TOP_K: the same entries, in the order that the row has them. */
  SORTWIRE_ROW_LENGTHS = 1 << 11, /* For equal rows: only the first lengths[i] keys of row i count. */
  SORTWIRE_GROUP_COUNT = 1 << 12  /* The groups are the integers from 0 to group_count - 1. */
};

typedef struct sortwire_key_column {
  size_t struct_size;
  const void* input;
  void* result; /* With SORTWIRE_RETURN_KEYS. */
  uint32_t type;
  uint16_t direction;
  uint16_t nan_order;

  /* Text only: key i is the bytes of `input` from text_offsets[i] to text_offsets[i + 1]. `result` needs room
   * for all the bytes up to the last offset, and result_text_offsets for one entry more than the result has.
   */
  const uint64_t* text_offsets;
  uint64_t* result_text_offsets;

  /* Unless it is SORTWIRE_NO_NULLS: key i is null if bit i % 8 of validity[i / 8] is clear, as in Arrow. */
  uint64_t null_order;
  const uint8_t* validity;
  uint8_t* result_validity; /* With SORTWIRE_RETURN_KEYS. */
} sortwire_key_column;

typedef struct sortwire_value_column {
  size_t struct_size;
  const void* input;
  void* result;
  uint64_t width; /* Bytes in one element. */
} sortwire_value_column;

/* Compares a key column with constants, by their exact values. A null meets no condition. The constants are
 * in host memory, even for a GPU, and are read during the call. */
typedef struct sortwire_condition {
  size_t struct_size;
  uint64_t column; /* Its number among `keys`. */
  uint32_t comparison;
  uint32_t constant_type; /* Any type of number for a column of numbers, and SORTWIRE_TEXT for text. */
  const void* constants;
  uint64_t constant_count;
  const uint64_t* text_offsets; /* Text only: constant_count + 1 offsets into `constants`. */
} sortwire_condition;

/* Results have no gaps between rows, and must not overlap an input, each other or the scratch. */
typedef struct sortwire_job {
  size_t struct_size;
  uint64_t flags;

  const sortwire_key_column* keys; /* Most significant first; at least one. */
  size_t key_count;
  const sortwire_value_column* values;
  size_t value_count;

  uint64_t row_count;
  /* Of every row. For ragged rows, a bound on the longest, which saves launches and scratch; 0 if unknown. */
  uint64_t row_length;
  /* Elements from one equal row's start to the next, in every input column; 0 means row_length. */
  uint64_t row_stride;
  /* Ragged rows only: row_count + 1 offsets that rise from 0 to element_count. Unchecked on a GPU. */
  const uint64_t* row_offsets;
  uint64_t element_count;

  /* With SORTWIRE_K_PER_ROW: a cap on them all, which lets faster kernels run; 0 for none. */
  uint64_t k;
  const uint64_t* row_k; /* With SORTWIRE_K_PER_ROW: one for each row. */

  void* indices;
  /* Top-k of ragged rows, or with a k for each row: receives row_count + 1 offsets into the results. Those
   * need room for min(elements, row_count * k) entries, or for all the elements if k sets no cap; on the
   * host, just for those that the job yields. */
  uint64_t* result_offsets;

  /* With SORTWIRE_TOP_K: skip this many entries of each sorted row, and keep the next k. */
  uint64_t start;
  /* With SORTWIRE_ROW_LENGTHS: one for each row, taken as 0 if negative and as row_length if above it.
   * Results keep their size. A slot that a row leaves unused has an index of all ones, and zero bytes
   * elsewhere. */
  const int64_t* lengths;

  /* With SORTWIRE_TOP_K: only the keys that meet all these count. Indices still count from the start of the
   * whole row. If too few keys are left, slots are unused, as with `lengths`. */
  const sortwire_condition* where;
  size_t condition_count;

  /* Unless it is 0, the job has one row, whose keys that tie in the first so many key columns are a group.
   * With SORTWIRE_TOP_K, `start` and k apply to each group, by the other columns. Without it, this is
   * key_count, the returned keys are each group's first, and the indices are the stable argsort. Each result
   * needs room for row_length entries. */
  size_t group_columns;
  /* With SORTWIRE_GROUP_COUNT, for one column of integers. Other keys, and nulls, follow the last group in
   * the order of the input. The returned keys are the groups' numbers, and have no validity. */
  uint64_t group_count;
  /* Receives where each group starts among the indices, and where the last ends. It needs room for one more
   * than group_count, if that is set, or else than row_length. */
  uint64_t* group_offsets;
  /* Without SORTWIRE_GROUP_COUNT: receives the number of groups, and then that of the indices. */
  uint64_t* result_sizes;

  /* Unless it is SORTWIRE_NO_RANKS, `indices` receives each key's rank, in the order of the input. Averages
   * are floats of the indices' width. */
  uint64_t ties;
} sortwire_job;

/* One setting of a sortwire_sample. */
typedef struct sortwire_setting {
  size_t struct_size;
  double value; /* For every row, if `type` is 0. */
  /* Or one for each row, where the logits are, of SORTWIRE_F32, F64, I32 or I64. Those on a GPU cannot be
   * checked, so they are clamped to their range. */
  const void* per_row;
  uint64_t type;
} sortwire_setting;

/* Draws a key from each row of logits. It divides them by the temperature, and keeps the top_k best; of
 * those, the fewest best that have top_p of their probability; and of those, the ones at least min_p times as
 * likely as the best. A row's results depend on that row alone, and have the same bits on a GPU and on the
 * host. */
typedef struct sortwire_sample {
  size_t struct_size;
  const void* logits; /* NaN and -inf are never kept. */
  uint64_t type;      /* SORTWIRE_F32, SORTWIRE_F16 or SORTWIRE_BF16. */
  uint64_t row_count;
  uint64_t row_length;
  uint64_t row_stride; /* Elements from one row's start to the next; 0 means row_length. */

  /* From 0 to just under 1. It picks a kept key by cumulative probability, in the order of the row. */
  const sortwire_setting* uniform;
  const sortwire_setting* temperature; /* 0 keeps the best key alone. Null means 1. */
  const sortwire_setting* top_k;       /* Null, or less than 1, keeps all. */
  const sortwire_setting* top_p;       /* From 0 to 1. Null means 1. */
  const sortwire_setting* min_p;       /* From 0 to 1. Null means 0. */

  /* Each has an entry for each row. A row with no key to keep gets -1, 0 and 0. */
  int64_t* indices;
  float* probabilities; /* The picked key's, among the kept. */
  int64_t* kept;        /* So many keys were kept: the first of the stable descending sort. */
} sortwire_sample;

/* Loads every kernel onto the current device. Without this, CUDA loads each one on its first use, and that
 * call may wait until the device's other streams are idle. */
int sortwire_load_kernels(void);

/* The scratch that a job needs on the current device. Depends on flags, types and counts, never on a device
 * pointer, the data or a constant's value. */
int sortwire_scratch_bytes(const sortwire_job* job, size_t* bytes);

/* Enqueues a job on `stream`, a cudaStream_t or CUstream. The scratch needs no alignment or clearing, and
 * belongs to the job until the stream has run it. */
int sortwire_enqueue(const sortwire_job* job, void* scratch, size_t scratch_bytes, void* stream);

/* Enqueues a copy of `count` matrices that swaps their rows and columns, as a sort along another axis needs
 * before and after it. An element has `width` bytes: 1, 2, 4 or 8. The arrays must not overlap. */
int sortwire_enqueue_transpose(const void* input, void* result, uint64_t count, uint64_t rows,
                               uint64_t columns, uint64_t width, void* stream);

/* Runs a job whose arrays are in host memory, on this machine's cores, and returns when it is done. It needs
 * no GPU or driver, and allocates its own scratch. In a process forked after such a call, it uses one core.
 */
int sortwire_run_on_host(const sortwire_job* job);

/* These do for a sample what sortwire_scratch_bytes, sortwire_enqueue and sortwire_run_on_host do for a job.
 */
int sortwire_sample_scratch_bytes(const sortwire_sample* sample, size_t* bytes);
int sortwire_enqueue_sample(const sortwire_sample* sample, void* scratch, size_t scratch_bytes, void* stream);
int sortwire_sample_on_host(const sortwire_sample* sample);

/* Why this thread's latest failed call failed. Valid until its next call. */
const char* sortwire_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
