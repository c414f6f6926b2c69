"""The columns and tables of pandas, Polars and Arrow. None of those libraries is required.

Each type of key has an exact rule, or is refused. A result is what the library's own `take` makes of the
order, so it keeps its type, and of a table only the key columns are ever read.
"""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from sortwire import _lazy
from sortwire._arrays.job import Array
from sortwire._columns import objects
from sortwire._columns.keys import Argsort, KeyData, UnknownTypeError

_LIBRARIES = {"pandas", "polars", "pyarrow"}


def _library_of(kind: type) -> str | None:
    return next(
        (name for base in kind.__mro__ if (name := base.__module__.partition(".")[0]) in _LIBRARIES), None
    )


def column_or_table(value: Any) -> Any:
    """It is None for anything else. A query or a stream is read once, since its rows may not come again."""
    if (
        _library_of(type(value))
        and hasattr(value, "__len__")
        and (hasattr(value, "take") or hasattr(value, "to_arrow"))
    ):
        return value
    if not hasattr(type(value), "__arrow_c_stream__"):
        return None
    pyarrow = _lazy.load("pyarrow")
    column = pyarrow.chunked_array(value)
    if not pyarrow.types.is_struct(column.type):
        return column
    return pyarrow.Table.from_arrays(column.flatten(), schema=pyarrow.schema(column.type))


def is_table(value: Any) -> bool:
    return hasattr(type(value), "columns")


def has_two_dimensions(value: Any) -> bool:
    return is_table(value) or _holds_arrays(value)


def _holds_arrays(column: Any) -> bool:
    return _library_of(type(column)) == "polars" and hasattr(column.dtype, "size")


def named_columns(table: Any, by: Any) -> list[tuple[str, Any]]:
    """Each comes with what a message calls it."""
    known = list(table.column_names if _library_of(type(table)) == "pyarrow" else table.columns)
    is_one = (
        isinstance(by, str | bytes) or not isinstance(by, Iterable) or (isinstance(by, tuple) and by in known)
    )
    if isinstance(by, set | frozenset | dict):
        raise TypeError(f"by is a {type(by).__name__}; expected a name, or a list of names in order")
    if not (names := [by] if is_one else list(by)):
        raise ValueError("by is empty; expected the names of one or more columns")
    for name in names:
        if (count := known.count(name)) != 1:
            raise ValueError(
                f"by names {name!r}, and the table has {count or 'no'} such columns; it has {known}"
            )
    return [(f"the column {name!r}", table[known[known.index(name)]]) for name in names]


def _type_of(column: Any) -> Any:
    return column.type if _library_of(type(column)) == "pyarrow" else column.dtype


def keys_of(column: Any, name: str, argsort: Argsort) -> list[KeyData]:
    """One key column, or several that sort as it does."""
    library, kind = _library_of(type(column)), _type_of(column)
    if library == "pandas":
        if hasattr(type(column), "levels"):
            levels = map(column.get_level_values, range(column.nlevels))
            return [part for level in levels for part in keys_of(level, name, argsort)]
        column = column if isinstance(kind, np.dtype) else getattr(column, "array", column)
        if keys := _pandas_keys(column, name):
            return [keys]
        column = column.__arrow_array__() if hasattr(column, "__arrow_array__") else None
    elif library == "polars" and type(kind).__name__ in ("Enum", "Object"):
        # Arrow would see an object as the bytes of its address.
        column = column.to_physical() if type(kind).__name__ == "Enum" else None
    if column is not None:
        with contextlib.suppress(UnknownTypeError):
            parts: list[KeyData] = _lazy.load("sortwire._columns.arrow").keys_of(column, argsort)
            return parts
    raise TypeError(
        f"cannot sort {name}, whose type is {kind}; expected keys that are numbers, times or text"
    )


def _pandas_keys(column: Any, name: str) -> KeyData | None:
    """Whatever pandas counts as missing is a null. It is None for a type that NumPy does not hold."""
    dtype = column.dtype
    kind = type(dtype).__name__
    if kind == "CategoricalDtype":
        values = column.codes
    elif kind in ("DatetimeTZDtype", "PeriodDtype"):
        values = column.view("i8")
    elif isinstance(dtype, np.dtype) or kind == "NumpyEADtype" or getattr(dtype, "storage", None) == "python":
        values = np.asarray(column)
    elif kind != "ArrowDtype" and hasattr(dtype, "numpy_dtype"):
        values = column.to_numpy(dtype.numpy_dtype, na_value=0)
    else:
        return None
    is_valid = ~np.asarray(column.isna())
    return (
        objects.keys_of(values, name, is_valid)
        if values.dtype == object
        else KeyData(values).only_where(is_valid)
    )


def array_of(value: Any, name: str) -> Array:
    """A column, a column of arrays or a table as one NumPy array, if that changes no value and no order."""
    if is_table(value):
        columns = [c for _, c in value.items()] if hasattr(value, "items") else value.columns
        columns = value.get_columns() if hasattr(value, "get_columns") else columns
        own = [array_of(column, f"column {i} of {name}") for i, column in enumerate(columns)]
        if len({(array.dtype.kind in "biuf" or array.dtype.kind, array.ndim) for array in own}) == 1:
            stacked = np.stack(own, 1)
            if all(objects.is_same(array, stacked[:, i]) for i, array in enumerate(own)):
                return stacked
        raise TypeError(
            f"{name} is a table whose columns have no one type that holds them exactly; pass a tuple of its "
            "columns, or to sort its rows, name the key columns with `by`"
        )
    kind = _type_of(value)
    if _holds_arrays(value) and not value.null_count():
        entries = array_of(value.explode(), name)
        return entries.reshape(len(value), kind.size, *entries.shape[1:])
    if isinstance(kind, np.dtype) and kind.kind != "O":
        return np.asarray(value)
    if np.any(np.asarray(value.isna() if hasattr(value, "isna") else value.is_null())):
        raise TypeError(
            f"{name} has nulls, which NumPy cannot hold; fill them, or to sort with nulls, pass a masked "
            "array or a flat column of Arrow, pandas or Polars"
        )
    inner = getattr(kind, "pyarrow_dtype", kind)
    is_nested = getattr(inner, "num_fields", 0) or getattr(inner, "is_nested", bool)()
    if is_nested or getattr(inner, "ordered", False) or type(kind).__name__ in ("CategoricalDtype", "Enum"):
        raise TypeError(
            f"{name} has the type {kind}, whose values or order NumPy would change; pass a tuple of its "
            "fields, or the codes of its categories"
        )
    return np.asarray(value)


def take(value: Any, positions: Array) -> Any:
    library = _library_of(type(value))
    if library == "polars":
        return value[positions]
    if library == "pandas":
        return value.take(positions)
    if is_table(value):
        return type(value).from_arrays(
            [take(column, positions) for column in value.columns], schema=value.schema
        )
    pyarrow = _lazy.load("pyarrow")
    try:
        return value.take(positions)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError, pyarrow.ArrowCapacityError):
        chunks = _lazy.load("sortwire._columns.arrow_take").take(value, positions)
    if isinstance(value, pyarrow.ChunkedArray) or len(chunks) > 1:
        return pyarrow.chunked_array(chunks, value.type)
    return chunks[0]
