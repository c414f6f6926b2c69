"""Checks of single arguments."""

import array
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortwire._arrays import lists
from sortwire._arrays.conversions import array_of
from sortwire._arrays.job import Array
from sortwire._arrays.operand import Operand, is_tensor, name_of


def operand_of(value: Any, name: str, *, is_key: bool = False) -> Operand:
    if type(value) is np.ndarray:
        return Operand(value)
    if is_tensor(value):
        from sortwire._arrays.tensors import TensorOperand, check_dense

        check_dense(value, name)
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
        from sortwire._arrays.tensors import TensorOperand, check_dense

        check_dense(out, "out")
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
            f"the direction is {descending!r}; expected a bool for descending or largest, or one for each of "
            f"{count} columns"
        )
    return flags


def index_type_of(dtype: Any, longest_row: int) -> str:
    if dtype is None:
        return "int64"
    try:
        is_torch = type(dtype).__module__ == "torch"
        name = str(dtype).removeprefix("torch.") if is_torch else name_of(np.dtype(dtype))
    except TypeError:
        name = repr(dtype)
    if name not in ("int64", "int32", "uint32"):
        raise TypeError(f"indices cannot be {name}; expected an index_dtype of int64, int32 or uint32")
    if name != "int64" and longest_row > (2**32 if name == "uint32" else 2**31):
        raise ValueError(f"a row of {longest_row} keys is too long for {name} indices; use int64")
    return name


def integers_of(value: Any, name: str) -> Array:
    """A private copy, as int64."""
    operand = operand_of(value, name)
    entries = operand.array
    check_integers(entries, operand.type_name, name)
    if operand.type_name == "uint64":
        entries = np.asarray(np.minimum(entries, np.uint64(2**63 - 1)))
    return entries.astype(np.int64, order="C")


def counts_of(value: Any, name: str) -> Array:
    counts = integers_of(value, name)
    check_not_negative(counts, name)
    return counts


def check_integers(entries: Any, type_name: str, name: str) -> None:
    if 0 not in entries.shape and not type_name.startswith(("int", "uint")):
        raise TypeError(f"{name} has dtype {type_name}; expected integers")


def check_not_negative(counts: Any, name: str) -> None:
    if 0 not in counts.shape and counts.min() < 0:
        raise ValueError(f"{name} has the entry {counts.min()}; expected 0 or more")
