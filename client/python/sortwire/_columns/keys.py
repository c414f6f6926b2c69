"""Keys that were not an array of numbers, as a job takes them: numbers or text, perhaps with nulls."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sortwire._arrays.job import BYTE, Array, bytes_of, memory_at
from sortwire._columns.scales import NoScale, Scale, of_numbers


class UnknownTypeError(Exception):
    """No exact rule orders a column's type."""


@dataclass(slots=True)
class KeyData:
    """Its arrays are flat, with the rows end to end. For text, `values` are just the bytes of these keys."""

    values: Array
    text_offsets: Array | None = None
    is_valid: Array | None = None
    # Without one, its type tells.
    scale: Scale | NoScale | None = None
    # An uploaded column has this bitmap in place of `is_valid`.
    validity: Array | None = None
    # A job needs these two: the shape of the caller's keys, and their type as NumPy would name it.
    shape: tuple[int, ...] = ()
    type_name: str = ""

    def __post_init__(self) -> None:
        self.shape = (len(self),)
        self.type_name = self.values.dtype.name if self.text_offsets is None else "text"

    def __len__(self) -> int:
        return len(self.values) if self.text_offsets is None else len(self.text_offsets) - 1

    def holds_numbers(self) -> bool:
        """Whether the values are the keys themselves, and not codes that merely sort as they do."""
        return (
            self.text_offsets is None
            and self.values.dtype.kind not in "mM"
            and self.scale in (None, of_numbers)
        )

    def packed_validity(self) -> Array | None:
        return self.validity if self.is_valid is None else np.packbits(self.is_valid, bitorder="little")

    def take(self, positions: Array) -> "KeyData":
        if (offsets := self.text_offsets) is None:
            taken = KeyData(self.values[positions])
        else:
            starts = offsets[positions]
            taken = gather_text(self.values.ctypes.data + starts, offsets[1:][positions] - starts)
        taken.scale = self.scale
        return taken.only_where(None if self.is_valid is None else self.is_valid[positions])

    def only_where(self, is_valid: Array | None) -> "KeyData":
        """Makes the other keys null as well."""
        if is_valid is not None and not is_valid.all():
            self.is_valid = is_valid if self.is_valid is None else is_valid & self.is_valid
        return self


# It gives the stable order of key columns, ascending or descending, with NaNs as the greatest.
Argsort: TypeAlias = Callable[[list[KeyData], bool], Array]


def ranks_of(parts: list[KeyData], argsort: Argsort) -> Array:
    """Numbers from 0 that order and tie as the keys do. Nulls get arbitrary ones.

    Equal keys keep their order in both directions, so they agree on how far apart their two places are.
    """
    count = len(parts[0])
    parts = [KeyData(part.values, part.text_offsets) for part in parts]
    ascending, distance = argsort(parts, False), np.empty(count, np.int64)
    distance[argsort(parts, True)] = np.arange(count)
    distance = np.arange(count) - distance[ascending]
    ranks = np.empty(count, np.min_scalar_type(count))
    ranks[ascending] = np.cumsum(np.diff(distance, prepend=distance[:1]) != 0)
    return ranks


def join(pieces: Sequence[KeyData]) -> KeyData:
    if len(pieces) == 1:
        return pieces[0]
    lengths = [np.diff(piece.text_offsets) for piece in pieces if piece.text_offsets is not None]
    values = np.concatenate([piece.values for piece in pieces])
    joined = KeyData(values, _offsets_of(np.concatenate(lengths)) if lengths else None)
    is_valid = [np.ones(piece.shape, bool) if piece.is_valid is None else piece.is_valid for piece in pieces]
    return joined.only_where(np.concatenate(is_valid))


def gather_text(addresses: Array, lengths: Array) -> KeyData:
    """Lays texts end to end, from wherever they are in memory, with no loop over them."""
    offsets = _offsets_of(lengths)
    target = np.empty(offsets[-1], BYTE)
    left, size = np.flatnonzero(lengths), 1
    first = int(addresses[left].min()) if len(left) else 0
    source = memory_at(first, int((addresses + lengths)[left].max(initial=0)) - first, None)
    while len(left):
        # Two copies cover a text of up to twice their size. Where they overlap, they write the same bytes.
        fits = lengths[left] < 2 * size
        these, left = left[fits], left[~fits]
        to, of = (np.ndarray(len(a) - size + 1, f"V{size}", a.data, strides=(1,)) for a in (target, source))
        for skipped in (0, lengths[these] - size):
            to[offsets[these] + skipped] = of[addresses[these] - first + skipped]
        size *= 2
    return KeyData(target, offsets)


def text_of_fixed_width(array: Array) -> KeyData:
    """Takes NumPy's "S" and "U", whose padding sorts as the end of a string does."""
    units = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    if array.dtype.kind == "U":
        units = units.view(np.uint32)
        units = units.astype(np.min_scalar_type(int(units.max(initial=0))).newbyteorder(">"))
    data = bytes_of(units)
    return KeyData(data, np.arange(array.size + 1) * (len(data) // max(array.size, 1)), scale=NoScale.OPAQUE)


def text_of_objects(items: Sequence[Any], is_valid: Array) -> KeyData:
    """`items` are the keys that are valid, and are all str or all bytes."""
    if items and isinstance(items[0], str):
        # A lone surrogate, as in a file's name, keeps its place among the code points.
        items = list(map(str.encode, items, itertools.repeat("utf-8"), itertools.repeat("surrogatepass")))
    lengths = np.zeros(len(is_valid), np.int64)
    lengths[is_valid] = np.fromiter(map(len, items), np.int64, len(items))
    return KeyData(np.frombuffer(b"".join(items), BYTE), _offsets_of(lengths)).only_where(is_valid)


def _offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
