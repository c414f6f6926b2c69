"""Runs of the caller's memory, as they are sent and received."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwire._arrays.job import BYTE, Array
from sortwire._errors import SortwireError
from sortwire._transport.framing import CHUNK_BYTES


@dataclass(slots=True)
class ArraySlice:
    # It is flat and contiguous.
    array: Array
    # What its elements travel as. Indices may travel narrower than they are stored.
    wire_type: np.dtype[Any] = BYTE
    # Its place in a buffer, if it passes through one.
    offset: int = 0

    @property
    def wire_bytes(self) -> int:
        return len(self.array) * self.wire_type.itemsize

    @property
    def end(self) -> int:
        return self.offset + self.wire_bytes

    def fill_from(self, data: bytes) -> None:
        if len(data) != self.wire_bytes:
            raise SortwireError(
                f"the server returned {len(data)} bytes of an array; expected {self.wire_bytes}"
            )
        self.array[:] = np.frombuffer(data, self.wire_type)

    def chunks(self) -> Iterator[tuple[int, memoryview]]:
        """Its bytes, a message's worth at a time, each with its position."""
        for start in range(0, len(self.array), CHUNK_BYTES):
            yield start, self.array[start : start + CHUNK_BYTES].data


def divide(pieces: list[ArraySlice], share_bytes: int) -> list[list[ArraySlice]]:
    """Cuts them, between elements, into shares of at least this size and a last one that may be smaller."""
    shares: list[list[ArraySlice]] = []
    room = 0
    for whole in pieces:
        rest, offset = whole.array, whole.offset
        while len(rest):
            if room <= 0:
                shares.append([])
                room = share_bytes
            piece = ArraySlice(rest[: -(-room // whole.wire_type.itemsize)], whole.wire_type, offset)
            shares[-1].append(piece)
            rest, offset, room = rest[len(piece.array) :], piece.end, room - piece.wire_bytes
    return shares


class Inflow:
    """Fills a slice from chunks that may end anywhere, even within an element."""

    def __init__(self, piece: ArraySlice) -> None:
        self._piece = piece
        self._filled = 0
        self._partial = b""

    def accept(self, data: bytes | memoryview) -> None:
        array, wire_type = self._piece.array, self._piece.wire_type
        if self._partial:
            data = self._partial + data
        count = len(data) // wire_type.itemsize
        if self._filled + count > len(array):
            raise SortwireError("the server returned more of an array than was expected")
        array[self._filled : self._filled + count] = np.frombuffer(data, wire_type, count)
        self._filled += count
        self._partial = bytes(data[count * wire_type.itemsize :])

    def check_complete(self) -> None:
        if self._filled < len(self._piece.array) or self._partial:
            raise SortwireError("the server returned less of an array than was expected")
