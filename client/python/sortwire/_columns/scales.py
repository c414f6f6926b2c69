"""A scale says where a caller's constant lies among a column's keys, as the job has those."""

import bisect
import datetime
import decimal
import enum
import functools
import numbers
import uuid
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, Protocol, TypeAlias

import numpy as np

from sortwire._arrays.job import Array

Number: TypeAlias = int | float | Fraction

_ATTOSECONDS = {"as": 1, "fs": 10**3, "ps": 10**6, "ns": 10**9, "us": 10**12, "ms": 10**15, "s": 10**18}
_ATTOSECONDS |= {
    unit: seconds * 10**18 for unit, seconds in {"m": 60, "h": 3600, "D": 86400, "W": 604800}.items()
}
_FAR = 2**1100
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


class Scale(Protocol):
    def __call__(self, constant: Any, *, is_ordering: bool) -> Number | bytes:
        """`is_ordering` is for <, <=, > and >=. An error's message says what was expected."""


class NoScale(enum.Enum):
    """It marks keys that need more work before constants can be compared with them."""

    # They are numbered in the order of the column's own values.
    RANKS = enum.auto()
    # They are short texts, as big-endian words and then a length.
    WORDS = enum.auto()
    # Only their order is known.
    OPAQUE = enum.auto()


class Clock(enum.Enum):
    ZONED = "a datetime with a time zone"
    LOCAL = "a date, or a datetime with no time zone"
    DURATION = "a timedelta"
    TIME_OF_DAY = "a time of day with no time zone"


def plain(constant: Any) -> Any:
    """Python's own object for a library's scalar. Times that Python would cut short stay as they are."""
    constant = constant.as_py() if hasattr(constant, "as_py") else constant
    if getattr(constant, "ndim", None) == 0 and getattr(constant.dtype, "kind", "") not in ("m", "M"):
        return constant.item()
    # Python compares two times of one zone by their clocks, though clocks go back.
    is_zoned = isinstance(constant, datetime.datetime) and constant.tzinfo
    return constant.astimezone(datetime.timezone.utc) if is_zoned else constant


def of_numbers(constant: Any, *, is_ordering: bool) -> Number:
    if isinstance(constant, int | float):
        return constant
    if not isinstance(constant, numbers.Real | decimal.Decimal) or isinstance(constant, np.timedelta64):
        raise TypeError("a number")
    number: Any = constant
    if number != number or number in (0, np.inf, -np.inf):
        return float(number)
    # Beyond these bounds, no type has a number but zero and infinity.
    low, high = (Fraction(1, _FAR), _FAR) if number > 0 else (-_FAR, Fraction(-1, _FAR))
    return Fraction(
        *(min(max(number, low), high) if isinstance(number, decimal.Decimal) else number).as_integer_ratio()
    )


def of_text(constant: Any, *, is_ordering: bool) -> bytes:
    if isinstance(constant, str):
        return constant.encode("utf-8", "surrogatepass")
    if not isinstance(constant, bytes | uuid.UUID):
        raise TypeError("a str or bytes")
    return constant if isinstance(constant, bytes) else constant.bytes


def of_nothing(constant: Any, *, is_ordering: bool) -> Number:
    """It is for a column whose keys are all null, and which may have no type."""
    return 0


def of_type(name: str) -> Scale:
    """Takes the name that NumPy would give the type."""
    if name.startswith(("datetime64", "timedelta64")):
        return of_times(Clock.LOCAL if name[0] == "d" else Clock.DURATION, *np.datetime_data(np.dtype(name)))
    return of_text if name == "text" else of_numbers


def of_times(clock: Clock, unit: str, count: int = 1) -> Scale:
    def place(constant: Any, *, is_ordering: bool) -> Number:
        if unit not in _ATTOSECONDS:
            raise TypeError("a column whose unit has one length, such as days")
        own_clock, attoseconds = _read_time(constant)
        if own_clock is not clock:
            raise TypeError(clock.value)
        return Fraction(attoseconds, _ATTOSECONDS[unit] * count)

    return place


def _read_time(constant: Any) -> tuple[Clock | None, int]:
    is_zoned = getattr(constant, "tzinfo", None) is not None
    # The times of pandas have nanoseconds.
    time = constant.to_numpy() if hasattr(constant, "to_numpy") else constant
    if isinstance(time, datetime.time) and not is_zoned:
        since_midnight = datetime.datetime.combine(_EPOCH, time) - _EPOCH
        return Clock.TIME_OF_DAY, since_midnight // _MICROSECOND * _ATTOSECONDS["us"]
    if isinstance(time, datetime.timedelta):
        return Clock.DURATION, time // _MICROSECOND * _ATTOSECONDS["us"]
    if isinstance(time, datetime.date):
        time = np.datetime64(time.replace(tzinfo=None) if isinstance(time, datetime.datetime) else time)
    if isinstance(time, np.datetime64) and np.datetime_data(time.dtype)[0] in ("Y", "M"):
        time = time.astype("datetime64[D]")
    if not isinstance(time, np.datetime64 | np.timedelta64):
        return None, 0
    unit, count = np.datetime_data(time.dtype)
    clock = Clock.DURATION if time.dtype.kind == "m" else Clock.ZONED if is_zoned else Clock.LOCAL
    return clock if unit in _ATTOSECONDS else None, int(time.astype(np.int64)) * count * _ATTOSECONDS.get(
        unit, 0
    )


def of_categories(list_labels: Callable[[], Iterable[Any]], *, is_ordered: bool) -> Scale:
    """The keys are the labels' places in their list."""
    places = functools.cache(lambda: {plain(label): i for i, label in enumerate(list_labels())})

    def place(constant: Any, *, is_ordering: bool) -> Number:
        if is_ordering and not is_ordered:
            raise TypeError("==, !=, in or not in, since the column's categories have no order")
        if is_ordering and constant not in places():
            raise ValueError("one of the column's categories, which alone have an order")
        return places().get(constant, -1)

    return place


def of_ranks(ranks: Array, is_valid: Array | None, value_at: Callable[[int], Any]) -> Scale:
    """The ranks are small whole numbers or NaN, and `value_at` reads the caller's own column."""
    positions = np.flatnonzero((ranks == ranks) & (True if is_valid is None else is_valid))
    known = ranks[positions].astype(np.intp)
    examples = np.full(known.max(initial=0) + 1, -1)
    examples[known] = positions
    examples = examples[examples >= 0]

    def value_of(example: Any) -> Any:
        return plain(value_at(int(example)))

    def place(constant: Any, *, is_ordering: bool) -> Number:
        if constant != constant:
            return np.nan
        try:
            i = bisect.bisect_left(examples, constant, key=value_of)
        except TypeError:
            raise TypeError(f"one that can be compared with {type(value_of(examples[0])).__name__}") from None
        if i == len(examples):
            return np.inf
        return int(ranks[examples[i]]) - (0 if value_of(examples[i]) == constant else 0.5)

    return place
