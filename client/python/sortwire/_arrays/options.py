"""A call's keywords as one value, and the checks that need no array."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_PLAIN_TYPES = frozenset((str, bool, int, type, type(None)))
INDEX_TYPES = {"int64": 2**63, "int32": 2**31, "uint32": 2**32}
# They are numbered as in the protocol and the C API.
TIES = {"average": 1, "min": 2, "max": 3, "dense": 4, "ordinal": 5}


class Options(NamedTuple):
    """They are as the caller gave them, so each method checks what it reads."""

    operation: str
    descending: Any = False
    axis: Any = "last"
    nans: Any = "last"
    nulls: Any = "last"
    offsets: Any = None
    lengths: Any = None
    index_dtype: Any = None
    k: Any = None
    start: Any = 0
    is_sorted: Any = True
    max_k: Any = None
    # Whether the caller has checked that every row has the k keys. A compiler then knows the result's shape.
    is_k_in_range: bool = False
    where: Any = None
    # So many of the key columns, at their end, are there only for `where`.
    tested_count: int = 0
    # A top-k's `group_by` becomes so many key columns, at their start.
    group_by: Any = None
    group_columns: int = 0
    group_count: Any = None
    # With these, ranks take the place of the indices. Beside groups, they are the groups' numbers.
    ties: Any = None

    def changed(self, **changes: Any) -> "Options":
        """Like `_replace`, which torch 2.7 cannot compile."""
        return Options(**{**dict(zip(Options._fields, self, strict=True)), **changes})

    def has_arrays(self) -> bool:
        return (
            self.offsets is not None
            or self.lengths is not None
            or self.where is not None
            or self.group_by is not None
            or not (self.k is None or type(self.k) is int)
        )

    def is_plain(self) -> bool:
        """Whether they are all constants, so that equal options mean the same."""
        return self.lengths is None and _PLAIN_TYPES.issuperset(map(type, self))

    def has_row_k(self) -> bool:
        return type(self.k) is not int and (isinstance(self.k, Sequence) or getattr(self.k, "ndim", 0) > 0)

    def has_groups(self) -> bool:
        return self.operation == "group" or self.group_columns != 0

    def has_unused_slots(self) -> bool:
        may_lack_keys = self.lengths is not None or self.max_k is not None or self.where is not None
        return may_lack_keys and not self.has_groups()

    def check(self) -> None:
        if not isinstance(self.nans, str) or self.nans not in ("last", "greatest"):
            raise ValueError(f'nans is {self.nans!r}; expected "last" or "greatest"')
        if not isinstance(self.nulls, str) or self.nulls not in ("last", "first"):
            raise ValueError(f'nulls is {self.nulls!r}; expected "last" or "first"')
        if not _is_flag(self.is_sorted):
            raise TypeError(f"sorted is {self.is_sorted!r}; expected a bool")
        if self.offsets is not None and self.lengths is not None:
            raise ValueError("lengths is for rows of equal length; leave it out, or leave out offsets")
        if self.max_k is not None and not self.has_row_k():
            raise ValueError("max_k is a cap on a k for each row; with one k, leave it out")
        if self.operation == "rank" and not (isinstance(self.ties, str) and self.ties in TIES):
            raise ValueError(f'ties is {self.ties!r}; expected "average", "min", "max", "dense" or "ordinal"')
        if self.group_columns and (self.offsets is not None or self.lengths is not None or self.has_row_k()):
            raise ValueError(
                "group_by takes one k, and no offsets or lengths; group by each key's row as well"
            )
        if self.group_columns and not self.is_sorted:
            raise ValueError("with group_by the result is always sorted; leave out sorted=False")

    def has_axis(self) -> bool:
        return not (isinstance(self.axis, str) and self.axis == "last")

    def axis_in(self, shape: Sequence[int]) -> int:
        """It is not negative."""
        axis = integer_of(self.axis, "axis") if self.has_axis() else -1
        if len(shape) != 1 and self.has_groups():
            raise ValueError(
                f"groups are found in one row, but the keys have shape {tuple(shape)}; flatten them"
            )
        if not -len(shape) <= axis < len(shape):
            raise np.exceptions.AxisError(f"axis is {axis}, but the keys have shape {tuple(shape)}")
        return axis % len(shape)

    def directions(self, count: int) -> list[bool]:
        """Whether each of the key columns descends."""
        given = self.descending
        is_several = isinstance(given, (tuple, list)) or getattr(given, "ndim", 0) == 1
        flags = list(given) if is_several else [given] * count
        if len(flags) != count or not all(_is_flag(flag) for flag in flags):
            raise ValueError(
                f"the direction is {given!r}; expected a bool for descending or largest, or one for each of "
                f"{count} columns"
            )
        return [bool(flag) for flag in flags]

    def result_type(self, index_type: str) -> str:
        """The type of the indices, or of the ranks in their place."""
        return index_type if self.ties != "average" else "float64" if index_type == "int64" else "float32"

    def index_type(self, default: str = "int64") -> str:
        given = default if self.index_dtype is None else self.index_dtype
        name = given.removeprefix("torch.") if isinstance(given, str) else str(given).removeprefix("torch.")
        if name not in INDEX_TYPES:
            try:
                name = np.dtype(given).name
            except TypeError:
                name = repr(given)
        if name not in INDEX_TYPES:
            raise TypeError(f"indices cannot be {name}; expected an index_dtype of int64, int32 or uint32")
        return name


def integer_of(value: Any, name: str) -> int:
    if type(value) is int:
        return value
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; expected one integer") from None


def count_of(value: Any, name: str) -> int:
    if (count := integer_of(value, name)) < 0:
        raise ValueError(f"{name} is {count}; expected 0 or more")
    return count


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool) or (getattr(value, "ndim", 0) == 0 and value in (False, True))
