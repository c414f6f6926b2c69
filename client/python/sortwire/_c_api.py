"""sortwire.h, for ctypes."""

import ctypes
import enum
import functools
import math
import os
from collections.abc import Callable
from ctypes import POINTER, addressof, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

from sortwire._arrays import job as jobs
from sortwire._bundled import LIBRARY

_NULLS_LAST, _NULLS_FIRST = 1, 2
_ERRORS = {1: ValueError, 4: MemoryError}


class JobFlag(enum.IntEnum):
    RETURN_KEYS = 1 << 4
    RETURN_U32_INDICES = 1 << 5
    RETURN_I64_INDICES = 1 << 6
    RAGGED_ROWS = 1 << 7
    TOP_K = 1 << 8
    K_PER_ROW = 1 << 9
    UNSORTED = 1 << 10
    ROW_LENGTHS = 1 << 11


class KeyColumn(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("input", c_void_p),
        ("result", c_void_p),
        ("type", c_uint32),
        ("direction", c_uint16),
        ("nan_order", c_uint16),
        ("text_offsets", c_void_p),
        ("result_text_offsets", c_void_p),
        ("null_order", c_uint64),
        ("validity", c_void_p),
        ("result_validity", c_void_p),
    )


class ValueColumn(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("input", c_void_p), ("result", c_void_p), ("width", c_uint64))


class Job(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("flags", c_uint64),
        ("keys", c_void_p),
        ("key_count", c_size_t),
        ("values", c_void_p),
        ("value_count", c_size_t),
        ("row_count", c_uint64),
        ("row_length", c_uint64),
        ("row_stride", c_uint64),
        ("row_offsets", c_void_p),
        ("element_count", c_uint64),
        ("k", c_uint64),
        ("row_k", c_void_p),
        ("indices", c_void_p),
        ("result_offsets", c_void_p),
        ("start", c_uint64),
        ("lengths", c_void_p),
    )


_KEY_COLUMN_BYTES, _JOB_BYTES = ctypes.sizeof(KeyColumn), ctypes.sizeof(Job)
_INDEX_FLAGS = {4: JobFlag.RETURN_U32_INDICES, 8: JobFlag.RETURN_I64_INDICES}


def struct_of(job: jobs.Job, address_of: Callable[[Any], int]) -> Job:
    """It keeps its columns alive, but not their arrays."""
    keys: list[Any] = []
    values: list[Any] = []
    for column in job.columns:
        arrays = address_of(column.data), None if column.result is None else address_of(column.result)
        if order := column.order:
            keys.append(
                key := KeyColumn(
                    _KEY_COLUMN_BYTES, *arrays, order.type, order.descends, order.has_nans_greatest
                )
            )
            if column.text_offsets is not None:
                key.text_offsets = address_of(column.text_offsets)
            if column.validity is not None:
                key.null_order = _NULLS_FIRST if order.has_nulls_first else _NULLS_LAST
                key.validity = address_of(column.validity)
        elif column.width:
            values.append((ctypes.sizeof(ValueColumn), *arrays, column.width))
    rows = job.rows
    flags = 0 if job.columns[0].result is None else JobFlag.RETURN_KEYS
    key_array, value_array = (KeyColumn * len(keys))(*keys), (ValueColumn * len(values))(*values)
    struct = Job(_JOB_BYTES, 0, addressof(key_array), len(keys), addressof(value_array), len(values))
    struct.columns = key_array, value_array
    struct.row_count, struct.row_length = rows.count, rows.length
    if rows.offsets is not None:
        flags |= JobFlag.RAGGED_ROWS
        struct.row_offsets, struct.element_count = address_of(rows.offsets), rows.start(rows.count)
    if job.indices is not None:
        flags |= _INDEX_FLAGS[job.indices.itemsize]
        struct.indices = address_of(job.indices)
    if job.lengths is not None:
        flags |= JobFlag.ROW_LENGTHS
        struct.lengths = address_of(job.lengths)
    if job.k is not None:
        flags |= JobFlag.TOP_K | job.is_unsorted * JobFlag.UNSORTED
        struct.k, struct.start = job.result_rows.length, job.start
        if not isinstance(job.k, int):
            flags |= JobFlag.K_PER_ROW
            # Here 0 would mean no cap.
            struct.k, struct.row_k = max(struct.k, 1), address_of(job.k)
        if job.result_rows.offsets is not None:
            struct.result_offsets = address_of(job.result_rows.offsets)
    struct.flags = flags
    return struct


@functools.lru_cache(256)
class PreparedJob:
    """A job along the last axis of one array, all but its addresses.

    It is worked out once for each shape and device, since that takes longer than a small sort.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        row_stride: int,
        top: jobs.Top | None,
        order: tuple[int, bool, bool],
        wants_keys: bool,
        wants_indices: bool,
        _device: int = -1,
    ) -> None:
        """`order` is a KeyColumn's type, direction and NaN order. Indices have 64 bits."""
        *batch, length = shape
        k, start, is_sorted = top or (length, 0, True)
        kept = min(k, max(length - start, 0))
        self.result_shape = (*batch, kept)
        self.result_strides = tuple(math.prod(self.result_shape[i + 1 :]) for i in range(len(shape)))
        self.is_empty = 0 in self.result_shape
        self._job = job = Job(_JOB_BYTES, key_count=1)
        job.flags = wants_keys * JobFlag.RETURN_KEYS | wants_indices * JobFlag.RETURN_I64_INDICES
        job.row_count, job.row_length, job.row_stride = math.prod(batch), length, row_stride
        self._column = KeyColumn(_KEY_COLUMN_BYTES, None, None, *order)
        if top:
            job.flags |= JobFlag.TOP_K | (not is_sorted) * JobFlag.UNSORTED
            job.k, job.start = kept, start

    def at(self, keys: int, sorted_keys: int, indices: int) -> Job:
        """The job on the arrays at these addresses."""
        job = Job.from_buffer_copy(self._job)
        job.columns = column = KeyColumn.from_buffer_copy(self._column)
        column.input, column.result = keys, sorted_keys
        job.keys, job.indices = addressof(column), indices
        return job

    @functools.cached_property
    def scratch_bytes(self) -> int:
        return scratch_bytes(self.at(0, 0, 0))


@functools.cache
def _library() -> ctypes.CDLL:
    """ctypes releases the GIL during each call."""
    path = os.environ.get("SORTWIRE_LIBRARY") or (LIBRARY if LIBRARY.exists() else LIBRARY.name)
    try:
        library = ctypes.CDLL(os.fspath(path))
    except OSError as error:
        raise OSError(
            f"{error}; sorting in this process needs sortwire's C library. Install the wheel for Linux that "
            "has it, or set SORTWIRE_LIBRARY to its path; or use sortwire.Client with a server"
        ) from None
    library.sortwire_scratch_bytes.argtypes = (POINTER(Job), POINTER(c_size_t))
    library.sortwire_enqueue.argtypes = (POINTER(Job), c_void_p, c_size_t, c_void_p)
    library.sortwire_last_error.restype = ctypes.c_char_p
    return library


def _check(status: int) -> None:
    if status != 0:
        raise _ERRORS.get(status, RuntimeError)(_library().sortwire_last_error().decode())


def scratch_bytes(job: Job) -> int:
    size = c_size_t()
    _check(_library().sortwire_scratch_bytes(job, size))
    return size.value


def enqueue(job: Job, scratch: int, size: int, stream: int) -> None:
    _check(_library().sortwire_enqueue(job, scratch, size, stream))


def run_on_host(job: Job) -> None:
    _check(_library().sortwire_run_on_host(ctypes.byref(job)))
