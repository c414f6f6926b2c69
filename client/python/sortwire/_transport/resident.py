"""The caller's arrays that a server has too. They are known by their addresses, so views of them count."""

import bisect
import threading
import weakref
from typing import Any

from sortwire._arrays.job import Array
from sortwire._transport.array_slice import ArraySlice
from sortwire._transport.buffer import Buffer, SharedBuffer
from sortwire._transport.call_context import CallContext
from sortwire._transport.connection import Route
from sortwire._transport.endpoint import Endpoint


class Resident:
    """The base of the array that `np.asarray` makes of it, so it lives as long as any view of that does."""

    def __init__(self, memory: Array, home: Endpoint, *, is_constant: bool) -> None:
        self.home = home
        self.start = memory.ctypes.data
        self.end = self.start + len(memory)
        self.__array_interface__: dict[str, Any] = {
            **memory.__array_interface__,
            "data": (self.start, is_constant),
        }

    def buffer_on(self, endpoint: Endpoint, route: Route, context: CallContext) -> Buffer | None:
        """The buffer that has these bytes on that server, or None if they must travel like any others."""
        raise NotImplementedError

    def check_buffer(self, route: Route, context: CallContext) -> None:
        """Stops naming that buffer, if the server does not find it."""
        raise NotImplementedError


class SharedResident(Resident):
    """It lives in a shared buffer, and is ordinary memory once that has closed."""

    def __init__(self, buffer: SharedBuffer, home: Endpoint) -> None:
        super().__init__(buffer.memory, home, is_constant=False)
        self._buffer = buffer
        self._is_known = True

    def buffer_on(self, endpoint: Endpoint, route: Route, context: CallContext) -> Buffer | None:
        is_there = endpoint is self.home and self._is_known and self._buffer.is_open
        return self._buffer if is_there and endpoint.finds_buffers() else None

    def check_buffer(self, route: Route, context: CallContext) -> None:
        if not self._buffer.is_found(route, context):
            self._is_known = False


class UploadedResident(Resident):
    """It never changes, so it can be uploaded again to a server that lacks it."""

    def __init__(self, memory: Array, home: Endpoint) -> None:
        super().__init__(memory, home, is_constant=True)
        self._memory = memory
        self._uploading = threading.Lock()
        self._place: tuple[Endpoint, Buffer] | None = None

    def buffer_on(self, endpoint: Endpoint, route: Route, context: CallContext) -> Buffer | None:
        # Calls that find another uploading do not wait for it, since they have deadlines of their own.
        if not self._open_buffer(endpoint) and self._uploading.acquire(blocking=False):
            try:
                if not self._open_buffer(endpoint):
                    self._upload(endpoint, route, context)
            finally:
                self._uploading.release()
        return self._open_buffer(endpoint)

    def check_buffer(self, route: Route, context: CallContext) -> None:
        if (place := self._place) and not place[1].is_found(route, context):
            self._place = None

    def _open_buffer(self, endpoint: Endpoint) -> Buffer | None:
        place = self._place
        return place[1] if place and place[0] is endpoint and place[1].is_open else None

    def _upload(self, endpoint: Endpoint, route: Route, context: CallContext) -> None:
        self._place = None
        if endpoint.finds_buffers():
            buffer = endpoint.open_remote(len(self._memory), route, context)
            with buffer.holding.closing_on_error():
                buffer.write([ArraySlice(self._memory)], route, context)
            self.home, self._place = endpoint, (endpoint, buffer)


class ResidentTable:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # They are in the order of their starts. The list is replaced and never changed, so look-ups take no
        # lock.
        self._entries: list[tuple[int, weakref.ref[Resident]]] = []

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, resident: Resident) -> None:
        with self._lock:
            entries = [entry for entry in self._entries if entry[1]() is not None]
            self._entries = sorted([*entries, (resident.start, weakref.ref(resident))], key=lambda e: e[0])

    def find(self, array: Array) -> tuple[Resident, int] | None:
        """The one that the array is a view of, if any, and the view's offset."""
        entries = self._entries
        if not entries or not array.size:
            return None
        address = array.ctypes.data
        i = bisect.bisect_left(entries, (address + 1,))
        resident = entries[i - 1][1]() if i else None
        return (resident, address - resident.start) if resident and address < resident.end else None
