"""The one job that every operation is a spelling of: flat arrays in, flat arrays out.

Its arrays are all NumPy's, or all on one device.
"""

import bisect
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
BYTE = np.dtype(np.uint8)
# Numbered as in the protocol and the C API.
KEY_TYPES = {
    **{"int8": 1, "uint8": 2, "int16": 3, "uint16": 4, "int32": 5, "uint32": 6, "int64": 7, "uint64": 8},
    **{"float16": 9, "bfloat16": 10, "float32": 11, "float64": 12, "float8_e4m3fn": 13, "float8_e5m2": 14},
    **{"bool": 2, "datetime64": 7, "timedelta64": 7, "text": 15},
}
_OFFSET_BYTES = 8
# Of a top-k with one k: that k, its start, and whether it is sorted.
Top: TypeAlias = tuple[int, int, bool]


def bytes_of(array: Array) -> Array:
    """A flat view of a contiguous array."""
    return array.reshape(-1).view(BYTE)


@dataclass(slots=True)
class Rows:
    count: int
    # For ragged rows, no less than the longest.
    length: int
    # For ragged rows: count + 1 of int64.
    offsets: Any = None

    def start(self, row: int) -> int:
        return row * self.length if self.offsets is None else int(self.offsets[row])

    def between(self, begin: int, end: int) -> "Rows":
        offsets = None if self.offsets is None else self.offsets[begin : end + 1] - self.offsets[begin]
        return Rows(end - begin, self.length, offsets)


@dataclass(slots=True)
class Order:
    type: int
    descends: bool
    has_nans_greatest: bool
    has_nulls_first: bool = False


@dataclass(slots=True)
class Column:
    """NumPy's arrays here are of bytes. Values have no order."""

    data: Any
    width: int
    order: Order | None = None
    result: Any = None
    # For keys in host memory, laid out as in Arrow. Such keys are never asked back.
    text_offsets: Array | None = None
    validity: Array | None = None

    def start(self, key: int) -> int:
        """In bytes."""
        return key * self.width if self.text_offsets is None else int(self.text_offsets[key])

    def between(self, begin: int, end: int) -> "Column":
        """With no result."""
        piece = Column(self.data[self.start(begin) : self.start(end)], self.width, self.order)
        if self.text_offsets is not None:
            piece.text_offsets = self.text_offsets[begin : end + 1] - self.start(begin)
        if self.validity is not None:
            bits = np.unpackbits(self.validity[begin // 8 : end // 8 + 1], bitorder="little")
            piece.validity = np.packbits(bits[begin % 8 :][: end - begin], bitorder="little")
        return piece


@dataclass(slots=True)
class Job:
    # The keys come first.
    columns: list[Column]
    rows: Rows
    result_rows: Rows
    # For a top-k: an int, or an array with an int64 for each row.
    k: Any = None
    # Flat, of int64 or uint32.
    indices: Any = None
    # For equal rows: an int64 for each, past which its keys do not count.
    lengths: Any = None
    # For a top-k.
    start: int = 0
    is_unsorted: bool = False

    @property
    def revision(self) -> int:
        """The first revision of the contract that has all that the job uses."""
        has_nulls = any(column.validity is not None for column in self.columns)
        return 1 if self.start or self.is_unsorted or self.lengths is not None or has_nulls else 0

    @property
    def result_count(self) -> int:
        return self.result_rows.start(self.rows.count)

    def arrays(self) -> list[Array]:
        """Those that may be the caller's own."""
        arrays = [*(column.data for column in self.columns), *(c.result for c in self.columns), self.indices]
        return [array for array in arrays if array is not None]

    def kind(self) -> tuple[object, ...]:
        """Jobs of one kind take much the same path through a server."""
        return (
            *((rows.length.bit_length(), rows.offsets is None) for rows in (self.rows, self.result_rows)),
            *((column.width, column.result is None) for column in self.columns),
            *(self.indices is None, self.lengths is None, self.start.bit_length(), self.is_unsorted),
        )

    def cut(self, connection_count: int) -> list["Job"]:
        """A part for each connection, of a size that repays a call and that most servers have room for."""
        if self.rows.count == 1:
            return [self]
        texts = [column for column in self.columns if column.text_offsets is not None]
        input_width = sum(c.width if c.text_offsets is None else _OFFSET_BYTES for c in self.columns)
        result_width = sum(column.width for column in self.columns if column.result is not None)
        result_width += 0 if self.indices is None else self.indices.itemsize
        row_width = _OFFSET_BYTES * (2 * (self.result_rows.offsets is not None) + (self.lengths is not None))

        def bytes_before(row: int) -> int:
            return (
                self.rows.start(row) * input_width
                + self.result_rows.start(row) * result_width
                + row * row_width
                + sum(text.start(self.rows.start(row)) for text in texts)
            )

        total = bytes_before(self.rows.count)
        target = min(max(-(-total // connection_count), 2 << 20), 32 << 20)
        if total <= target:
            return [self]
        parts, begin = [], 0
        while begin < self.rows.count:
            limit = bytes_before(begin) + target
            end = bisect.bisect_right(range(self.rows.count + 1), limit, begin + 2, key=bytes_before) - 1
            parts.append(self._between(begin, end))
            begin = end
        return parts

    def halves(self) -> list["Job"]:
        middle = self.rows.count // 2
        return [self._between(0, middle), self._between(middle, self.rows.count)]

    def _between(self, begin: int, end: int) -> "Job":
        def piece(array: Array, rows: Rows, width: int) -> Array:
            return array[rows.start(begin) * width : rows.start(end) * width]

        columns = [
            replace(
                column.between(self.rows.start(begin), self.rows.start(end)),
                result=None
                if column.result is None
                else piece(column.result, self.result_rows, column.width),
            )
            for column in self.columns
        ]
        return replace(
            self,
            columns=columns,
            rows=self.rows.between(begin, end),
            result_rows=self.result_rows.between(begin, end),
            k=self.k if self.k is None or isinstance(self.k, int) else self.k[begin:end],
            indices=None if self.indices is None else piece(self.indices, self.result_rows, 1),
            lengths=None if self.lengths is None else self.lengths[begin:end],
        )
