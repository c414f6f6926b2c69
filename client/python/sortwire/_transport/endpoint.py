"""One server as a client knows it: what it offers, and the connections and buffers kept between calls."""

import contextlib
import math
import threading
import time

from sortwire._errors import InvalidArgumentError, NotFoundError, TooLargeError, UnavailableError
from sortwire._transport import tickets
from sortwire._transport.buffer import Buffer, RemoteBuffer, SharedBuffer
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.connection import ConnectionPool, Route
from sortwire._transport.direct import DirectConnections
from sortwire._transport.idle_buffers import IdleBuffers
from sortwire._transport.lease import Holding, Lease, LeaseEndedError
from sortwire.v1 import service_pb2
from sortwire.v1.buffers_pb2 import BUFFER_KIND_REMOTE, BUFFER_KIND_SHARED, BufferKind, BufferSpec

# What was learnt of a server is trusted for this many seconds, since it may be restarted or moved.
_MEMORY = 60.0


class Endpoint:
    def __init__(self, address: str, channels: ChannelFactory, connection_count: int) -> None:
        self.address = address
        # Small calls never queue behind bulk.
        self.bulk = ConnectionPool(address, channels, connection_count)
        self.express = ConnectionPool(address, channels, connection_count)
        self.direct = DirectConnections(address, channels, connection_count)
        self.idle_buffers = IdleBuffers()
        self.last_failure = -math.inf
        self._channels = channels
        self._no_buffers_until = -math.inf
        self._shared_socket = ""
        self._max_columns = 0
        self._known_until = -math.inf
        self._lock = threading.RLock()
        # The first is the one that takes buffers for single calls.
        self._lease: Lease | None = None
        self._all_leases: list[Lease] = []

    def close(self) -> None:
        self.idle_buffers.close_all()
        self.bulk.close()
        self.express.close()
        self.direct.close()

    def info(self, context: CallContext) -> service_pb2.GetServerInfoResponse:
        with Route(self.express) as route:
            return service_pb2.GetServerInfoResponse.FromString(route[0].call("GetServerInfo", b"", context))

    def shares_memory(self, context: CallContext) -> bool:
        """Whether the server offers shared memory, and is on this machine."""
        if time.monotonic() >= self._known_until:
            info = self.info(context)
            socket = info.shared_socket
            self._shared_socket = socket if socket and tickets.can_reach(socket) else ""
            self._max_columns = info.max_columns
            self._known_until = time.monotonic() + _MEMORY
        return bool(self._shared_socket)

    def check_column_count(self, count: int, context: CallContext) -> None:
        """This saves filling a buffer for a job that would be refused."""
        # The limit may have been raised since it was learnt.
        if count > self._max_columns and count > (most := self.info(context).max_columns):
            raise TooLargeError(f"keys and values have {count} columns; the server's --max-columns is {most}")

    def finds_buffers(self) -> bool:
        """It is false for a while after a call that named a new buffer has reached a server without it."""
        return time.monotonic() >= self._no_buffers_until

    def note_buffer_missed(self) -> None:
        self._no_buffers_until = time.monotonic() + _MEMORY

    def start_afresh(self) -> None:
        """The next buffer starts a new lease, on whichever replica calls now reach."""
        self.idle_buffers.close_all()
        self._lease = None

    def open_shared(self, size: int, context: CallContext) -> SharedBuffer:
        try:
            holding = self._add_buffer(BufferSpec(size_bytes=size, kind=BUFFER_KIND_SHARED), context)
            with holding.closing_on_error():
                return SharedBuffer(holding, tickets.redeem(self._shared_socket, holding.terms.ticket, size))
        except (InvalidArgumentError, NotFoundError) as error:
            # The server may have changed, or the socket be another's: say, in a container with the same path.
            self._shared_socket = ""
            raise NotFoundError(f"the server has no shared memory to offer: {error}") from None

    def open_remote(self, size: int, route: Route, context: CallContext) -> RemoteBuffer:
        buffer = RemoteBuffer(
            self._add_buffer(BufferSpec(size_bytes=size, kind=BUFFER_KIND_REMOTE), context), size
        )
        with buffer.holding.closing_on_error():
            if not buffer.is_found(route, context):
                raise NotFoundError(
                    f"calls to {self.address} reach several servers, so buffers cannot be used"
                )
        return buffer

    def borrow_buffer(self, size: int, kind: BufferKind, route: Route, context: CallContext) -> Buffer:
        """An idle one is reused, so it may be larger and is not zeroed."""
        if idle := self.idle_buffers.take(size, kind):
            return idle
        # It takes up to an eighth more, so that a slightly larger job can have it next.
        size += -size % (1 << max(size.bit_length() - 4, 0))
        if kind == BUFFER_KIND_SHARED:
            return self.open_shared(size, context)
        return self.open_remote(size, route, context)

    def open_leases(self) -> list[Lease]:
        """Behind a proxy, each may be with another replica."""
        return [lease for lease in self._all_leases if lease.takes_buffers]

    def new_lease(self) -> Lease:
        with self._lock:
            lease = Lease(self.address, self._channels)
            self._all_leases = [*self.open_leases(), lease]
            if not (self._lease and self._lease.takes_buffers):
                self._lease = lease
            return lease

    def add_to(self, lease: Lease, spec: BufferSpec, context: CallContext) -> Holding:
        while True:
            try:
                return lease.add(spec, context)
            except UnavailableError:
                # This client's own idle buffers may be what fills the server.
                if not self.idle_buffers.close_all():
                    raise

    def _add_buffer(self, spec: BufferSpec, context: CallContext) -> Holding:
        while True:
            with self._lock:
                lease = self._lease if self._lease and self._lease.takes_buffers else self.new_lease()
            with contextlib.suppress(LeaseEndedError):
                return self.add_to(lease, spec, context)
