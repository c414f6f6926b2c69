"""Python's own objects as keys, with no number rounded and no time cut short."""

import datetime
import decimal
import itertools
import numbers
from typing import Any

import numpy as np

from sortwire._arrays.job import Array
from sortwire._columns.keys import KeyData, text_of_objects
from sortwire._columns.scales import NoScale, plain

_NUMPY_TIMES = (np.datetime64, np.timedelta64)
# Python compares these exactly, or refuses to.
_COMPARABLE = (numbers.Rational, float, decimal.Decimal, datetime.date, datetime.time, datetime.timedelta)


def is_same(original: Array, converted: Array) -> bool:
    """Whether a change of type has kept every value."""
    kinds = original.dtype.kind + converted.dtype.kind
    if original.dtype == converted.dtype:
        return True
    if kinds[0] != kinds[1] and not set(kinds) <= set("biuf"):
        # No time at all is the same in every unit.
        return kinds == "im" and not original.any()
    with np.errstate(invalid="ignore"):
        return bool(np.all((converted.astype(original.dtype) == original) | (original != original)))


def array_of(items: Any, leaves: list[Any], name: str) -> Array:
    """Takes nested lists, and the scalars and arrays in them. It is of objects if no one type holds them."""
    # NumPy's own strings would all take the room of the longest, and lose the zero bytes at their ends.
    if any(issubclass(kind, str | bytes) for kind in set(map(type, leaves))):
        return np.array(items, object)
    try:
        array = np.asarray(items)
        if array.dtype.kind in "mM" and not all(
            is_same(leaf, leaf.astype(array.dtype)) for leaf in map(np.asarray, leaves)
        ):
            raise OverflowError
    except ValueError:
        raise ValueError(
            f"{name} has rows of different lengths; pass one flat list, with `offsets` to mark its rows"
        ) from None
    except OverflowError:
        raise ValueError(
            f"{name} mixes types or units of time, and the one that NumPy picks does not hold them all "
            "exactly; pass one array, of a type that does"
        ) from None
    # Among floats, NumPy rounds large integers.
    may_be_rounded = array.dtype == np.float64 and (np.isfinite(array) & (np.abs(array) >= 2**53)).any()
    return np.array(items, object) if may_be_rounded and set(map(type, leaves)) != {float} else array


def keys_of(objects: Array, name: str, is_valid: Array | None = None) -> KeyData:
    """Takes a flat array. A null is None, or a StringDType's own."""
    items = objects.tolist()
    null = getattr(objects.dtype, "na_object", None)
    is_present = np.fromiter((item is not null or isinstance(null, str) for item in items), bool, len(items))
    is_valid = is_present if is_valid is None else is_valid & is_present
    items = list(itertools.compress(items, is_valid))
    kinds = set(map(type, items))

    def are_all(allowed: Any) -> bool:
        return all(issubclass(kind, allowed) for kind in kinds)

    if are_all(str) or are_all(bytes):
        return text_of_objects(items, is_valid)
    valid = (
        array_of(items, items, name) if are_all((int, float, np.number, np.bool_, *_NUMPY_TIMES)) else objects
    )
    if is_ranked := valid.dtype.kind in "OT":
        try:
            valid = _ranks_of(items)
        except (TypeError, ArithmeticError):
            names = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise TypeError(
                f"cannot sort {name}, which has objects of type {names}; expected str, bytes, numbers or "
                "times that can be compared with each other, and None for a null"
            ) from None
    values = np.zeros(len(is_valid), valid.dtype)
    values[is_valid] = valid
    return KeyData(values, scale=NoScale.RANKS if is_ranked else None).only_where(is_valid)


def _ranks_of(items: list[Any]) -> Array:
    """They are floats, so that a NaN or a NaT can stay one."""
    items = list(map(plain, items))
    if not all(
        issubclass(kind, _COMPARABLE) and not issubclass(kind, _NUMPY_TIMES) for kind in set(map(type, items))
    ):
        raise TypeError
    ranks = {item: rank for rank, item in enumerate(sorted({item for item in items if item == item}))}
    return np.fromiter((ranks.get(item, np.nan) for item in items), np.float64, len(items))


def values_of(items: list[Any], shape: tuple[int, ...]) -> Array:
    """The objects, whatever they are, that lie as deep in nested lists as keys of this shape do."""
    level = [items]
    for length in shape:
        if any(not hasattr(row, "__len__") or len(row) != length for row in level):
            raise ValueError(
                f"a list of values does not have one entry for each key; the keys have shape {shape}"
            )
        level = list(itertools.chain.from_iterable(level))
    return np.fromiter(level, object, len(level)).reshape(shape)


def list_of(array: Array) -> Any:
    # `tolist` would turn fine times into integers, and NaT into None.
    if array.dtype.kind in "mM":
        array = np.fromiter(array.flat, object, array.size).reshape(array.shape)
    return array.tolist()
