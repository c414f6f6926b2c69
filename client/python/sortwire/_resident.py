"""The caller's arrays that a server has too. They are known by their addresses, so views of them count."""

import bisect
import threading
import weakref
from typing import Any

from sortwire._buffer import Buffer, SharedBuffer
from sortwire._connection import Route
from sortwire._endpoint import Endpoint
from sortwire._errors import NotFoundError
from sortwire._extent import Array, Extent
from sortwire._scope import Scope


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

    def buffer_on(self, endpoint: Endpoint, route: Route, scope: Scope) -> Buffer | None:
        """The buffer that has these bytes on that server, or None if they must travel like any others."""
        raise NotImplementedError

    def check_buffer(self, route: Route, scope: Scope) -> None:
        """Stops naming that buffer, if the server does not find it."""
        raise NotImplementedError

    def check_intact(self) -> None:
        """Raises if the bytes are gone."""


class SharedResident(Resident):
    def __init__(self, buffer: SharedBuffer, home: Endpoint) -> None:
        super().__init__(buffer.memory, home, is_constant=False)
        self._buffer = buffer
        self._is_known = True

    def buffer_on(self, endpoint: Endpoint, route: Route, scope: Scope) -> Buffer | None:
        is_there = endpoint is self.home and self._is_known and self._buffer.lease.is_open
        return self._buffer if is_there and endpoint.finds_buffers() else None

    def check_buffer(self, route: Route, scope: Scope) -> None:
        if not self._buffer.is_found(route, scope):
            self._is_known = False

    def check_intact(self) -> None:
        if not self._buffer.is_intact():
            raise NotFoundError(
                "a shared array has lost its contents, because the server lost touch with this process and "
                "released it; make a new one"
            )


class UploadedResident(Resident):
    """Never changes, so it can be uploaded again to a server that lacks it."""

    def __init__(self, memory: Array, home: Endpoint) -> None:
        super().__init__(memory, home, is_constant=True)
        self._memory = memory
        self._lock = threading.Lock()
        self._buffer: Buffer | None = None

    def buffer_on(self, endpoint: Endpoint, route: Route, scope: Scope) -> Buffer | None:
        with self._lock:
            if endpoint is self.home and self._buffer and self._buffer.lease.is_open:
                return self._buffer
            self._buffer = None
            if endpoint.finds_buffers():
                buffer = endpoint.open_remote(len(self._memory), route, scope)
                buffer.write([Extent(self._memory)], route, scope)
                self.home, self._buffer = endpoint, buffer
            return self._buffer

    def check_buffer(self, route: Route, scope: Scope) -> None:
        with self._lock:
            if self._buffer and not self._buffer.is_found(route, scope):
                self._buffer = None


class ResidentTable:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By their starts. The list is replaced and never changed, so look-ups take no lock.
        self._entries: list[tuple[int, weakref.ref[Resident]]] = []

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
