"""Cuts a job between its rows, into parts that can travel apart. The C++ client has the same rules."""

import bisect

import numpy as np

from sortwire._arrays.job import Array, Column, Job, Rows

_OFFSET_BYTES = 8
# A part should repay a call of its own, and fit most servers' memory.
_LEAST_PART_BYTES, _MOST_PART_BYTES = 2 << 20, 32 << 20


def kind_of(job: Job) -> tuple[object, ...]:
    """Jobs of one kind take much the same path through a server."""
    _, start, is_unsorted, lengths = job.selection
    return (
        *((rows.length.bit_length(), rows.offsets is None) for rows in (job.rows, job.result_rows)),
        *((column.width, column.result is None) for column in job.columns),
        *(job.indices is None, lengths is None and not job.has_tests, start.bit_length(), is_unsorted),
        job.grouping.ties,
    )


def cut(job: Job, connection_count: int) -> list[Job]:
    """There is a part for each connection, as far as the limits on their size allow."""
    if job.rows.count == 1:
        return [job]
    texts = [column for column in job.columns if column.text_offsets is not None]
    input_width = sum(c.width if c.text_offsets is None else _OFFSET_BYTES for c in job.columns)
    result_width = sum(column.width for column in job.columns if column.result is not None)
    result_width += 0 if job.indices is None else job.indices.itemsize
    row_width = _OFFSET_BYTES * (
        2 * (job.result_rows.offsets is not None) + (job.selection.lengths is not None)
    )

    def bytes_before(row: int) -> int:
        keys = job.rows.start(row)
        fixed = keys * input_width + job.result_rows.start(row) * result_width + row * row_width
        return fixed + sum(_start_of(text, keys) for text in texts)

    total = bytes_before(job.rows.count)
    target = min(max(-(-total // connection_count), _LEAST_PART_BYTES), _MOST_PART_BYTES)
    if total <= target:
        return [job]
    parts, begin = [], 0
    while begin < job.rows.count:
        limit = bytes_before(begin) + target
        end = bisect.bisect_right(range(job.rows.count + 1), limit, begin + 2, key=bytes_before) - 1
        parts.append(_part_of(job, begin, end))
        begin = end
    return parts


def halves_of(job: Job) -> list[Job]:
    middle = job.rows.count // 2
    return [_part_of(job, 0, middle), _part_of(job, middle, job.rows.count)]


def _start_of(column: Column, key: int) -> int:
    return key * column.width if column.text_offsets is None else int(column.text_offsets[key])


def _part_of(job: Job, begin: int, end: int) -> Job:
    first_key, end_key = job.rows.start(begin), job.rows.start(end)

    def rows_of(rows: Rows) -> Rows:
        offsets = None if rows.offsets is None else rows.offsets[begin : end + 1] - rows.offsets[begin]
        return Rows(end - begin, rows.length, offsets)

    def result_of(array: Array | None, width: int) -> Array | None:
        rows = job.result_rows
        return None if array is None else array[rows.start(begin) * width : rows.start(end) * width]

    def column_of(whole: Column) -> Column:
        data = whole.data[_start_of(whole, first_key) : _start_of(whole, end_key)]
        piece = Column(data, whole.width, whole.order, result_of(whole.result, whole.width))
        if whole.text_offsets is not None:
            piece.text_offsets = whole.text_offsets[first_key : end_key + 1] - _start_of(whole, first_key)
        if whole.validity is not None:
            bits = np.unpackbits(whole.validity[first_key // 8 : end_key // 8 + 1], bitorder="little")
            piece.validity = np.packbits(bits[first_key % 8 :][: end_key - first_key], bitorder="little")
        return piece

    columns, selection = (
        list(map(column_of, job.columns)),
        job.selection.with_arrays(lambda each: each[begin:end]),
    )
    indices = result_of(job.indices, 1)
    return Job(columns, rows_of(job.rows), rows_of(job.result_rows), selection, indices, job.grouping)
