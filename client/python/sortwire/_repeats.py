"""Recognises a call that repeats an earlier one on the same arrays, so that it need not be prepared again.

Only what the arguments fix is remembered, never what the arrays hold.
"""

import weakref
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from sortwire._extent import Array

_UNCHANGING = frozenset((bool, int, str, type, type(None)))
_MOST_REMEMBERED = 256

_Work = TypeVar("_Work")


@dataclass(slots=True)
class Signature:
    key: Hashable
    arrays: list[Array]


def signature_of(data: tuple[Any, ...], *options: object) -> Signature | None:
    """`data` is the call's arrays, `out` included. None unless equal keys are sure to mean equal plans."""
    arrays: list[Array] = []
    # 5.0 equals 5, but is no k.
    types = tuple(map(type, options))
    layout = _UNCHANGING.issuperset(types) and _layout_of(data, arrays)
    return Signature((layout, options, types), arrays) if layout else None


def _layout_of(data: Any, arrays: list[Array]) -> Hashable:
    if type(data) is tuple:
        layouts = tuple([_layout_of(entry, arrays) for entry in data])
        return layouts if all(layouts) else None
    # A job's views would keep alive an array that is no view itself. The plan for times depends on their NaT.
    if type(data) is not np.ndarray or type(data.base) is not np.ndarray or data.dtype.kind in "mM":
        return None
    arrays.append(data)
    return id(data), data.shape, data.strides, data.dtype, data.flags.writeable


class Repeats(Generic[_Work]):
    """Each entry lasts only as long as all of its call's arrays, so it keeps none of their memory alive."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[_Work, list[weakref.ref[Array]]]] = {}

    def add(self, signature: Signature, work: _Work) -> None:
        entries, key = self._entries, signature.key
        if len(entries) >= _MOST_REMEMBERED:
            entries.clear()
        entries[key] = work, [weakref.ref(a, lambda _: entries.pop(key, None)) for a in signature.arrays]

    def find(self, signature: Signature) -> _Work | None:
        entry = self._entries.get(signature.key)
        return entry[0] if entry else None
