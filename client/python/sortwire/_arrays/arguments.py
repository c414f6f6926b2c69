"""Checks the caller's arguments, and turns them into arrays and rows."""

import array
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortwire._arrays import lists
from sortwire._arrays.conversions import array_of
from sortwire._arrays.job import Rows
from sortwire._arrays.operand import Operand, is_tensor, name_of
from sortwire._transport.array_slice import Array

_INDEX_TYPES = {name: np.dtype(name) for name in ("int64", "int32", "uint32")}


def operand_of(value: Any, name: str, *, is_key: bool = False) -> Operand:
    if type(value) is np.ndarray:
        return Operand(value)
    if is_tensor(value):
        from sortwire._arrays.tensors import TensorOperand

        return TensorOperand(value)
    if isinstance(value, list | tuple | range):
        return lists.ListOperand(lists.numbers_of(list(value), name, is_key=is_key))
    # Such as a deque. Those that are buffers, as array.array is, have a type of their own.
    if isinstance(value, Sequence) and not isinstance(
        value, str | bytes | bytearray | memoryview | array.array
    ):
        return Operand(lists.numbers_of(list(value), name, is_key=is_key))
    return Operand(array_of(value, name, is_key=is_key))


def out_operand_of(out: Any) -> Operand:
    if is_tensor(out):
        from sortwire._arrays.tensors import TensorOperand

        if out.requires_grad:
            raise ValueError("out requires a gradient, and results have none; pass out.detach()")
        return TensorOperand(out, is_read=False)
    if not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray):
        raise TypeError(f"out is a {type(out).__name__}; expected a NumPy array or a tensor")
    if not out.flags.writeable:
        raise ValueError("out is read-only; expected an array that the result can be written to")
    return Operand(np.asarray(out))


def entries_of(out: Any, count: int) -> tuple[Any, ...]:
    """The `out` for each of several results."""
    if out is None:
        return (None,) * count
    if not isinstance(out, tuple) or len(out) != count:
        raise ValueError(
            f"out must be a tuple of {count}, one for each result, with None for any to allocate"
        )
    return out


def integer_of(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; expected one integer") from None


def directions_of(descending: Any, count: int) -> list[bool]:
    """Whether each of the key columns descends."""
    is_several = isinstance(descending, tuple | list) or getattr(descending, "ndim", 0) == 1
    flags = list(descending) if is_several else [descending] * count
    if len(flags) != count or not all(flag in (False, True) for flag in flags):
        raise ValueError(
            f"the direction is {descending!r}; expected a bool, or one for each of {count} columns"
        )
    return flags


def index_type_of(dtype: Any, longest_row: int) -> np.dtype[Any]:
    is_torch = type(dtype).__module__ == "torch"
    name = str(dtype).removeprefix("torch.") if is_torch else name_of(np.dtype(dtype))
    if name not in _INDEX_TYPES:
        raise TypeError(f"indices cannot be {name}; expected int64, int32 or uint32")
    if name != "int64" and longest_row > (2**32 if name == "uint32" else 2**31):
        raise ValueError(f"a row of {longest_row} keys is too long for {name} indices; use int64")
    return _INDEX_TYPES[name]


def ragged_rows(offsets: Any, shape: tuple[int, ...]) -> Rows:
    starts = _counts(offsets, "offsets")
    if len(shape) != 1 or starts.ndim != 1 or len(starts) == 0:
        raise ValueError("ragged rows need 1-D keys, and 1-D offsets with one entry more than there are rows")
    if starts[0] != 0 or starts[-1] != shape[0]:
        raise ValueError(
            f"offsets run from {starts[0]} to {starts[-1]}; expected 0 to the number of keys, {shape[0]}"
        )
    lengths = np.diff(starts)
    if lengths.min(initial=0) < 0:
        i = int(np.argmax(lengths < 0))
        raise ValueError(
            f"offsets[{i + 1}] is {starts[i + 1]}, less than offsets[{i}] = {starts[i]}; "
            "offsets must not decrease"
        )
    return Rows(len(lengths), int(lengths.max(initial=0)), starts)


def limited_rows(rows: Rows, k: Any) -> tuple[int | Array, Rows]:
    """Returns k as the server takes it, and the rows of the top-k's result."""
    limit: int | Array
    if isinstance(k, Sequence) or getattr(k, "ndim", 0) > 0:
        limit = _counts(k, "k").reshape(-1)
        if len(limit) != rows.count:
            raise ValueError(f"k has {len(limit)} entries; expected one for each of the {rows.count} rows")
    else:
        try:
            limit = min(operator.index(k), rows.length)
        except TypeError:
            raise TypeError(f"k is {k!r}; expected an integer, or one for each row") from None
        if limit < 0:
            raise ValueError(f"k is {limit}; expected 0 or more")
        if rows.offsets is None:
            return limit, Rows(rows.count, limit)
    offsets = np.zeros(rows.count + 1, np.int64)
    np.cumsum(
        np.minimum(limit, rows.length if rows.offsets is None else np.diff(rows.offsets)), out=offsets[1:]
    )
    return limit, Rows(rows.count, rows.length, offsets)


def _counts(counts: Any, name: str) -> Array:
    """A private copy, as int64."""
    operand = operand_of(counts, name)
    entries = operand.array
    if entries.size and not operand.type_name.startswith(("int", "uint")):
        raise TypeError(f"{name} has dtype {operand.type_name}; expected integers")
    if entries.min(initial=0) < 0:
        raise ValueError(f"{name} has the entry {entries.min()}; expected 0 or more")
    if entries.dtype.kind == "u" and entries.itemsize == 8:
        entries = np.minimum(entries, np.uint64(2**63 - 1))
    return entries.astype(np.int64, order="C")
