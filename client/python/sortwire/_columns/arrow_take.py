"""Takes rows of the Arrow columns that pyarrow cannot: those with string views, or over 2 GiB of text."""

from typing import Any

import pyarrow as pa

from sortwire._arrays.job import Array

_FAILURES = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowCapacityError)


def _widened(kind: Any) -> Any:
    """Returns the same type, with 64-bit offsets to all its text."""
    if kind in (pa.string(), pa.string_view()):
        return pa.large_string()
    if kind in (pa.binary(), pa.binary_view()):
        return pa.large_binary()
    fields = [kind.field(i).with_type(_widened(kind.field(i).type)) for i in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type, keys_sorted=kind.keys_sorted)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(fields[0], kind.list_size)
    return pa.large_list(fields[0]) if pa.types.is_list(kind) or pa.types.is_large_list(kind) else kind


def _sliced(column: Any, positions: Array) -> list[Any]:
    """Any type can be sliced."""
    rows = [column.slice(position, 1) for position in positions.tolist()] or [column.slice(0, 0)]
    chunks = [chunk for row in rows for chunk in getattr(row, "chunks", [row])]
    return chunks if hasattr(column, "chunks") else [pa.concat_arrays(chunks)]


def take(column: Any, positions: Array) -> list[Any]:
    """Returns chunks of the column's own type."""
    # A cast would read the whole column.
    if len(positions) < len(column) // 1000:
        return _sliced(column, positions)
    try:
        wide = column.cast(_widened(column.type))
        wide = pa.concat_arrays(wide.chunks) if getattr(wide, "num_chunks", 0) else wide
        wide.take(positions[:1])
    except _FAILURES:
        return _sliced(column, positions)

    def narrowed(some: Array) -> list[Any]:
        try:
            taken = wide.take(some).cast(column.type)
        except _FAILURES:
            if len(some) < 2:
                raise
            return narrowed(some[: len(some) // 2]) + narrowed(some[len(some) // 2 :])
        return list(getattr(taken, "chunks", [taken]))

    return narrowed(positions)
