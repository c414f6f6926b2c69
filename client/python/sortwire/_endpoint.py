"""One server as a client knows it: what it offers, and the connections and buffers kept between calls."""

import math
import threading
import time

from sortwire import _tickets
from sortwire._buffer import Buffer, RemoteBuffer, SharedBuffer
from sortwire._connection import Access, ConnectionPool, Route
from sortwire._errors import InvalidArgumentError, NotFoundError
from sortwire._scope import Scope
from sortwire.v1 import service_pb2

# What was learnt of a server is trusted for this many seconds, since it may be restarted or moved.
_MEMORY = 60.0


class Endpoint:
    def __init__(self, address: str, access: Access, connection_count: int) -> None:
        self.address = address
        # Small calls and heartbeats never queue behind bulk.
        self.bulk = ConnectionPool(address, access, connection_count)
        self.express = ConnectionPool(address, access, connection_count)
        self._leases = ConnectionPool(address, access, 1)
        self.last_failure = -math.inf
        self._no_buffers_until = -math.inf
        self._shared_socket = ""
        self._shared_socket_known_until = -math.inf
        self._lock = threading.Lock()
        self._idle: list[Buffer] = []

    def close(self) -> None:
        self.close_idle_buffers()
        for pool in (self.bulk, self.express, self._leases):
            pool.close()

    def info(self, scope: Scope) -> service_pb2.GetServerInfoResponse:
        with Route(self.express) as route:
            return service_pb2.GetServerInfoResponse.FromString(route[0].call("GetServerInfo", b"", scope))

    def shared_socket(self, scope: Scope) -> str:
        """Empty unless the server offers shared memory and is on this machine."""
        if time.monotonic() >= self._shared_socket_known_until:
            socket = self.info(scope).shared_socket
            self._shared_socket = socket if socket and _tickets.can_reach(socket) else ""
            self._shared_socket_known_until = time.monotonic() + _MEMORY
        return self._shared_socket

    def finds_buffers(self) -> bool:
        """False for a while after calls that named a new buffer have reached a server without it."""
        return time.monotonic() >= self._no_buffers_until

    def note_buffer_missed(self) -> None:
        self._no_buffers_until = time.monotonic() + _MEMORY

    def open_shared(self, size: int, socket: str, scope: Scope) -> SharedBuffer:
        try:
            return SharedBuffer(self._leases, size, socket, scope)
        except (NotFoundError, InvalidArgumentError) as error:
            # The server may have changed, or the socket be another's: say, in a container with the same path.
            self._shared_socket = ""
            raise NotFoundError(str(error)) from None

    def open_remote(self, size: int, route: Route, scope: Scope) -> RemoteBuffer:
        buffer = RemoteBuffer(self._leases, size, scope)
        if not buffer.is_found(route, scope):
            buffer.lease.close()
            raise NotFoundError(f"calls to {self.address} reach several servers, so buffers cannot be used")
        return buffer

    def borrow_buffer(self, size: int, socket: str, route: Route, scope: Scope) -> Buffer:
        """Shared if there is a socket. An idle one is reused, so it may be larger and is not zeroed."""
        with self._lock:
            self._idle = sorted((b for b in self._idle if b.lease.is_open), key=lambda b: b.size)
            for buffer in self._idle:
                # Small jobs must not keep a large buffer open.
                suits = size <= buffer.size <= 4 * size and isinstance(buffer, SharedBuffer) == bool(socket)
                if suits and buffer.lease.end_idling():
                    self._idle.remove(buffer)
                    return buffer
        self.close_idle_buffers(smaller_than=size)
        # Up to an eighth more, so that a slightly larger job can have it next.
        size += -size % (1 << max(size.bit_length() - 4, 0))
        return self.open_shared(size, socket, scope) if socket else self.open_remote(size, route, scope)

    def give_back(self, buffer: Buffer) -> None:
        buffer.lease.begin_idling()
        with self._lock:
            self._idle.append(buffer)

    def close_idle_buffers(self, smaller_than: float = math.inf) -> bool:
        """Returns whether there were any."""
        with self._lock:
            closing = [buffer for buffer in self._idle if buffer.size < smaller_than]
            self._idle = [buffer for buffer in self._idle if buffer.size >= smaller_than]
        for buffer in closing:
            buffer.lease.begin_closing()
        for buffer in closing:
            buffer.lease.close()
        return bool(closing)
