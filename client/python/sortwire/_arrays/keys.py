"""Keys as a job takes them: numbers or text, perhaps with nulls."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwire._arrays.job import BYTE, Array, bytes_of

# Texts up to this long are copied whole, in one step.
_SHORT = 16


@dataclass(slots=True)
class KeyData:
    """Its arrays are flat. For text, `values` are the bytes."""

    values: Array
    text_offsets: Array | None = None
    is_valid: Array | None = None

    def __len__(self) -> int:
        return len(self.values) if self.text_offsets is None else len(self.text_offsets) - 1

    def take(self, positions: Array) -> "KeyData":
        is_valid = None if self.is_valid is None else self.is_valid[positions]
        if self.text_offsets is None:
            return KeyData(self.values[positions], None, is_valid)
        text = gather_text(self.values, self.text_offsets[positions], np.diff(self.text_offsets)[positions])
        return text.only_where(is_valid)

    def only_where(self, is_valid: Array | None) -> "KeyData":
        """With the other keys null as well."""
        if is_valid is not None and not is_valid.all():
            self.is_valid = is_valid if self.is_valid is None else is_valid & self.is_valid
        return self


def join(pieces: Sequence[KeyData]) -> KeyData:
    if len(pieces) == 1:
        return pieces[0]
    values, lengths = [], []
    for piece in pieces:
        if (offsets := piece.text_offsets) is not None:
            lengths.append(np.diff(offsets))
        values.append(piece.values if offsets is None else piece.values[offsets[0] : offsets[-1]])
    is_valid = [np.ones(len(piece), bool) if piece.is_valid is None else piece.is_valid for piece in pieces]
    joined = KeyData(np.concatenate(values), _offsets_of(np.concatenate(lengths)) if lengths else None)
    return joined.only_where(np.concatenate(is_valid))


def gather_text(source: Array, starts: Array, lengths: Array) -> KeyData:
    """Lays pieces of `source` end to end, with no loop over them."""
    offsets = _offsets_of(lengths)
    source = np.concatenate((source, np.zeros(_SHORT, BYTE)))
    target = np.empty(offsets[-1] + _SHORT, BYTE)

    def copy(size: int, source_starts: Array, target_starts: Array) -> None:
        def windows(array: Array) -> Array:
            return np.ndarray(len(array) - size + 1, f"V{size}", array.data, strides=(1,))

        windows(target)[target_starts] = windows(source)[source_starts]

    # NumPy assigns in order, so each piece overwrites what the one before it brought too much.
    copy(_SHORT, starts, offsets[:-1])
    longer, size = np.flatnonzero(lengths > _SHORT), _SHORT
    while len(longer):
        # Two copies, which may overlap, cover a piece of up to twice their size.
        fits = lengths[longer] <= 2 * size
        these, longer = longer[fits], longer[~fits]
        for skipped in (0, lengths[these] - size):
            copy(size, starts[these] + skipped, offsets[these] + skipped)
        size *= 2
    return KeyData(target[:-_SHORT], offsets)


def text_of_fixed_width(array: Array) -> KeyData:
    """NumPy's "S" and "U", whose padding sorts as the end of a string does."""
    units = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    if array.dtype.kind == "U":
        units = units.view(np.uint32)
        units = units.astype(np.min_scalar_type(int(units.max(initial=0))).newbyteorder(">"))
    data = bytes_of(units)
    return KeyData(data, np.arange(array.size + 1) * (len(data) // max(array.size, 1)))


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
