"""Gets one job to one server and its result back, by the fastest transport that works."""

import enum
import logging

from sortwire._arrays.job import Array, Job
from sortwire._errors import (
    BusyError,
    InvalidArgumentError,
    NotFoundError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from sortwire._transport.call import Call, CallArray
from sortwire._transport.call_context import CallContext
from sortwire._transport.connection import Route
from sortwire._transport.endpoint import Endpoint
from sortwire._transport.resident import Resident, ResidentTable, SharedResident
from sortwire._transport.tickets import SharedMemory
from sortwire._transport.upload import TooOldError
from sortwire.v1.buffers_pb2 import BUFFER_KIND_REMOTE, BUFFER_KIND_SHARED, BufferKind
from sortwire.v1.data_pb2 import BufferRange

# Bytes that travel with a call, both ways, from which each transport repays setting it up.
SHARED_FROM = 128 << 10
_STREAM_FROM = 1 << 20
_REMOTE_FROM = 8 << 20
_ALIGNMENT = 256
# A call gives up its buffers after so many attempts have missed one, or after so many that led to no upload.
_MOST_MISSES, _MOST_IDLE_MISSES = 64, 8

# The server writes nothing more for a call that ends with one of these.
_REFUSALS = (InvalidArgumentError, NotFoundError, TooLargeError, UnauthenticatedError)

_log = logging.getLogger("sortwire")
_MOVED = "moved %d bytes to and from %s by %s"


class _Buffers(enum.IntEnum):
    """Which buffers an attempt may use."""

    NONE = 0
    RESIDENTS = 1
    ANY = 2


def _name_residents(call: Call, table: ResidentTable, endpoint: Endpoint) -> list[tuple[CallArray, Resident]]:
    named = []
    for array in call.inputs + call.outputs:
        found = None if array.may_shrink else table.find(array.piece.array)
        if found and (name := found[0].id_on(endpoint)):
            array.place(BufferRange(buffer_id=name, offset=found[1], length=array.piece.wire_bytes))
            named.append((array, found[0]))
    return named


def deliver_directly(
    job: Job, uploads: ResidentTable | None, endpoint: Endpoint, context: CallContext
) -> bool:
    """Makes one attempt on the caller's own thread. Returns False if the job does not suit that."""
    call = Call(job)
    if uploads:
        _name_residents(call, uploads, endpoint)
    call.narrow_indices()
    if (size := call.travelling_bytes()) >= SHARED_FROM:
        return False
    reply = endpoint.direct.call(call.method, call.unary_request(), context)
    if reply is None:
        return False
    call.accept_reply(reply)
    _log.debug(_MOVED, size, endpoint.address, "a plain call")
    return True


def deliver(
    job: Job, residents: ResidentTable, endpoint: Endpoint, route: Route, context: CallContext
) -> None:
    buffers = _Buffers.ANY
    has_renewed = has_made_room = False
    misses_left = _MOST_MISSES
    while True:
        route.replace_failed()
        attempt = _Attempt(endpoint, route, context)
        try:
            return attempt.run(Call(job), residents, buffers)
        except NotFoundError:
            if not attempt.has_tried_a_buffer:
                raise
            # Each retry may reach yet another replica. If uploading does not help, the data travels.
            cost = attempt.restore_residents()
            if (misses_left := misses_left - cost) <= 0:
                buffers = _Buffers.NONE
            # A lease may have ended since its heartbeat. If new ones are missed too, there is a proxy.
            if attempt.has_used_a_lease and cost > 1:
                endpoint.start_afresh()
                if has_renewed:
                    endpoint.note_buffer_missed()
                    buffers = min(buffers, _Buffers.RESIDENTS)
                has_renewed = True
        except TooLargeError:
            if not attempt.has_tried_a_buffer:
                raise
            buffers = _Buffers(buffers - 1)
        except UnavailableError:
            # This client's idle buffers may be what fills the server. And buffers get only a part of it.
            if not has_made_room and endpoint.idle_buffers.close_all():
                has_made_room = True
            elif attempt.has_tried_a_buffer and not attempt.has_sent_the_job:
                buffers = _Buffers(buffers - 1)
            else:
                raise


class _Attempt:
    def __init__(self, endpoint: Endpoint, route: Route, context: CallContext) -> None:
        self._endpoint = endpoint
        self._route = route
        self._context = context
        self._named: set[Resident] = set()
        self._shared_destinations: list[tuple[SharedMemory, Array]] = []
        self.has_tried_a_buffer = False
        # Whether it used a buffer that only one replica can have.
        self.has_used_a_lease = False
        self.has_sent_the_job = False

    def run(self, call: Call, table: ResidentTable, buffers: _Buffers) -> None:
        if buffers != _Buffers.NONE:
            self._name_residents(call, table)
        call.narrow_indices()
        size = call.travelling_bytes()
        kind = self._choose_buffer(call.bytes_for_buffer()) if buffers == _Buffers.ANY else None
        transport = self._send(call, size) if kind is None else self._send_through_buffer(call, kind)
        _log.debug(_MOVED, size, self._endpoint.address, transport)

    def restore_residents(self) -> int:
        """Returns what the miss counts for, which is least if a server has gained any."""
        has_restored = False
        try:
            for resident in self._named:
                self._route.replace_failed()
                has_restored |= resident.restore(self._endpoint, self._route, self._context)
        except (TooLargeError, TooOldError):
            return _MOST_MISSES
        except UnavailableError:
            has_restored = False
        return 1 if has_restored else _MOST_MISSES // _MOST_IDLE_MISSES

    def _name_residents(self, call: Call, table: ResidentTable) -> None:
        for array, resident in _name_residents(call, table, self._endpoint):
            self._named.add(resident)
            self.has_tried_a_buffer = True
            if isinstance(resident, SharedResident):
                self.has_used_a_lease = True
                if any(array is output for output in call.outputs):
                    self._shared_destinations.append((resident.buffer.shared, array.piece.array))

    def _choose_buffer(self, size: int) -> BufferKind | None:
        if size < SHARED_FROM or not self._endpoint.finds_buffers():
            return None
        if self._endpoint.shares_memory(self._context):
            return BUFFER_KIND_SHARED
        return BUFFER_KIND_REMOTE if size >= _REMOTE_FROM and self._route.width > 1 else None

    def _send_through_buffer(self, call: Call, kind: BufferKind) -> str:
        self._endpoint.check_column_count(call.column_count, self._context)
        inputs, outputs = call.travelling()
        outputs = [array for array in outputs if not array.may_shrink]
        size = 0
        for array in inputs + outputs:
            array.piece.offset = size
            size += array.piece.wire_bytes + -array.piece.wire_bytes % _ALIGNMENT
        self.has_tried_a_buffer = self.has_used_a_lease = True
        buffer = self._endpoint.borrow_buffer(size, kind, self._route, self._context)
        # After an error it is not kept, since the job may still be writing to it.
        with buffer.holding.closing_on_error():
            for array in inputs + outputs:
                array.place(buffer.range(array.piece.offset, array.piece.wire_bytes))
            buffer.write([array.piece for array in inputs], self._route, self._context)
            self._send(call, call.travelling_bytes())
            buffer.read([array.piece for array in outputs], self._route, self._context)
        self._endpoint.idle_buffers.keep(buffer)
        return "shared memory" if kind == BUFFER_KIND_SHARED else "a remote buffer"

    def _send(self, call: Call, size: int) -> str:
        """Only a server's own answer shows that its job has ended."""
        self.has_sent_the_job = True
        try:
            transport = self._exchange(call, size)
        except BaseException as error:
            if not isinstance(error, _REFUSALS) and (not isinstance(error, BusyError) or error.was_cut_off):
                for shared, destination in self._shared_destinations:
                    shared.withdraw(destination)
            raise
        if any(shared.is_withdrawn for shared, _ in self._shared_destinations):
            raise NotFoundError("another call has taken the destination out of shared memory")
        return transport

    def _exchange(self, call: Call, size: int) -> str:
        if size >= _STREAM_FROM:
            call.send_stream(self._route[0], self._context)
            return "a stream"
        if size >= SHARED_FROM:
            call.send_unary(self._route[0], self._context)
        else:
            with Route(self._endpoint.express) as express:
                call.send_unary(express[0], self._context)
        return "a plain call"
