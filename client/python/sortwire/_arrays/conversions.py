"""Other libraries' arrays and tables as NumPy arrays, with no value changed and no order lost.

NumPy converts whatever it is given without a word: a null becomes NaN, and a table gets one type for all its
columns. None of those libraries is imported here, so they are known by what they can do.
"""

from typing import Any

import numpy as np

from sortwire._arrays.job import Array


def array_of(value: Any, name: str, *, is_key: bool) -> Array:
    array = np.asanyarray(value)
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(
            f"{name} is a masked array, whose mask would be lost here; pass a.filled(...), or to sort with "
            "nulls, one masked array as the keys"
        )
    array = np.asarray(array)
    if hasattr(getattr(value, "dtype", None), "pyarrow_dtype"):
        value = getattr(value, "array", value).__arrow_array__()
    if columns := _columns_of(value):
        for i, column in enumerate(columns):
            # pandas keeps each value as an object of its own kind, unless Arrow has converted it already.
            if array.dtype == object and hasattr(value, "iloc") and not _is_nested(column):
                continue
            own = array_of(column, f"column {i} of {name}", is_key=is_key)
            if array.shape != (*own.shape, len(columns)) or not is_same(own, array[:, i]):
                raise TypeError(
                    f"{name} is a table whose columns have no one type that holds them exactly; pass a tuple "
                    "of its columns, or to sort its rows, name the key columns with `by`"
                )
    elif _loses_nulls(value, array):
        raise TypeError(
            f"{name} has nulls, which NumPy cannot hold; fill them, or to sort with nulls, pass a masked "
            "array or a flat column of Arrow, pandas or Polars"
        )
    elif is_key and _has_own_order(value):
        raise TypeError(
            f"{name} has categories whose order is not that of their values; pass their codes, such as "
            "a.cat.codes, or to sort by value, np.asarray(a)"
        )
    return array


def is_same(original: Array, converted: Array) -> bool:
    """Whether a change of type has kept every value."""
    kinds = original.dtype.kind + converted.dtype.kind
    if original.dtype == converted.dtype:
        return True
    if kinds[1] == "O":
        return bool(np.all((converted == original) | (original != original)))
    if kinds[0] != kinds[1] and not set(kinds) <= set("biufcV"):
        return False
    with np.errstate(invalid="ignore"):
        back = (converted if kinds[0] == "c" or kinds[1] != "c" else converted.real).astype(original.dtype)
    return bool(np.all((back == original) | (original != original)))


def _columns_of(value: Any) -> list[Any] | None:
    """Of a table."""
    if hasattr(value, "struct") and hasattr(getattr(value, "dtype", None), "fields") and value.dtype.fields:
        value = value.struct.unnest()
    if hasattr(value, "iloc") and hasattr(value, "columns"):
        return [column for _, column in value.items()]
    if hasattr(value, "get_columns"):
        return list(value.get_columns())
    return list(value.columns) if hasattr(value, "num_columns") else None


def _loses_nulls(value: Any, array: Array) -> bool:
    dtype = getattr(value, "dtype", None)
    if _is_nested(value):
        return _has_gaps_among_numbers(value)
    # None and pd.NA stay what they are among objects.
    if array.dtype == object:
        return False
    if hasattr(value, "is_null"):
        return bool(np.any(np.asarray(value.is_null())))
    # Where pandas marks a gap with NaN or NaT, NumPy has the same.
    if hasattr(dtype, "categories") or type(getattr(dtype, "na_value", None)).__name__ == "NAType":
        return bool(value.isna().any())
    return array.dtype.kind == "f" and getattr(dtype, "kind", "f") in "iu"


def _is_nested(value: Any) -> bool:
    """Arrow's and Polars' lists and structs, whose own entries may be null."""
    dtype = getattr(value, "dtype", None)
    if hasattr(dtype, "is_nested"):
        return bool(value.dtype.is_nested())
    return bool(getattr(getattr(dtype, "pyarrow_dtype", getattr(value, "type", None)), "num_fields", 0))


def _has_gaps_among_numbers(value: Any) -> bool:
    """A null list or text becomes None, but one null number makes floats of all those beside it."""
    if _is_nested(value):
        return any(map(_has_gaps_among_numbers, _parts_of(value)))
    return bool(np.any(np.asarray(value.is_null()))) and np.asarray(value).dtype != object


def _parts_of(nested: Any) -> list[Any]:
    """The chunks of an Arrow array, the fields of structs, or the entries of all lists."""
    if hasattr(nested, "chunks"):
        return list(nested.chunks)
    if hasattr(nested, "field"):
        return [nested.field(i) for i in range(nested.type.num_fields)]
    if hasattr(nested, "values"):
        return [nested.values]
    if hasattr(nested.dtype, "fields"):
        return list(nested.struct.unnest())
    return [(nested if hasattr(nested.dtype, "size") else nested.filter(nested.list.len() > 0)).explode()]


def _has_own_order(value: Any) -> bool:
    categories: Any = getattr(getattr(value, "dtype", None), "categories", None)
    return not getattr(categories, "is_monotonic_increasing", True)
