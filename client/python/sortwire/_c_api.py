"""sortwire.h, for ctypes."""

import ctypes
import enum
import functools
import os
from ctypes import POINTER, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p

KEY_TYPES = {
    name: number
    for number, name in enumerate(
        (
            "int8",
            "uint8",
            "int16",
            "uint16",
            "int32",
            "uint32",
            "int64",
            "uint64",
            "float16",
            "bfloat16",
            "float32",
            "float64",
        ),
        start=1,
    )
}
_INVALID_ARGUMENT = 1


class JobFlag(enum.IntEnum):
    RETURN_KEYS = 1 << 4
    RETURN_U32_INDICES = 1 << 5
    RETURN_I64_INDICES = 1 << 6
    RAGGED_ROWS = 1 << 7
    TOP_K = 1 << 8
    K_PER_ROW = 1 << 9


class KeyColumn(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("input", c_void_p),
        ("result", c_void_p),
        ("type", c_uint32),
        ("direction", c_uint16),
        ("nan_order", c_uint16),
    )


class Job(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("flags", c_uint64),
        ("keys", POINTER(KeyColumn)),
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
    )


def new_job(key_type: int, *, descending: bool, nans_greatest: bool = False) -> Job:
    """A job with one key column, which it keeps alive."""
    column = KeyColumn(ctypes.sizeof(KeyColumn), type=key_type, direction=descending, nan_order=nans_greatest)
    return Job(ctypes.sizeof(Job), keys=ctypes.pointer(column), key_count=1)


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(os.environ.get("SORTWIRE_LIBRARY", "libsortwire.so.1"))
    except OSError as error:
        raise OSError(f"{error}; install sortwire's C library, or set SORTWIRE_LIBRARY to its path") from None
    library.sortwire_scratch_bytes.argtypes = (POINTER(Job), POINTER(c_size_t))
    library.sortwire_enqueue.argtypes = (POINTER(Job), c_void_p, c_size_t, c_void_p)
    library.sortwire_last_error.restype = ctypes.c_char_p
    return library


def _check(status: int) -> None:
    if status != 0:
        raise (ValueError if status == _INVALID_ARGUMENT else RuntimeError)(
            _library().sortwire_last_error().decode()
        )


def scratch_bytes(job: Job) -> int:
    size = c_size_t()
    _check(_library().sortwire_scratch_bytes(job, size))
    return size.value


def enqueue(job: Job, scratch: int, size: int, stream: int) -> None:
    _check(_library().sortwire_enqueue(job, scratch, size, stream))
