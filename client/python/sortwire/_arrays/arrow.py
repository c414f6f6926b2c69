"""Keys from any column that speaks Arrow's C interface. This is imported only once there is one."""

import math
from collections.abc import Iterable
from typing import Any

import nanoarrow as na
import numpy as np

from sortwire._arrays.job import BYTE, Array
from sortwire._arrays.keys import KeyData, gather_text, join

_NUMBERS = {
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"half_float": "float16", "float": "float32", "double": "float64"},
    **dict.fromkeys(("date32", "time32", "decimal32"), "int32"),
    **dict.fromkeys(("date64", "time64", "timestamp", "duration", "decimal64"), "int64"),
}
_OFFSET_TYPES = {"string": "int32", "binary": "int32", "large_string": "int64", "large_binary": "int64"}
_DECIMAL_WORDS = {"decimal128": 2, "decimal256": 4}
# A view has a length, and then the text padded with zeros if it is this short, or else its first four bytes,
# a buffer's number and an offset.
_VIEWS = ("string_view", "binary_view")
_LONGEST_INLINE = 12


def _open(column: Any) -> tuple[Any, Iterable[Any]]:
    """Its schema and its chunks. Making a stream of one array of string views can crash nanoarrow."""
    if hasattr(column, "__arrow_c_array__"):
        array = na.c_array(column)
        return array.schema, [array]
    stream = na.c_array_stream(column)
    return stream.get_schema(), stream


def is_nested(column: Any) -> bool:
    return bool(_open(column)[0].n_children)


def keys_of(column: Any, name: str, *, by_codes: bool) -> list[KeyData]:
    """One key column, or several that sort as it does. With `by_codes`, categories sort as listed."""
    chunks = [chunk for chunk in _open(column)[1] if len(chunk)]
    if not chunks:
        return [KeyData(np.empty(0, BYTE))]
    longest_view = max(map(_longest_view, chunks))
    parts = (_read(chunk, name, by_codes, longest_view) for chunk in chunks)
    return [join(pieces) for pieces in zip(*parts, strict=True)]


def _longest_view(chunk: Any) -> int:
    if chunk.schema.format not in ("vu", "vz"):
        return 0
    lengths = np.frombuffer(chunk.view().buffer(1), np.int32)[::4]
    return int(lengths[chunk.offset :][: len(chunk)].max())


def _read(chunk: Any, name: str, by_codes: bool = False, longest_view: float = math.inf) -> list[KeyData]:
    schema = na.Schema(chunk.schema)
    if schema.type == na.Type.NULL:
        return [KeyData(np.zeros(len(chunk), bool), None, np.zeros(len(chunk), bool))]
    view = chunk.view()
    kind = (schema if chunk.dictionary is None else schema.index_type).type.name.lower()
    kind = view.storage_type if kind == "extension" else kind
    first, count = view.offset, view.length
    buffers = [np.frombuffer(buffer, BYTE) for buffer in view.buffers]

    def entries(dtype: Any, each: int = 1, more: int = 0) -> Array:
        return (
            buffers[1].view(dtype)[first * each :][: count * each + more] if count else np.zeros(more, dtype)
        )

    def bits(buffer: Array) -> Array:
        return np.unpackbits(buffer[first // 8 :], count=first % 8 + count, bitorder="little")[
            first % 8 :
        ].view(bool)

    is_valid = bits(buffers[0]) if len(buffers[0]) and view.null_count else None
    if kind in _NUMBERS:
        parts = [KeyData(entries(_NUMBERS[kind]))]
    elif kind == "bool":
        parts = [KeyData(bits(buffers[1]))]
    elif kind in _DECIMAL_WORDS:
        highest, *others = (
            entries(np.uint64, _DECIMAL_WORDS[kind]).reshape(count, _DECIMAL_WORDS[kind]).T[::-1]
        )
        parts = [KeyData(words) for words in (highest.view(np.int64), *others)]
    elif kind in _OFFSET_TYPES:
        parts = [KeyData(buffers[2], entries(_OFFSET_TYPES[kind], more=1).astype(np.int64, copy=False))]
    elif kind == "fixed_size_binary":
        parts = [KeyData(entries(BYTE, schema.byte_width), np.arange(count + 1) * schema.byte_width)]
    elif kind in _VIEWS and longest_view <= _LONGEST_INLINE:
        lengths, *words = entries(np.uint32, 4).reshape(count, 4).T[: 1 + math.ceil(longest_view / 4)]
        parts = [
            *(KeyData(word.view(">u4").astype(np.uint32)) for word in words),
            KeyData(lengths.astype(BYTE)),
        ]
    elif kind in _VIEWS:
        parts = [_text_of_views(entries(np.int32, 4).reshape(count, 4), buffers[2:-1], is_valid)]
    else:
        raise TypeError(f"cannot sort {name}, whose Arrow type is {kind}; expected numbers, times or text")
    if chunk.dictionary is not None and not by_codes:
        parts = _look_up(parts[0].values, is_valid, _read(chunk.dictionary, name))
    return [part.only_where(is_valid) for part in parts]


def _text_of_views(views: Array, buffers: list[Array], is_valid: Array | None) -> KeyData:
    lengths = views[:, 0] if is_valid is None else views[:, 0] * is_valid
    sources = [views.reshape(-1).view(BYTE), *buffers]
    starts = np.arange(4, 16 * len(views), 16)
    outside = np.flatnonzero(lengths > _LONGEST_INLINE)
    starts[outside] = np.cumsum([len(source) for source in sources])[views[outside, 2]] + views[outside, 3]
    return gather_text(np.concatenate(sources) if len(outside) else sources[0], starts, lengths)


def _look_up(codes: Array, is_valid: Array | None, dictionary: list[KeyData]) -> list[KeyData]:
    if len(dictionary[0]) == 0:
        offsets = np.zeros(len(codes) + 1, np.int64)
        return [
            KeyData(np.zeros(len(codes), part.values.dtype), None if part.text_offsets is None else offsets)
            for part in dictionary
        ]
    # A null's code may be anything.
    return [part.take(codes if is_valid is None else codes * is_valid) for part in dictionary]
