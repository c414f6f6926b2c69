"""The columns and tables of Arrow, pandas and Polars. None of those libraries is required.

Keys are read through Arrow's C interface. A result is what the library's own `take` makes of the order, so it
keeps its type, and of a table only the key columns are ever read.
"""

import contextlib
from typing import Any

import numpy as np

from sortwire._arrays.conversions import array_of
from sortwire._arrays.job import Array
from sortwire._arrays.keys import KeyData
from sortwire._arrays.operand import Operand


class ColumnOperand(Operand):
    def __init__(self, column: Any, name: str) -> None:
        self.column, self.name, self.shape = column, name, (len(column),)

    def keys(self) -> "Array | list[KeyData]":
        """A NumPy array if that is what the column holds."""
        dtype = getattr(self.column, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return np.asarray(self.column)
        from sortwire._arrays import arrow

        # Arrow orders categories by their values. So does Polars, unless they are an Enum.
        by_codes = type(dtype).__name__ in ("CategoricalDtype", "Enum")
        return arrow.keys_of(_exportable(self.column), self.name, by_codes=by_codes)

    def take(self, positions: Array) -> Any:
        return self.column.take(positions) if hasattr(self.column, "take") else self.column[positions]


class KeyedTable:
    """A table, with the columns that `by` names."""

    def __init__(self, table: Any, by: Any) -> None:
        if not (is_column_or_table(table) and _is_table(table)):
            raise TypeError(
                f"by is for a pandas, Polars or Arrow table, and this is a {type(table).__name__}"
            )
        known = list(getattr(table, "column_names", table.columns))
        names = by if isinstance(by, list) or (isinstance(by, tuple) and by not in known) else [by]
        if not names:
            raise ValueError("by is empty; expected the names of one or more columns")
        for name in names:
            if (count := known.count(name)) != 1:
                raise ValueError(
                    f"by names {name!r}, and the table has {count or 'no'} such columns; it has {known}"
                )
        self.whole = ColumnOperand(table, "the table")
        self.keys = [ColumnOperand(table[name], f"the column {name!r}") for name in names]


def keyed(keys: Any, by: Any) -> Any:
    return keys if by is None else KeyedTable(keys, by)


def is_column_or_table(value: Any) -> bool:
    speaks_arrow = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    return (speaks_arrow or _is_from_pandas(value)) and hasattr(value, "__len__")


def operand_of(value: Any, name: str, *, is_key: bool, prefers_numpy: bool) -> Operand:
    """Without `by`, keys that are a table or lists are the rows of one array."""
    if is_key and (_is_table(value) or _holds_lists(value)):
        return Operand(array_of(value, name, is_key=True))
    if prefers_numpy and not (is_key and _holds_objects(value)):
        # Otherwise NumPy would lose something. The IndexError is pyarrow's, for a dictionary of nulls alone.
        with contextlib.suppress(TypeError, IndexError):
            array = array_of(value, name, is_key=is_key)
            if not (is_key and array.dtype == object):
                return Operand(array)
    return ColumnOperand(value, name)


def _is_from_pandas(value: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(value).__mro__)


def _is_table(value: Any) -> bool:
    return hasattr(type(value), "columns")


def _holds_objects(column: Any) -> bool:
    """Asked of none of its entries, because converting text is slow."""
    return np.asarray(getattr(column, "iloc", column)[:0]).dtype.kind in "OSU"


def _holds_lists(column: Any) -> bool:
    if _is_from_pandas(column) and not hasattr(column.dtype, "pyarrow_dtype"):
        return False
    from sortwire._arrays import arrow

    return arrow.is_nested(_exportable(column))


def _exportable(column: Any) -> Any:
    """pandas speaks Arrow only through pyarrow, and before version 3 a Series cannot ask it."""
    if not _is_from_pandas(column):
        return column
    import pyarrow

    return pyarrow.array(column, from_pandas=True)
