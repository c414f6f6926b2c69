"""A table whose key columns are converted once, and kept where a server has them too."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from sortwire._arrays.job import BYTE, Array
from sortwire._columns import scales, tables
from sortwire._columns.comparable import comparable
from sortwire._columns.keys import Argsort, KeyData

_ALIGNMENT = 256


class UploadedTable:
    """What `Client.upload` makes of a table. It goes wherever a table does."""

    def __init__(self, table: Any, keys: dict[Any, KeyData], refusals: dict[Any, str]) -> None:
        self._table, self._keys, self._refusals = table, keys, refusals

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<sortwire.UploadedTable of {len(self)} rows, with the key columns {self.columns}>"

    @property
    def table(self) -> Any:
        """The table as it was uploaded, with all its columns."""
        return tables.snapshot(self._table)

    @property
    def columns(self) -> list[Any]:
        """The names of the columns that the server has."""
        return list(self._keys)


def own_table(uploaded: UploadedTable) -> Any:
    return uploaded._table


def keys_in(uploaded: UploadedTable, name: Any) -> KeyData:
    if name in uploaded._refusals:
        raise TypeError(uploaded._refusals[name])
    if name not in uploaded._keys:
        raise ValueError(
            f"the column {name!r} was not uploaded; add it to `columns`, which had {uploaded.columns}"
        )
    return uploaded._keys[name]


def upload(given: Any, columns: Any, argsort: Argsort, send: Callable[[Array], Array]) -> UploadedTable:
    """`send` takes over some bytes, and returns the view of them that a server knows.

    Without `columns`, it takes all that can be keys. Text travels as its ranks.
    """
    table = tables.snapshot(given)
    keys: dict[Any, KeyData] = {}
    refusals = {}
    for name in tables.unique_names(table) if columns is None else tables.names_in(table, columns, "columns"):
        column = table[name]
        try:
            parts = tables.keys_of(column, tables.title_of(name), argsort)
        except TypeError as error:
            if columns is not None:
                raise
            refusals[name] = str(error)
            continue
        keys[name] = comparable(parts, functools.partial(tables.value_at, column), argsort, may_be_text=False)

    arrays = [array for key in keys.values() for array in (_numbers_of(key), key.packed_validity())]
    moved = iter(_send_together(arrays, send))
    for name, key in keys.items():
        keys[name] = KeyData(
            next(moved), scale=key.scale or scales.of_type(key.type_name), validity=next(moved)
        )
    return UploadedTable(table, keys, refusals)


def _numbers_of(key: KeyData) -> Array:
    """A table's missing times are nulls, so the others are just integers."""
    values = key.values.astype(key.values.dtype.newbyteorder("="), copy=False)
    return values.view(np.int64) if values.dtype.kind in "mM" else values


def _send_together(arrays: list[Array | None], send: Callable[[Array], Array]) -> list[Any]:
    sizes = [0 if array is None else array.nbytes for array in arrays]
    *starts, total = [0, *itertools.accumulate(size + -size % _ALIGNMENT for size in sizes)]

    def views_in(memory: Array) -> list[Any]:
        places = zip(arrays, starts, sizes, strict=True)
        return [
            None if a is None else memory[start : start + size].view(a.dtype) for a, start, size in places
        ]

    # The gaps travel too, so they must hold nothing else of this process.
    memory = np.zeros(total, BYTE)
    for array, view in zip(arrays, views_in(memory), strict=True):
        if array is not None:
            view[:] = array
    return views_in(send(memory))
