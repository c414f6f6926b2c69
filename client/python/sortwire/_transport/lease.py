"""One OpenBuffer call, which holds any number of buffers, and a thread for its requests and heartbeats."""

import contextlib
import copy
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from sortwire._errors import AlreadyExistsError, SortwireError, UnavailableError
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.connection import Connection, deadline_exceeded, error_of
from sortwire.v1.buffers_pb2 import BufferLease, BufferSpec, Heartbeat, OpenBufferRequest, OpenBufferResponse

# A server that has not answered for this many seconds is not waited for.
_PATIENCE = 2.0
# A proxy may choose a replica for each call, so a new lease makes several to find one that lacks a name.
_CALLS_TRIED = 4
_Ask: TypeAlias = Callable[[OpenBufferRequest], OpenBufferResponse]


class LeaseEndedError(SortwireError):
    """A lease that has served before turns out to have ended or stalled. A new one may work."""


class Holding:
    """A buffer's place in a lease. The buffer is open until this is closed or no longer referred to."""

    def __init__(self, lease: "Lease", entry: "_Entry") -> None:
        self._lease = lease
        self._entry = entry
        # A callback that is written in C is safe wherever the last reference goes, even under Ctrl-C.
        entry.watch = weakref.ref(self, lease.tasks.put)

    @property
    def terms(self) -> BufferLease:
        return self._entry.terms

    @property
    def is_open(self) -> bool:
        """It is true as of the last heartbeat."""
        return not self._entry.closed.is_set()

    def change(self, request: OpenBufferRequest, context: CallContext) -> None:
        """Sends a write or a seal."""
        entry = self._entry
        entry.request = request
        entry.answered.clear()
        try:
            if not self.is_open:
                raise LeaseEndedError
            self._lease.tasks.put(entry)
            self._lease.await_answer(entry, context)
        except LeaseEndedError:
            raise UnavailableError("the server closed a buffer during its upload") from None

    def begin_closing(self) -> None:
        self._lease.tasks.put(self._entry.watch)

    @contextlib.contextmanager
    def closing_on_error(self) -> Iterator[None]:
        """A traceback may refer to it for a long time."""
        try:
            yield
        except BaseException:
            self.begin_closing()
            raise

    def close(self) -> None:
        """Waits a while for the server to have the memory back."""
        self.begin_closing()
        self._entry.closed.wait((self._lease.asked_at or time.monotonic()) + _PATIENCE - time.monotonic())


class _Entry:
    watch: weakref.ref[Holding]

    def __init__(self, spec: BufferSpec) -> None:
        self.request = OpenBufferRequest(add=spec)
        self.terms = BufferLease()
        self.refusal: Exception | None = None
        self.answered = threading.Event()
        self.closed = threading.Event()

    def end(self, refusal: Exception | None = None) -> None:
        self.refusal = refusal
        self.closed.set()
        self.answered.set()


class Lease:
    """It ends with its last buffer. Its connection is its own, and outlasts any pause of the server's."""

    def __init__(self, address: str, channels: ChannelFactory) -> None:
        # An entry's request is to be sent, and a reference to a holding is to be removed.
        self.tasks: queue.SimpleQueue[_Entry | weakref.ref[Holding]] = queue.SimpleQueue()
        # When the request that is under way was sent.
        self.asked_at: float | None = None
        self.takes_buffers = True
        self._address = address
        self._lock = threading.Lock()
        self._entries: dict[weakref.ref[Holding], _Entry] = {}
        self._heartbeat_interval: float | None = None
        self._has_served = False
        self._holder = threading.Thread(target=self._hold, args=(channels,), name="sortwire", daemon=True)

    def add(self, spec: BufferSpec, context: CallContext) -> Holding:
        entry = _Entry(spec)
        holding = Holding(self, entry)
        with self._lock:
            if not self.takes_buffers:
                raise LeaseEndedError
            self._entries[entry.watch] = entry
            self.tasks.put(entry)
            if self._holder.ident is None:
                self._holder.start()
        with holding.closing_on_error():
            self.await_answer(entry, context)
        return holding

    def await_answer(self, entry: _Entry, context: CallContext) -> None:
        # It waits as long as pings would, and as long as a slow server takes to zero and pin the memory.
        if not context.wait_for(entry.answered, 50 + min(entry.request.add.size_bytes, 1 << 40) / (64 << 20)):
            if context.time_left() == 0:
                raise deadline_exceeded(self._address)
            self.takes_buffers = False
            raise LeaseEndedError if self._has_served else UnavailableError("no buffer was opened in time")
        if entry.refusal:
            raise copy.copy(entry.refusal)

    def _hold(self, channels: ChannelFactory) -> None:
        try:
            with contextlib.closing(Connection(self._address, channels, pings=False)) as connection:
                for calls_left in reversed(range(_CALLS_TRIED)):
                    if self._is_needed():
                        self._converse(connection, may_move=calls_left > 0)
        except Exception as error:
            with self._lock:
                self.takes_buffers = False
            for entry in self._entries.values():
                entry.end(LeaseEndedError() if self._has_served else copy.copy(error))
            self._entries.clear()

    def _converse(self, connection: Connection, *, may_move: bool) -> None:
        with connection.conversation("OpenBuffer") as exchange:

            def ask(request: OpenBufferRequest) -> OpenBufferResponse:
                self.asked_at = time.monotonic()
                answer = exchange(request.SerializeToString())
                self.asked_at, self._has_served = None, True
                return OpenBufferResponse.FromString(answer)

            while self._is_needed():
                entry, refusal = self._do_task(ask)
                if isinstance(refusal, AlreadyExistsError) and may_move and self._heartbeat_interval is None:
                    return self.tasks.put(entry)
                if entry and entry.terms.buffer_id:
                    entry.refusal = refusal
                    entry.answered.set()
                elif entry:
                    self._entries.pop(entry.watch).end(refusal)

    def _is_needed(self) -> bool:
        with self._lock:
            self.takes_buffers &= bool(self._entries)
            return bool(self._entries)

    def _do_task(self, ask: _Ask) -> tuple[Any, SortwireError | None]:
        """Returns the entry whose request it sent, if any, and why that was refused."""
        try:
            task = self.tasks.get(timeout=self._heartbeat_interval)
        except queue.Empty:
            ask(OpenBufferRequest(heartbeat=Heartbeat()))
            return None, None
        if not isinstance(task, _Entry):
            if entry := self._entries.get(task):
                ask(OpenBufferRequest(remove=entry.terms.buffer_id))
                self._entries.pop(task).end()
            return None, None
        answer = ask(task.request)
        if answer.HasField("lease"):
            task.terms = answer.lease
            self._heartbeat_interval = answer.lease.heartbeat_interval.ToNanoseconds() / 1e9
        refusal = answer.refusal
        return task, error_of(refusal.code, refusal.message, self._address) if refusal.code else None
