"""Puts bulk data into messages, and finds it in them.

The protobuf runtime would copy each byte twice more, and hold the GIL while it did.
"""

from sortwire._errors import SortwireError

CHUNK_BYTES = 1 << 20
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def field_prefix(number: int, length: int) -> bytes:
    """What stands before a bytes or message field of this length. `number` is below 16."""
    prefix = [number << 3 | _LENGTH_DELIMITED]
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes((*prefix, length))


def split_off(message: bytes | memoryview, number: int) -> tuple[bytes, memoryview]:
    """Returns the message without a bytes or message field, and that field's contents."""
    view = memoryview(message)
    end = 0
    while end < len(view):
        start = end
        tag, end = _read_varint(view, start)
        if tag & 7 == _VARINT:
            _, end = _read_varint(view, end)
        elif tag & 7 == _LENGTH_DELIMITED:
            length, contents = _read_varint(view, end)
            end = contents + length
            if tag >> 3 == number:
                return b"".join((view[:start], view[end:])), view[contents:end]
        else:
            end += _FIXED_SIZES.get(tag & 7, len(view))
    return bytes(view), view[:0]


def _read_varint(view: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for i, byte in enumerate(view[start : start + 10]):
        value |= (byte & 0x7F) << 7 * i
        if byte < 0x80:
            return value, start + i + 1
    raise SortwireError("the server sent a malformed message")
