"""The columns and tables of pandas, Polars and Arrow. None of those libraries is required.

Each type of key has an exact rule, or is refused. A result is what the library's own `take` makes of the
order, so it keeps its type, and of a table only the key columns are ever read.
"""

import collections
import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from sortwire import _lazy
from sortwire._arrays.job import Array
from sortwire._columns import objects, scales
from sortwire._columns.keys import Argsort, KeyData, UnknownTypeError
from sortwire._columns.scales import Clock, NoScale, Scale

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


def _all_names(table: Any) -> list[Any]:
    return list(table.column_names if _library_of(type(table)) == "pyarrow" else table.columns)


def unique_names(table: Any) -> list[Any]:
    return [name for name, count in collections.Counter(_all_names(table)).items() if count == 1]


def names_in(table: Any, given: Any, keyword: str) -> list[Any]:
    """Takes the argument of that keyword: a name, or a list of names. They come as the table has them."""
    known = _all_names(table)
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    if isinstance(given, set | frozenset | dict):
        raise TypeError(
            f"{keyword} is a {type(given).__name__}; expected a name, or a list of names in order"
        )
    if not (names := [given] if is_one or (isinstance(given, tuple) and given in known) else list(given)):
        raise ValueError(f"{keyword} is empty; expected the names of one or more columns")
    for name in names:
        if (count := known.count(name)) != 1:
            raise ValueError(
                f"{keyword} names {name!r}, and the table has {count or 'no'} such columns; it has {known}"
            )
    return [known[known.index(name)] for name in names]


def select(table: Any, names: list[Any]) -> Any:
    return table.select(names) if _library_of(type(table)) == "pyarrow" else table[names]


def title_of(name: Any) -> str:
    return f"the column {name!r}"


def value_at(column: Any, position: int) -> Any:
    return getattr(column, "iloc", column)[position]


def snapshot(table: Any) -> Any:
    """A copy that later changes to the table leave alone, and from which a few rows are quick to take."""
    library = _library_of(type(table))
    if library == "pandas":
        # From release 3 on, pandas copies a column only when it is written to.
        return table.copy(deep=int(_lazy.load("pandas").__version__.partition(".")[0]) < 3)
    if library == "polars":
        return table.rechunk()
    return table.combine_chunks() if hasattr(table, "combine_chunks") else table


def _type_of(column: Any) -> Any:
    return column.type if _library_of(type(column)) == "pyarrow" else column.dtype


def keys_of(column: Any, name: str, argsort: Argsort) -> list[KeyData]:
    """One key column, or several that sort as it does."""
    library, kind, scale = _library_of(type(column)), _type_of(column), None
    if library == "pandas":
        if hasattr(type(column), "levels"):
            levels = map(column.get_level_values, range(column.nlevels))
            return [part for level in levels for part in keys_of(level, name, argsort)]
        column = column if isinstance(kind, np.dtype) else getattr(column, "array", column)
        if (keys := _pandas_keys(column, name)) is not None:
            return [keys]
        column = column.__arrow_array__() if hasattr(column, "__arrow_array__") else None
    elif library == "polars" and type(kind).__name__ in ("Enum", "Object"):
        # Arrow would see an object as the bytes of its address.
        column = column.to_physical() if type(kind).__name__ == "Enum" else None
        scale = scales.of_categories(lambda: kind.categories, is_ordered=True)
    if column is not None:
        with contextlib.suppress(UnknownTypeError):
            parts: list[KeyData] = _lazy.load("sortwire._columns.arrow").keys_of(column, argsort)
            parts[0].scale = scale or parts[0].scale
            return parts
    raise TypeError(
        f"cannot sort {name}, whose type is {kind}; expected keys that are numbers, times or text"
    )


def _pandas_keys(column: Any, name: str) -> KeyData | None:
    """Whatever pandas counts as missing is a null. It is None for a type that NumPy does not hold."""
    dtype = column.dtype
    kind = type(dtype).__name__
    scale: Scale | NoScale | None = None
    if kind == "CategoricalDtype":
        values, scale = column.codes, scales.of_categories(lambda: dtype.categories, is_ordered=dtype.ordered)
    elif kind == "DatetimeTZDtype":
        values, scale = column.view("i8"), scales.of_times(Clock.ZONED, dtype.unit)
    elif kind == "PeriodDtype":
        values, scale = column.view("i8"), NoScale.OPAQUE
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
        else KeyData(values, scale=scale).only_where(is_valid)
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
