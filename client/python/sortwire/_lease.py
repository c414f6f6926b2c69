"""Keeps a server's buffer open, with heartbeats from a thread of its own."""

import concurrent.futures
import contextlib
import queue
import threading
import time
from collections.abc import Iterator

from sortwire._connection import ConnectionPool, Route, deadline_exceeded
from sortwire._errors import SortwireError
from sortwire._scope import Cancellation, Scope
from sortwire.v1 import buffers_pb2

_LONGEST_IDLE = 5.0
_TIME_TO_CLOSE = 2.0
_HEARTBEAT = buffers_pb2.OpenBufferRequest(heartbeat=buffers_pb2.Heartbeat()).SerializeToString()


class Lease:
    def __init__(self, pool: ConnectionPool, spec: buffers_pb2.BufferSpec, scope: Scope) -> None:
        self.is_open = True
        self._lock = threading.Lock()
        self._idle_since: float | None = None
        self._opened: concurrent.futures.Future[buffers_pb2.BufferLease] = concurrent.futures.Future()
        # Unlike an Event, this is safe to signal from a finalizer.
        self._closing: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._cancellation = Cancellation()
        self._holder = threading.Thread(target=self._hold, args=(pool, spec), name="sortwire", daemon=True)
        try:
            self._holder.start()
            # The call outlasts the scope, which so bounds only the wait for it.
            with scope.on_cancel(self._cancellation.cancel):
                if not concurrent.futures.wait([self._opened], scope.time_left()).done:
                    raise deadline_exceeded(pool.address)
            self.terms = self._opened.result()
        except BaseException:
            self._cancellation.cancel()
            raise

    def begin_closing(self) -> None:
        self.is_open = False
        self._closing.put(None)

    def close(self) -> None:
        """Waits until the server has the memory back."""
        self.begin_closing()
        self._holder.join(_TIME_TO_CLOSE)
        self._cancellation.cancel()

    def begin_idling(self) -> None:
        """From now, it closes by itself after a few seconds."""
        self._idle_since = time.monotonic()

    def end_idling(self) -> bool:
        """Returns whether it is still open."""
        with self._lock:
            self._idle_since = None
            return self.is_open

    def _hold(self, pool: ConnectionPool, spec: buffers_pb2.BufferSpec) -> None:
        cause: Exception = SortwireError("the server ended the call without opening a buffer")
        try:
            with Route(pool) as route:
                route[0].stream(
                    "OpenBuffer", self._requests(spec), self._hear, Scope(None, self._cancellation)
                )
        except Exception as error:
            cause = error
        self.begin_closing()
        if not self._opened.done():
            self._opened.set_exception(cause)

    def _hear(self, reply: bytes) -> None:
        if not self._opened.done():
            self._opened.set_result(buffers_pb2.OpenBufferResponse.FromString(reply).lease)

    def _requests(self, spec: buffers_pb2.BufferSpec) -> Iterator[bytes]:
        yield buffers_pb2.OpenBufferRequest(open=spec).SerializeToString()
        if self._opened.exception():
            return
        interval = min(self._opened.result().heartbeat_interval.ToNanoseconds() / 1e9, _LONGEST_IDLE / 2)
        while self._is_wanted_after(interval):
            yield _HEARTBEAT

    def _is_wanted_after(self, seconds: float) -> bool:
        with contextlib.suppress(queue.Empty):
            self._closing.get(timeout=seconds)
        with self._lock:
            if self._idle_since is not None and time.monotonic() - self._idle_since >= _LONGEST_IDLE:
                self.is_open = False
            return self.is_open
