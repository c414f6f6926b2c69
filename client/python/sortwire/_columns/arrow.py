"""Keys from a column that speaks Arrow's C interface. It reads only the types that it knows, and only a
chunk's own rows of the buffers."""

import math
from collections.abc import Iterable
from typing import Any

import nanoarrow as na
import numpy as np

from sortwire._arrays.job import BYTE, Array, memory_at
from sortwire._columns import scales
from sortwire._columns.keys import Argsort, KeyData, UnknownTypeError, gather_text, join, ranks_of
from sortwire._columns.scales import Clock, NoScale, Scale

# These are the interface's own names of types.
_NUMBERS = dict(
    zip("cCsSiIlLefg", ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"), strict=True)
)
_TIMES_OF_32_BITS = ("tdD", "tts", "ttm")
_UNITS = {"D": "D", "s": "s", "m": "ms", "u": "us", "n": "ns"}
_CLOCKS = {"td": Clock.LOCAL, "tt": Clock.TIME_OF_DAY, "ts": Clock.LOCAL, "tD": Clock.DURATION}
_OFFSET_TYPES = {"u": "i4", "z": "i4", "U": "i8", "Z": "i8"}
_VIEWS = ("vu", "vz")
_EXTENSIONS_ORDERED_AS_STORED = (None, b"arrow.json", b"arrow.uuid", b"pandas.period")
_IS_ORDERED = 1
# A view has a length, and then the text padded with zeros if it is this short, or else its first four bytes,
# a buffer's number and an offset.
_LONGEST_INLINE = 12


def keys_of(column: Any, argsort: Argsort) -> list[KeyData]:
    """One key column, or several that sort as it does."""
    # Making a stream of one array of string views can crash nanoarrow.
    if hasattr(column, "__arrow_c_array__"):
        chunks = [na.c_array(column)]
        schema = chunks[0].schema
    else:
        stream = na.c_array_stream(column)
        schema, chunks = stream.get_schema(), list(stream)
    return _read(schema, chunks, argsort)


def _entries(chunk: Any, dtype: Any, each: int = 1, more: int = 0) -> Any:
    width = np.dtype(dtype).itemsize
    start, count = chunk.buffers[1] + chunk.offset * each * width, len(chunk) * each + more
    return memory_at(start, count * width, chunk).view(dtype)


def _bits(chunk: Any, buffer: int) -> Array:
    skipped = chunk.offset % 8
    packed = memory_at(chunk.buffers[buffer] + chunk.offset // 8, (skipped + len(chunk) + 7) // 8, chunk)
    return np.unpackbits(packed, count=skipped + len(chunk), bitorder="little")[skipped:].view(bool)


def _validity(chunks: list[Any]) -> Array | None:
    if not any(chunk.null_count and chunk.buffers[0] for chunk in chunks):
        return None
    return np.concatenate([_bits(c, 0) if c.buffers[0] else np.ones(len(c), bool) for c in chunks])


def _read(schema: Any, chunks: list[Any], argsort: Argsort) -> list[KeyData]:
    kind, chunks = schema.format, [chunk for chunk in chunks if len(chunk)]
    if (
        dict((schema.metadata or {}).items()).get(b"ARROW:extension:name")
        not in _EXTENSIONS_ORDERED_AS_STORED
    ):
        raise UnknownTypeError
    if kind == "n" or not chunks:
        nothing = np.zeros(sum(map(len, chunks)), bool)
        return [KeyData(nothing).only_where(nothing)]
    is_valid = _validity(chunks)
    if schema.dictionary is not None:
        parts = _look_up(schema, chunks, is_valid, argsort)
    elif kind in _VIEWS:
        parts = _read_views(chunks, is_valid)
    else:
        parts = [join(pieces) for pieces in zip(*(_read_chunk(kind, chunk) for chunk in chunks), strict=True)]
        parts[0].scale = _scale_of(kind)
    return [part.only_where(is_valid) for part in parts]


def _scale_of(kind: str) -> Scale | NoScale | None:
    if kind[:2] in _CLOCKS:
        zone = kind[4:]
        return scales.of_times(Clock.ZONED if zone else _CLOCKS[kind[:2]], _UNITS[kind[2]])
    return NoScale.OPAQUE if kind.startswith("d:") else None


def _read_chunk(kind: str, chunk: Any) -> Iterable[KeyData]:
    if kind in _NUMBERS:
        return [KeyData(_entries(chunk, _NUMBERS[kind]))]
    if kind[:2] in _CLOCKS:
        return [KeyData(_entries(chunk, "i4" if kind in _TIMES_OF_32_BITS else "i8"))]
    if kind == "b":
        return [KeyData(_bits(chunk, 1))]
    if kind.startswith("d:"):
        bits = int([*kind.split(","), "128"][2])
        highest, *others = (
            _entries(chunk, f"u{min(bits, 64) // 8}", -(-bits // 64)).reshape(len(chunk), -1).T[::-1]
        )
        return map(KeyData, (highest.view(f"i{highest.itemsize}"), *others))
    if kind in _OFFSET_TYPES:
        offsets = _entries(chunk, _OFFSET_TYPES[kind], more=1)
        first, end = int(offsets[0]), int(offsets[-1])
        text = memory_at(chunk.buffers[2] + first, end - first, chunk)
        return [KeyData(text, np.subtract(offsets, first, dtype=np.int64))]
    if kind.startswith("w:"):
        return [KeyData(_entries(chunk, BYTE, width := int(kind[2:])), np.arange(len(chunk) + 1) * width)]
    raise UnknownTypeError


def _read_views(chunks: list[Any], is_valid: Array | None) -> list[KeyData]:
    pieces = [_entries(chunk, np.uint32, 4).reshape(-1, 4) for chunk in chunks]
    views = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    # A null's view may hold anything.
    lengths = views[:, 0] if is_valid is None else views[:, 0] * is_valid
    if (longest := lengths.max()) <= _LONGEST_INLINE:
        words = views.T[1 : 1 + math.ceil(longest / 4)]
        numbers = [*(word.view(">u4").astype(np.uint32) for word in words), lengths.astype(BYTE)]
        return [KeyData(part, scale=NoScale.WORDS) for part in numbers]
    addresses, first = views.ctypes.data + np.arange(4, views.nbytes, 16), 0
    for chunk in chunks:
        outside = first + np.flatnonzero(lengths[first : first + len(chunk)] > _LONGEST_INLINE)
        addresses[outside] = np.array(chunk.buffers[2:], np.int64)[views[outside, 2]] + views[outside, 3]
        first += len(chunk)
    return [gather_text(addresses, lengths.astype(np.int64))]


def _look_up(schema: Any, chunks: list[Any], is_valid: Array | None, argsort: Argsort) -> list[KeyData]:
    """Text sorts by its rank among the values. A dictionary is read once, however many chunks share it."""
    starts: dict[Any, int] = {}
    dictionaries, pieces, size = [], [], 0
    for chunk in chunks:
        dictionary = chunk.dictionary
        identity = dictionary.buffers, dictionary.offset, len(dictionary)
        if identity not in starts:
            starts[identity], size = size, size + len(dictionary)
            dictionaries.append(dictionary)
        pieces.append(
            np.add(
                _entries(chunk, _NUMBERS[schema.format]), starts[identity], dtype=np.int64, casting="unsafe"
            )
        )
    # A null's code may be anything.
    codes = np.concatenate(pieces) if is_valid is None else np.concatenate(pieces) * is_valid
    values = _read(schema.dictionary, dictionaries, argsort)
    if size == 0:
        return [KeyData(codes)]
    if schema.flags & _IS_ORDERED:
        places = _places_in_order(values, [len(dictionary) for dictionary in dictionaries], argsort)
        labels = scales.of_categories(lambda: na.Array(max(dictionaries, key=len)).iter_py(), is_ordered=True)
        return [KeyData(places, None, values[0].is_valid, labels).take(codes)]
    if len(codes) < size:
        used, codes = np.unique(codes, return_inverse=True)
        values = [part.take(used) for part in values]
    if len(values) > 1 or values[0].text_offsets is not None:
        values = [KeyData(ranks_of(values, argsort), None, values[0].is_valid, NoScale.RANKS)]
    return [values[0].take(codes)]


def _places_in_order(values: list[KeyData], lengths: list[int], argsort: Argsort) -> Array:
    """The longest of several ordered dictionaries gives the order, and the others must agree with it."""
    places = np.arange(sum(lengths))
    if len(lengths) > 1:
        ranks = np.split(ranks_of(values, argsort), np.cumsum(lengths)[:-1])
        place_of = np.full(len(places), -1)
        place_of[max(ranks, key=len)] = np.arange(max(lengths))
        if not all((np.diff(place_of[some], prepend=-1) > 0).all() for some in ranks):
            raise ValueError(
                "an ordered dictionary's chunks list their values in different orders; give them one"
            )
        places = place_of[np.concatenate(ranks)]
    return places.astype(np.min_scalar_type(len(places)))
