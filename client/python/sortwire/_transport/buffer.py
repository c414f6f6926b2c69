"""A client's view of a server's buffer: mapped, or reached over several connections at once."""

import collections
from collections.abc import Callable, Iterator

import numpy as np

from sortwire._errors import NotFoundError, SortwireError
from sortwire._transport.array_slice import Array, Extent, Inflow, divide
from sortwire._transport.call_context import Scope
from sortwire._transport.connection import Route
from sortwire._transport.framing import CHUNK_BYTES, field_prefix, split_off
from sortwire._transport.lease import Holding
from sortwire.v1 import buffers_pb2, data_pb2

# A copy of less than this does not repay starting a thread.
_LEAST_COPY_BYTES = 4 << 20


class Buffer:
    """The extents that it is given to write or read must rise."""

    transport: str

    def __init__(self, holding: Holding, size: int) -> None:
        self.holding = holding
        self.size = size

    def range(self, offset: int, length: int) -> data_pb2.BufferRange:
        return data_pb2.BufferRange(buffer_id=self.holding.terms.buffer_id, offset=offset, length=length)

    def is_found(self, route: Route, scope: Scope) -> bool:
        """Behind a proxy, a call may reach some other replica. This tries each of the route's connections."""
        probe = buffers_pb2.ReadBufferRequest(range=self.range(0, 0)).SerializeToString()
        try:
            scope.in_parallel(route.width, lambda i, scope: route[i].stream("ReadBuffer", probe, len, scope))
        except NotFoundError:
            return False
        return True

    def write(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        raise NotImplementedError

    def read(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        raise NotImplementedError


class RemoteBuffer(Buffer):
    transport = "a remote buffer"

    def write(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        def write_share(share: list[Extent], i: int, scope: Scope) -> None:
            route[i].call("WriteBuffer", self._write_requests(share), scope)

        _share_out(extents, CHUNK_BYTES, route.width, scope, write_share)

    def read(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        def read_share(share: list[Extent], i: int, scope: Scope) -> None:
            whole = self.range(share[0].offset, share[-1].end - share[0].offset)
            scatter = _Scatter(share)
            request = buffers_pb2.ReadBufferRequest(range=whole).SerializeToString()
            route[i].stream("ReadBuffer", request, scatter.accept, scope)
            if scatter.position != share[-1].end:
                raise SortwireError("the server returned more or less of a buffer than was asked for")

        _share_out(extents, CHUNK_BYTES, route.width, scope, read_share)

    def _write_requests(self, extents: list[Extent]) -> Iterator[bytes]:
        message = buffers_pb2.WriteBufferRequest(buffer_id=self.holding.terms.buffer_id)
        for extent in extents:
            for position, data in extent.chunks():
                message.offset = extent.offset + position
                prefix = field_prefix(message.DATA_FIELD_NUMBER, len(data))
                yield b"".join((message.SerializeToString(), prefix, data))


class _Scatter:
    """Fills extents from the replies to one ReadBuffer, and drops the gaps between them."""

    def __init__(self, extents: list[Extent]) -> None:
        self.position = extents[0].offset
        self._unfilled = collections.deque((extent, Inflow(extent)) for extent in extents)

    def accept(self, reply: bytes) -> None:
        _, data = split_off(reply, buffers_pb2.ReadBufferResponse.DATA_FIELD_NUMBER)
        begin, self.position = self.position, self.position + len(data)
        while self._unfilled:
            extent, inflow = self._unfilled[0]
            inflow.accept(data[max(extent.offset - begin, 0) : extent.end - begin])
            if extent.end > self.position:
                return
            self._unfilled.popleft()


class SharedBuffer(Buffer):
    """Its memory stays as it is when it closes."""

    transport = "shared memory"

    def __init__(self, holding: Holding, memory: Array) -> None:
        super().__init__(holding, len(memory))
        self.memory = memory

    def write(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        def write_share(share: list[Extent], *_: object) -> None:
            for extent in share:
                np.copyto(self._place_of(extent), extent.array)

        _share_out(extents, _LEAST_COPY_BYTES, route.width, scope, write_share)

    def read(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        def read_share(share: list[Extent], *_: object) -> None:
            for extent in share:
                np.copyto(extent.array, self._place_of(extent))

        _share_out(extents, _LEAST_COPY_BYTES, route.width, scope, read_share)

    def _place_of(self, extent: Extent) -> Array:
        return self.memory[extent.offset : extent.end].view(extent.wire_type)


def _share_out(
    extents: list[Extent],
    least_bytes: int,
    most_threads: int,
    scope: Scope,
    move: Callable[[list[Extent], int, Scope], None],
) -> None:
    """Calls move(share, i, scope) in parallel, where the shares together cover the extents."""
    if total := sum(extent.wire_bytes for extent in extents):
        shares = divide(extents, -(-total // min(most_threads, max(total // least_bytes, 1))))
        scope.in_parallel(len(shares), lambda i, scope: move(shares[i], i, scope))
