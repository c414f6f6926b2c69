"""The one job that every operation is a spelling of: flat arrays in, flat arrays out.

Its arrays are all NumPy's, or all on one device.
"""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
BYTE = np.dtype(np.uint8)
# They are numbered as in the protocol and the C API.
KEY_TYPES = {
    **{"int8": 1, "uint8": 2, "int16": 3, "uint16": 4, "int32": 5, "uint32": 6, "int64": 7, "uint64": 8},
    **{"float16": 9, "bfloat16": 10, "float32": 11, "float64": 12, "float8_e4m3fn": 13, "float8_e5m2": 14},
    **{"bool": 2, "datetime64": 7, "timedelta64": 7, "text": 15},
}


def bytes_of(array: Array) -> Array:
    """A flat view of a contiguous array."""
    return array.reshape(-1).view(BYTE)


class _Memory:
    def __init__(self, address: int, size: int, owner: object) -> None:
        self.__array_interface__ = {
            "data": (address, False),
            "shape": (size,),
            "typestr": "|u1",
            "version": 3,
        }
        self._owner = owner


def memory_at(address: int, size: int, owner: object) -> Array:
    """A view of host memory, which keeps its owner alive."""
    return np.asarray(_Memory(address, size, owner)) if size else np.empty(0, BYTE)


@dataclass(slots=True)
class Rows:
    count: int
    # Ragged rows are no longer than this.
    length: int
    # Ragged rows have count + 1 of these, as int64.
    offsets: Any = None

    def start(self, row: int) -> int:
        return row * self.length if self.offsets is None else int(self.offsets[row])


class Comparison(enum.IntEnum):
    """They are numbered as in the protocol and the C API."""

    EQUAL = 1
    NOT_EQUAL = 2
    LESS = 3
    LESS_OR_EQUAL = 4
    GREATER = 5
    GREATER_OR_EQUAL = 6
    IN = 7
    NOT_IN = 8


class Test(NamedTuple):
    """A condition on a key column. Its arrays are NumPy's, wherever the job runs."""

    comparison: Comparison
    constant_type: int
    constants: Array
    text_offsets: Array | None = None


@dataclass(slots=True)
class Order:
    type: int
    # It is None for a column that is only tested.
    descends: bool | None
    has_nans_greatest: bool
    has_nulls_first: bool = False
    tests: tuple[Test, ...] = ()


@dataclass(slots=True)
class Column:
    """NumPy's arrays here are of bytes. Values have no order."""

    data: Any
    width: int
    order: Order | None = None
    result: Any = None
    # Keys in host memory may have these, laid out as in Arrow. Such keys are never asked back.
    text_offsets: Array | None = None
    validity: Array | None = None


class Selection(NamedTuple):
    """Which entries of each sorted row a job keeps. The default is a full sort."""

    # A top-k has an int, or an array with an int64 for each row.
    k: Any = None
    start: int = 0
    is_unsorted: bool = False
    # Equal rows may have an int64 each, past which their keys do not count.
    lengths: Any = None

    @property
    def is_top_k(self) -> bool:
        return self.k is not None

    @property
    def row_k(self) -> Any:
        return None if isinstance(self.k, int) else self.k

    def with_arrays(self, change: Callable[[Any], Any]) -> "Selection":
        """Each of its arrays has an entry for each row."""
        return Selection._make(each if isinstance(each, int | None) else change(each) for each in self)


class Grouping(NamedTuple):
    """What a job makes of the keys that tie. The fields are as in the C API, and the default is nothing."""

    columns: int = 0
    group_count: int | None = None
    ties: int = 0


@dataclass(slots=True)
class Job:
    # The keys come first.
    columns: list[Column]
    rows: Rows
    result_rows: Rows
    selection: Selection
    # They are flat, of int64 or uint32. Average ranks are floats.
    indices: Any = None
    grouping: Grouping = Grouping()  # noqa: RUF009
    # Groups have offsets. If only the keys tell how many there are, the C API's two result sizes follow.
    group_results: tuple[Any, ...] = ()

    @property
    def revision(self) -> int:
        """The first revision of the contract that has all that the job uses."""
        has_nulls = any(column.validity is not None and column.validity.size for column in self.columns)
        _, start, is_unsorted, lengths = self.selection
        if self.has_tests or self.grouping.columns or self.grouping.ties:
            return 3
        return 1 if start or is_unsorted or lengths is not None or has_nulls else 0

    @property
    def has_tests(self) -> bool:
        return any(column.order and column.order.tests for column in self.columns)

    @property
    def result_count(self) -> int:
        return self.result_rows.start(self.rows.count)

    def with_small_arrays(self, change: Callable[[Any], Any]) -> "Job":
        """Returns the same job, once the arrays that describe its rows have been through `change`."""
        if self.result_rows.offsets is None and self.selection.lengths is None:
            return self
        rows, result_rows = (
            r if r.offsets is None else Rows(r.count, r.length, change(r.offsets))
            for r in (self.rows, self.result_rows)
        )
        selection = self.selection.with_arrays(change)
        return Job(self.columns, rows, result_rows, selection, self.indices, self.grouping)

    def on(self, arrays: list[Array]) -> "Job":
        """A copy whose columns, and then whose results, are these bytes. A result may have spare room."""
        results, count = iter(arrays[len(self.columns) :]), self.result_count
        key_count = count if self.grouping.group_count is None else self.grouping.group_count
        columns = [
            Column(
                data,
                c.width,
                c.order,
                None if c.result is None else next(results)[: key_count * c.width],
                c.text_offsets,
                c.validity,
            )
            for c, data in zip(self.columns, arrays, strict=False)
        ]
        indices = None if self.indices is None else next(results).view(self.indices.dtype)[:count]
        return Job(columns, self.rows, self.result_rows, self.selection, indices, self.grouping, (*results,))

    def arrays(self) -> list[Array]:
        """Returns those that may be the caller's own."""
        arrays = [*(column.data for column in self.columns), *(c.result for c in self.columns), self.indices]
        return [array for array in (*arrays, *self.group_results) if array is not None]
