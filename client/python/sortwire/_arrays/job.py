"""The one job that every operation is a spelling of: flat arrays in, flat arrays out."""

import bisect
from dataclasses import dataclass, replace

from sortwire._transport.array_slice import Array
from sortwire.v1 import data_pb2

_OFFSET_BYTES = 8


@dataclass(slots=True)
class Rows:
    count: int
    # For ragged rows, no less than the longest.
    length: int
    # For ragged rows: count + 1 of int64.
    offsets: Array | None = None

    def start(self, row: int) -> int:
        return row * self.length if self.offsets is None else int(self.offsets[row])

    def between(self, begin: int, end: int) -> "Rows":
        offsets = None if self.offsets is None else self.offsets[begin : end + 1] - self.offsets[begin]
        return Rows(end - begin, self.length, offsets)


@dataclass(slots=True)
class Order:
    type: data_pb2.KeyType
    direction: data_pb2.Direction
    nan_order: data_pb2.NanOrder


@dataclass(slots=True)
class Column:
    """Both arrays are of bytes. Values have no order."""

    data: Array
    width: int
    order: Order | None = None
    result: Array | None = None


@dataclass(slots=True)
class Job:
    # The keys come first.
    columns: list[Column]
    rows: Rows
    result_rows: Rows
    # For a top-k. An array has an int64 for each row.
    k: int | Array | None = None
    # Flat, of int64 or uint32.
    indices: Array | None = None

    def arrays(self) -> list[Array]:
        """Those that may be the caller's own."""
        arrays = [*(column.data for column in self.columns), *(c.result for c in self.columns), self.indices]
        return [array for array in arrays if array is not None]

    def kind(self) -> tuple[object, ...]:
        """Jobs of one kind take much the same path through a server."""
        return (
            *((rows.length.bit_length(), rows.offsets is None) for rows in (self.rows, self.result_rows)),
            *((column.width, column.result is None) for column in self.columns),
            self.indices is None,
        )

    def cut(self, connection_count: int) -> list["Job"]:
        """A part for each connection, of a size that repays a call and that most servers have room for."""
        if self.rows.count == 1:
            return [self]
        input_width = sum(column.width for column in self.columns)
        result_width = sum(column.width for column in self.columns if column.result is not None)
        result_width += 0 if self.indices is None else self.indices.itemsize
        row_width = 0 if self.result_rows.offsets is None else 2 * _OFFSET_BYTES

        def bytes_before(row: int) -> int:
            return (
                self.rows.start(row) * input_width
                + self.result_rows.start(row) * result_width
                + row * row_width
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
                column,
                data=piece(column.data, self.rows, column.width),
                result=None
                if column.result is None
                else piece(column.result, self.result_rows, column.width),
            )
            for column in self.columns
        ]
        return Job(
            columns,
            self.rows.between(begin, end),
            self.result_rows.between(begin, end),
            self.k if self.k is None or isinstance(self.k, int) else self.k[begin:end],
            None if self.indices is None else piece(self.indices, self.result_rows, 1),
        )
