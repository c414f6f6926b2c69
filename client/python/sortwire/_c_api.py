"""sortwire.h, for ctypes."""

import array
import ctypes
import enum
import functools
import os
import struct
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sortwire._arrays.job import Job
from sortwire._bundled import LIBRARY

_NULLS_LAST, _NULLS_FIRST = 1, 2
_NO_DIRECTION = 2
_ERRORS = {1: ValueError, 4: MemoryError}
_WORD_BYTES = 8


class _Flag(enum.IntEnum):
    RETURN_KEYS = 1 << 4
    RETURN_U32_INDICES = 1 << 5
    RETURN_I64_INDICES = 1 << 6
    RAGGED_ROWS = 1 << 7
    TOP_K = 1 << 8
    K_PER_ROW = 1 << 9
    UNSORTED = 1 << 10
    ROW_LENGTHS = 1 << 11
    GROUP_COUNT = 1 << 12


def _flags_of(job: Job) -> int:
    index_bytes = 0 if job.indices is None else job.indices.itemsize
    flags = {
        _Flag.RETURN_KEYS: job.columns[0].result is not None,
        _Flag.RETURN_U32_INDICES: index_bytes == 4,
        _Flag.RETURN_I64_INDICES: index_bytes == 8,
        _Flag.RAGGED_ROWS: job.rows.offsets is not None,
        _Flag.TOP_K: job.selection.is_top_k,
        _Flag.K_PER_ROW: job.selection.row_k is not None,
        _Flag.UNSORTED: job.selection.is_unsorted,
        _Flag.ROW_LENGTHS: job.selection.lengths is not None,
        _Flag.GROUP_COUNT: job.grouping.group_count is not None,
    }
    return sum(flag for flag, is_set in flags.items() if is_set)


class Prepared:
    """Structs of the C API, apart from the addresses that differ between calls.

    Every field is a 64-bit word or packs into one. Copying an array of words is quicker than filling structs.
    """

    # They name the functions that measure the scratch, enqueue the work, and run it on the host.
    _FUNCTIONS: tuple[str, str, str]

    def __init__(self) -> None:
        self._words = array.array("Q")
        self._address_places: list[int] = []
        # Each has a field's place, and the offset in bytes of the struct that it points to.
        self._links: list[tuple[int, int]] = []
        self.scratch_bytes = 0

    def _add_struct(self, **fields: int) -> dict[str, int]:
        """Returns each field's place among the words. The struct's size comes before them."""
        self._words.append((1 + len(fields)) * _WORD_BYTES)
        first = len(self._words)
        self._words.extend(fields.values())
        return {name: place for place, name in enumerate(fields, first)}

    def _at(self, addresses: Iterable[int]) -> "tuple[int, array.array[int]]":
        """Returns the job's address, and what must outlive its use."""
        words = self._words[:]
        start = words.buffer_info()[0]
        for place, offset in self._links:
            words[place] = start + offset
        for place, address in zip(self._address_places, addresses):  # noqa: B905
            words[place] = address
        return start, words

    def measure_scratch(self) -> int:
        """It measures for the current device, which `enqueue` must use too."""
        job, _words = self._at(())
        size = ctypes.c_size_t()
        _check(getattr(_library(), self._FUNCTIONS[0])(job, ctypes.byref(size)))
        self.scratch_bytes = size.value
        return size.value

    def enqueue(self, addresses: Iterable[int], scratch: int, stream: int) -> None:
        job, _words = self._at(addresses)
        _check(getattr(_library(), self._FUNCTIONS[1])(job, scratch, self.scratch_bytes, stream))

    def run_on_host(self, addresses: Iterable[int]) -> None:
        job, _words = self._at(addresses)
        _check(getattr(_library(), self._FUNCTIONS[2])(job))


class PreparedJob(Prepared):
    """A sortwire_job. Its addresses are those of the columns, and then of the results."""

    _FUNCTIONS = "sortwire_scratch_bytes", "sortwire_enqueue", "sortwire_run_on_host"

    def __init__(
        self, job: Job, element_count: int, row_stride: int, address_of: Callable[[Any], int]
    ) -> None:
        self._job = job  # It keeps the small arrays alive.
        super().__init__()

        def address(small: Any) -> int:
            return 0 if small is None else address_of(small)

        key_count = sum(column.order is not None for column in job.columns)
        selection = job.selection
        tests = [(i, test) for i, c in enumerate(job.columns) if c.order for test in c.order.tests]
        places = self._add_struct(
            flags=_flags_of(job),
            keys=0,
            key_count=key_count,
            values=0,
            value_count=len(job.columns) - key_count,
            row_count=job.rows.count,
            row_length=job.rows.length,
            row_stride=row_stride,
            row_offsets=address(job.rows.offsets),
            element_count=0 if job.rows.offsets is None else element_count,
            k=0 if selection.k is None else selection.k if job.grouping.columns else job.result_rows.length,
            row_k=address(selection.row_k),
            indices=0,
            result_offsets=address(job.result_rows.offsets) if selection.is_top_k else 0,
            start=selection.start,
            lengths=address(selection.lengths),
            where=0,
            condition_count=len(tests),
            group_columns=job.grouping.columns,
            group_count=job.grouping.group_count or 0,
            group_offsets=0,
            result_sizes=0,
            ties=job.grouping.ties,
        )
        starts, inputs, results = [], [], []
        for column in job.columns:
            starts.append(len(self._words) * _WORD_BYTES)
            if order := column.order:
                null_order = _NULLS_FIRST if order.has_nulls_first else _NULLS_LAST
                own = self._add_struct(
                    input=0,
                    result=0,
                    type_direction_and_nan_order=order.type
                    | (_NO_DIRECTION if order.descends is None else order.descends) << 32
                    | order.has_nans_greatest << 48,
                    text_offsets=address(column.text_offsets),
                    result_text_offsets=0,
                    null_order=0 if column.validity is None else null_order,
                    validity=address(column.validity),
                    result_validity=0,
                )
            else:
                own = self._add_struct(input=0, result=0, width=column.width)
            inputs.append(own["input"])
            results += [] if column.result is None else [own["result"]]
        self._address_places = inputs + results + ([] if job.indices is None else [places["indices"]])
        self._address_places += [places["group_offsets"], places["result_sizes"]]
        self._links = [(places["keys"], starts[0])] + [(places["values"], s) for s in starts[key_count:][:1]]
        self._links.append((places["where"], len(self._words) * _WORD_BYTES))
        for number, (comparison, constant_type, constants, offsets) in tests:
            self._add_struct(
                column=number,
                comparison_and_constant_type=comparison | constant_type << 32,
                constants=constants.ctypes.data,
                constant_count=len(constants) if offsets is None else len(offsets) - 1,
                text_offsets=0 if offsets is None else offsets.ctypes.data,
            )


class Setting(NamedTuple):
    value: float
    per_row: int = 0
    type: int = 0


class PreparedSample(Prepared):
    """A sortwire_sample. Its addresses are those of the results."""

    _FUNCTIONS = "sortwire_sample_scratch_bytes", "sortwire_enqueue_sample", "sortwire_sample_on_host"

    def __init__(
        self, logits: int, key_type: int, rows: tuple[int, int, int], settings: list[Setting]
    ) -> None:
        """`rows` has their count, length and stride."""
        super().__init__()
        names = "uniform", "temperature", "top_k", "top_p", "min_p"
        results = "indices", "probabilities", "kept"
        shape = dict(zip(("row_count", "row_length", "row_stride"), rows, strict=True))
        places = self._add_struct(logits=logits, type=key_type, **shape, **dict.fromkeys(names + results, 0))
        self._address_places = [places[name] for name in results]
        for name, (value, per_row, setting_type) in zip(names, settings, strict=True):
            self._links.append((places[name], len(self._words) * _WORD_BYTES))
            (bits,) = struct.unpack("Q", struct.pack("d", value))
            self._add_struct(value=bits, per_row=per_row, type=setting_type)


def enqueue_transpose(
    source: int, target: int, matrices: tuple[int, int, int], width: int, stream: int
) -> None:
    """`matrices` has their count, rows and columns."""
    _check(_library().sortwire_enqueue_transpose(source, target, *matrices, width, stream))


def load_kernels() -> None:
    _check(_library().sortwire_load_kernels())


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
    for kind in (PreparedJob, PreparedSample):
        for name, argument_count in zip(kind._FUNCTIONS, (2, 4, 1), strict=True):
            getattr(library, name).argtypes = (ctypes.c_void_p,) * argument_count
    library.sortwire_enqueue_transpose.argtypes = (ctypes.c_uint64,) * 7
    library.sortwire_last_error.restype = ctypes.c_char_p
    return library


def _check(status: int) -> None:
    if status != 0:
        raise _ERRORS.get(status, RuntimeError)(_library().sortwire_last_error().decode())
