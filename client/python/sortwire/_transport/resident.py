"""The caller's arrays that a server has too. They are known by their addresses, so views of them count."""

import bisect
import secrets
import threading
import weakref
from typing import Any

from sortwire._arrays.job import Array
from sortwire._transport.buffer import SharedBuffer
from sortwire._transport.call_context import CallContext
from sortwire._transport.connection import Route
from sortwire._transport.endpoint import Endpoint
from sortwire._transport.lease import Holding
from sortwire._transport.upload import upload_copy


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

    def id_on(self, endpoint: Endpoint) -> str | None:
        """What a request to that server calls these bytes, or None if they must travel like any others."""
        raise NotImplementedError

    def restore(self, endpoint: Endpoint, route: Route, context: CallContext) -> bool:
        """Call it when a request that named the bytes was NOT_FOUND. Returns whether a server gained them."""
        raise NotImplementedError


class SharedResident(Resident):
    """It lives in a shared buffer, and is ordinary memory once that has closed."""

    def __init__(self, buffer: SharedBuffer, home: Endpoint) -> None:
        super().__init__(buffer.memory, home, is_constant=False)
        self.buffer = buffer
        self._is_known = True

    def id_on(self, endpoint: Endpoint) -> str | None:
        is_there = endpoint is self.home and self._is_known and self.buffer.is_open
        return self.buffer.holding.terms.buffer_id if is_there and endpoint.finds_buffers() else None

    def restore(self, endpoint: Endpoint, route: Route, context: CallContext) -> bool:
        if not self.buffer.is_found(route, context):
            self._is_known = False
        return False


class UploadedResident(Resident):
    """It never changes, so each server that turns out to lack it gets a copy. They all have one name."""

    def __init__(self, memory: Array, home: Endpoint) -> None:
        super().__init__(memory, home, is_constant=True)
        self._memory = memory
        self._name = secrets.token_hex(16)
        self._uploading = threading.Lock()
        self._copies: list[Holding] = []

    def id_on(self, endpoint: Endpoint) -> str:
        return self._name

    def restore(self, endpoint: Endpoint, route: Route, context: CallContext) -> bool:
        if not self._uploading.acquire(blocking=False):
            # The call's next attempt reports its deadline.
            while self._uploading.locked() and context.time_left() != 0:
                context.wait_for(threading.Event(), 0.01)
            return True
        try:
            if copy := upload_copy(self._memory, self._name, endpoint, route, context):
                self.home, self._copies = endpoint, [copy, *(old for old in self._copies if old.is_open)]
            return copy is not None
        finally:
            self._uploading.release()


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
