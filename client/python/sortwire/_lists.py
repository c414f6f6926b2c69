"""Python lists as arrays, with no number rounded and no object changed."""

import itertools
import numbers
from typing import Any

import numpy as np

from sortwire._extent import Array
from sortwire._operand import Operand, refuse_masked


class ListOperand(Operand):
    def answer(self, result: Array) -> Any:
        # `tolist` would turn fine times into integers, and NaT into None.
        if result.dtype.kind in "mM":
            result = np.fromiter(result.flat, object, result.size).reshape(result.shape)
        return result.tolist()


def numbers_of(items: list[Any], name: str) -> ListOperand:
    try:
        array = np.asarray(items)
    except ValueError:
        raise ValueError(
            f"{name} has rows of different lengths; pass one flat list, with `offsets` to mark its rows"
        ) from None
    rows = [items]
    for _ in range(array.ndim - 1):
        rows = list(itertools.chain.from_iterable(rows))
        for row in rows:
            refuse_masked(row, f"a row of {name}")
    # Among floats, or past 64 bits, NumPy rounds integers or leaves them as objects.
    if array.dtype == object or (array.dtype == np.float64 and (np.abs(array) >= 2**53).any()):
        array = _exactly(np.array(items, object), name)
    return ListOperand(array)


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


def objects_of(items: list[Any], shape: tuple[int, ...], name: str) -> ListOperand:
    """The objects, whatever they are, that lie as deep in nested lists as keys of this shape do."""
    level = [items]
    for length in shape:
        if any(not hasattr(row, "__len__") or len(row) != length for row in level):
            raise ValueError(f"{name} does not have one entry for each key; the keys have shape {shape}")
        level = list(itertools.chain.from_iterable(level))
    return ListOperand(np.fromiter(level, object, len(level)).reshape(shape))
