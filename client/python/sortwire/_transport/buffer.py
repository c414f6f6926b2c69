"""A client's view of a server's buffer: mapped, or reached over several connections at once."""

import collections
from collections.abc import Callable, Iterator

import numpy as np

from sortwire._arrays.job import Array
from sortwire._errors import NotFoundError, SortwireError
from sortwire._transport.array_slice import ArraySlice, Inflow, divide
from sortwire._transport.call_context import CallContext
from sortwire._transport.connection import Route
from sortwire._transport.framing import CHUNK_BYTES, field_prefix, split_off
from sortwire._transport.lease import Holding
from sortwire._transport.tickets import SharedMemory
from sortwire.v1 import buffers_pb2, data_pb2

# A copy of less than this does not repay starting a thread.
_LEAST_COPY_BYTES = 4 << 20


class Buffer:
    """The pieces that it is given to write or read must rise."""

    kind: buffers_pb2.BufferKind

    def __init__(self, holding: Holding, size: int) -> None:
        self.holding = holding
        self.size = size

    @property
    def is_open(self) -> bool:
        return self.holding.is_open

    def range(self, offset: int, length: int) -> data_pb2.BufferRange:
        return data_pb2.BufferRange(buffer_id=self.holding.terms.buffer_id, offset=offset, length=length)

    def is_found(self, route: Route, context: CallContext) -> bool:
        """Behind a proxy, a call may reach some other replica. This tries each of the route's connections."""
        probe = buffers_pb2.ReadBufferRequest(range=self.range(0, 0)).SerializeToString()
        try:
            context.in_parallel(
                route.width, lambda i, context: route[i].stream("ReadBuffer", probe, len, context)
            )
        except NotFoundError:
            return False
        return True

    def write(self, pieces: list[ArraySlice], route: Route, context: CallContext) -> None:
        raise NotImplementedError

    def read(self, pieces: list[ArraySlice], route: Route, context: CallContext) -> None:
        raise NotImplementedError


class RemoteBuffer(Buffer):
    kind = buffers_pb2.BUFFER_KIND_REMOTE

    def write(self, pieces: list[ArraySlice], route: Route, context: CallContext) -> None:
        def write_share(share: list[ArraySlice], i: int, context: CallContext) -> None:
            route[i].call("WriteBuffer", self._write_requests(share), context)

        _share_out(pieces, CHUNK_BYTES, route.width, context, write_share)

    def read(self, pieces: list[ArraySlice], route: Route, context: CallContext) -> None:
        def read_share(share: list[ArraySlice], i: int, context: CallContext) -> None:
            whole = self.range(share[0].offset, share[-1].end - share[0].offset)
            scatter = _Scatter(share)
            request = buffers_pb2.ReadBufferRequest(range=whole).SerializeToString()
            route[i].stream("ReadBuffer", request, scatter.accept, context)
            if scatter.position != share[-1].end:
                raise SortwireError("the server returned more or less of a buffer than was asked for")

        _share_out(pieces, CHUNK_BYTES, route.width, context, read_share)

    def _write_requests(self, pieces: list[ArraySlice]) -> Iterator[bytes]:
        message = buffers_pb2.WriteBufferRequest(buffer_id=self.holding.terms.buffer_id)
        for piece in pieces:
            for position, data in piece.chunks():
                message.offset = piece.offset + position
                prefix = field_prefix(message.DATA_FIELD_NUMBER, len(data))
                yield b"".join((message.SerializeToString(), prefix, data))


class _Scatter:
    """Fills pieces from the replies to one ReadBuffer, and drops the gaps between them."""

    def __init__(self, pieces: list[ArraySlice]) -> None:
        self.position = pieces[0].offset
        self._unfilled = collections.deque((piece, Inflow(piece)) for piece in pieces)

    def accept(self, reply: bytes) -> None:
        _, data = split_off(reply, buffers_pb2.ReadBufferResponse.DATA_FIELD_NUMBER)
        begin, self.position = self.position, self.position + len(data)
        while self._unfilled:
            piece, inflow = self._unfilled[0]
            inflow.accept(data[max(piece.offset - begin, 0) : piece.end - begin])
            if piece.end > self.position:
                return
            self._unfilled.popleft()


class SharedBuffer(Buffer):
    """Its memory stays as it is when it closes."""

    kind = buffers_pb2.BUFFER_KIND_SHARED

    def __init__(self, holding: Holding, shared: SharedMemory) -> None:
        super().__init__(holding, len(shared.array))
        self.shared, self.memory = shared, shared.array

    @property
    def is_open(self) -> bool:
        return super().is_open and not self.shared.is_withdrawn

    def write(self, pieces: list[ArraySlice], route: Route, context: CallContext) -> None:
        def write_share(share: list[ArraySlice], *_: object) -> None:
            for piece in share:
                np.copyto(self._place_of(piece), piece.array)

        _share_out(pieces, _LEAST_COPY_BYTES, route.width, context, write_share)

    def read(self, pieces: list[ArraySlice], route: Route, context: CallContext) -> None:
        def read_share(share: list[ArraySlice], *_: object) -> None:
            for piece in share:
                np.copyto(piece.array, self._place_of(piece))

        _share_out(pieces, _LEAST_COPY_BYTES, route.width, context, read_share)

    def _place_of(self, piece: ArraySlice) -> Array:
        return self.memory[piece.offset : piece.end].view(piece.wire_type)


def _share_out(
    pieces: list[ArraySlice],
    least_bytes: int,
    most_threads: int,
    context: CallContext,
    move: Callable[[list[ArraySlice], int, CallContext], None],
) -> None:
    """Calls move(share, i, context) in parallel, where the shares together cover the pieces."""
    if total := sum(piece.wire_bytes for piece in pieces):
        shares = divide(pieces, -(-total // min(most_threads, max(total // least_bytes, 1))))
        context.in_parallel(len(shares), lambda i, context: move(shares[i], i, context))
