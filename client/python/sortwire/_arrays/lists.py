"""Python lists as arrays, with no number rounded and no object changed."""

import itertools
import numbers
from typing import Any

import numpy as np

from sortwire._arrays.conversions import array_of, is_same
from sortwire._arrays.job import Array
from sortwire._arrays.keys import KeyData, text_of_objects
from sortwire._arrays.operand import Operand


class ListOperand(Operand):
    def answer(self, result: Array) -> Any:
        # `tolist` would turn fine times into integers, and NaT into None.
        if result.dtype.kind in "mM":
            result = np.fromiter(result.flat, object, result.size).reshape(result.shape)
        return result.tolist()


def numbers_of(items: list[Any], name: str, *, is_key: bool) -> Array:
    pieces = _pieces_of(items, name, is_key=is_key)
    # NumPy's own strings would all take the room of the longest, and lose the zero bytes at their ends.
    if is_key and isinstance(next(itertools.chain.from_iterable(pieces), None), str | bytes):
        return np.array(items, object)
    try:
        array = np.asarray(items)
    except ValueError:
        raise ValueError(
            f"{name} has rows of different lengths; pass one flat list, with `offsets` to mark its rows"
        ) from None
    except OverflowError:
        raise _no_one_type(name) from None
    # Among floats, or past 64 bits, NumPy rounds integers or leaves them as objects.
    if array.dtype == object or (array.dtype == np.float64 and (np.abs(array) >= 2**53).any()):
        return _exactly(np.array(items, object), name)
    if array.dtype.kind not in "biuf":
        for piece in map(np.asarray, itertools.chain.from_iterable(pieces)):
            if not _fits(piece, array.dtype):
                raise _no_one_type(name)
    return array


def _pieces_of(items: Any, name: str, *, is_key: bool) -> list[Any]:
    """The innermost lists. Other libraries' arrays among them must convert exactly too."""
    kinds = set(map(type, items))
    if all(issubclass(kind, numbers.Number | np.generic | str | bytes | None) for kind in kinds):
        return [items]
    pieces = []
    for item in items:
        if isinstance(item, list | tuple):
            pieces += _pieces_of(item, name, is_key=is_key)
        else:
            pieces.append([array_of(item, f"a row of {name}", is_key=is_key)])
    return pieces


def _fits(piece: Array, dtype: np.dtype[Any]) -> bool:
    # No time at all is the same in every unit.
    if dtype.kind == "m" and piece.dtype.kind == "i" and not piece.any():
        return True
    try:
        return piece.dtype == dtype or is_same(piece, piece.astype(dtype))
    except OverflowError:
        return False


def _no_one_type(name: str) -> ValueError:
    return ValueError(
        f"{name} mixes types or units of time, and the one that NumPy picks does not hold them all exactly; "
        "pass one array, of a type that does"
    )


def _exactly(objects: Array, name: str) -> Array:
    if not all(isinstance(item, numbers.Integral | float | np.floating) for item in objects.flat):
        return objects
    integers = [int(item) for item in objects.flat if isinstance(item, numbers.Integral)]
    if len(integers) == objects.size:
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(integers) and max(integers) <= np.iinfo(dtype).max:
                return np.array(integers, dtype).reshape(objects.shape)
    for integer in integers:
        if len(integers) == objects.size or integer.bit_length() > 1023 or float(integer) != integer:
            raise ValueError(
                f"none of int64, uint64 and float64 holds all the numbers in {name} exactly; to have them "
                "rounded, pass np.array(..., float)"
            )
    return objects.astype(np.float64)


def keys_of(objects: Array, name: str) -> KeyData:
    """Of a flat array of str, of bytes or of numbers. A null is None, or a StringDType's own."""
    items = objects.tolist()
    null = getattr(objects.dtype, "na_object", None)
    is_valid = np.fromiter((item is not null or isinstance(null, str) for item in items), bool, len(items))
    items = list(itertools.compress(items, is_valid))
    kinds = set(map(type, items))
    if any(all(issubclass(kind, text) for kind in kinds) for text in (str, bytes)):
        return text_of_objects(items, is_valid)
    if (
        not all(issubclass(kind, numbers.Real | np.bool_ | np.datetime64) for kind in kinds)
        or (valid := numbers_of(items, name, is_key=True)).dtype == object
    ):
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(
            f"cannot sort {name}, which has objects of type {names}; expected str, bytes or numbers, "
            "and None for a null"
        )
    values = np.zeros(len(is_valid), valid.dtype)
    values[is_valid] = valid
    return KeyData(values).only_where(is_valid)


def objects_of(items: list[Any], shape: tuple[int, ...], name: str) -> ListOperand:
    """The objects, whatever they are, that lie as deep in nested lists as keys of this shape do."""
    level = [items]
    for length in shape:
        if any(not hasattr(row, "__len__") or len(row) != length for row in level):
            raise ValueError(f"{name} does not have one entry for each key; the keys have shape {shape}")
        level = list(itertools.chain.from_iterable(level))
    return ListOperand(np.fromiter(level, object, len(level)).reshape(shape))
