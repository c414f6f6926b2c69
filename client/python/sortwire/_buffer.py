"""A client's view of a server's buffer: mapped, or reached over several connections at once."""

import weakref
from collections.abc import Callable, Iterator

import numpy as np

from sortwire import _tickets
from sortwire._connection import ConnectionPool, Route
from sortwire._errors import NotFoundError
from sortwire._extent import BYTE, Array, Extent, Inflow
from sortwire._framing import CHUNK_BYTES, field_prefix, split_off
from sortwire._lease import Lease
from sortwire._scope import Scope
from sortwire.v1 import buffers_pb2, data_pb2

_PAGE_BYTES = 4096
# A copy of less than this does not repay starting a thread.
_LEAST_COPY_BYTES = 4 << 20


class Buffer:
    """Open until it is closed or no longer referred to."""

    transport: str

    def __init__(self, lease: Lease, start: int, size: int) -> None:
        self.lease = lease
        self.size = size
        self._start = start
        # At exit the connection's end closes it, after any handlers that still read a shared array.
        weakref.finalize(self, lease.begin_closing).atexit = False

    def range(self, offset: int, length: int) -> data_pb2.BufferRange:
        buffer_id = self.lease.terms.buffer_id
        return data_pb2.BufferRange(buffer_id=buffer_id, offset=self._start + offset, length=length)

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

    def __init__(self, pool: ConnectionPool, size: int, scope: Scope) -> None:
        spec = buffers_pb2.BufferSpec(size_bytes=size, kind=buffers_pb2.BUFFER_KIND_REMOTE)
        super().__init__(Lease(pool, spec, scope), 0, size)

    def write(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        def write_share(share: list[Extent], i: int, scope: Scope) -> None:
            route[i].call("WriteBuffer", self._write_requests(share), scope)

        _share_out(extents, CHUNK_BYTES, route.width, scope, write_share)

    def read(self, extents: list[Extent], route: Route, scope: Scope) -> None:
        def read_extent(extent: Extent, i: int, scope: Scope) -> None:
            request = buffers_pb2.ReadBufferRequest(range=self.range(extent.offset, extent.wire_bytes))
            inflow = Inflow(extent)

            def receive(reply: bytes) -> None:
                inflow.accept(split_off(reply, buffers_pb2.ReadBufferResponse.DATA_FIELD_NUMBER)[1])

            route[i].stream("ReadBuffer", request.SerializeToString(), receive, scope)
            inflow.check_complete()

        def read_share(share: list[Extent], i: int, scope: Scope) -> None:
            for extent in share:
                read_extent(extent, i, scope)

        _share_out(extents, CHUNK_BYTES, route.width, scope, read_share)

    def _write_requests(self, extents: list[Extent]) -> Iterator[bytes]:
        message = buffers_pb2.WriteBufferRequest(buffer_id=self.lease.terms.buffer_id)
        for extent in extents:
            for position, data in extent.chunks():
                message.offset = extent.offset + position
                prefix = field_prefix(message.DATA_FIELD_NUMBER, len(data))
                yield b"".join((message.SerializeToString(), prefix, data))


class SharedBuffer(Buffer):
    """Its first page holds only a mark, which turns to zero with all the rest when the server releases it."""

    transport = "shared memory"

    def __init__(self, pool: ConnectionPool, size: int, socket: str, scope: Scope) -> None:
        spec = buffers_pb2.BufferSpec(size_bytes=_PAGE_BYTES + size, kind=buffers_pb2.BUFFER_KIND_SHARED)
        super().__init__(Lease(pool, spec, scope), _PAGE_BYTES, size)
        try:
            self._mapping = _tickets.redeem(socket, self.lease.terms.ticket, spec.size_bytes)
        except BaseException:
            self.lease.close()
            raise
        self._mapping[0] = 1
        self.memory = np.frombuffer(self._mapping, BYTE, offset=_PAGE_BYTES)

    def is_intact(self) -> bool:
        return self._mapping[0] != 0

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
        if not self.is_intact():
            raise NotFoundError("the server released a shared buffer before its result was read")

    def _place_of(self, extent: Extent) -> Array:
        return self.memory[extent.offset : extent.offset + extent.wire_bytes].view(extent.wire_type)


def _share_out(
    extents: list[Extent],
    least_bytes: int,
    most_threads: int,
    scope: Scope,
    move: Callable[[list[Extent], int, Scope], None],
) -> None:
    """Calls move(share, i, scope) in parallel, where the shares together cover the extents."""
    if total := sum(extent.wire_bytes for extent in extents):
        count = min(most_threads, max(total // least_bytes, 1))
        scope.in_parallel(count, lambda i, scope: move([e.share(i, count) for e in extents], i, scope))
