"""Gets one job to one server and its result back, by the fastest transport that works."""

import enum
import logging
from typing import NamedTuple

from sortwire._buffer import Buffer
from sortwire._call import Call
from sortwire._connection import Route
from sortwire._endpoint import Endpoint
from sortwire._errors import NotFoundError, TooLargeError, UnavailableError
from sortwire._job import Job
from sortwire._resident import Resident, ResidentTable
from sortwire._scope import Scope

# Bytes that travel with a call, both ways, from which each transport repays setting it up.
_SHARED_FROM = 128 << 10
_STREAM_FROM = 1 << 20
_REMOTE_FROM = 8 << 20
_ALIGNMENT = 256

_log = logging.getLogger("sortwire")


class _Buffers(enum.IntEnum):
    """Which buffers an attempt may use."""

    NONE = 0
    RESIDENTS = 1
    ANY = 2


class _Placed(NamedTuple):
    call: Call
    named: list[tuple[Resident, Buffer]]


class Delivery:
    """A task for the fleet, which may be run any number of times."""

    def __init__(self, job: Job, residents: ResidentTable) -> None:
        self._job = job
        self._residents = residents
        # The last that succeeded, if it named all its arrays and carried none.
        self.reusable_call: _Placed | None = None

    def __call__(self, endpoint: Endpoint, route: Route, scope: Scope) -> None:
        buffers = _Buffers.ANY
        has_renewed = has_made_room = False
        while True:
            attempt = _Attempt(endpoint, route, scope)
            earlier = None if buffers == _Buffers.NONE else self.reusable_call
            try:
                if not (earlier and attempt.repeat(earlier)):
                    self.reusable_call = attempt.run(Call(self._job), self._residents, buffers)
                return
            except NotFoundError:
                # A lease may have ended since its heartbeat. If new ones are missed too, there is a proxy.
                if not attempt.has_tried_a_buffer:
                    raise
                for resident, _ in attempt.named:
                    resident.check_buffer(route, scope)
                endpoint.close_idle_buffers()
                if has_renewed:
                    endpoint.note_buffer_missed()
                    buffers = _Buffers.NONE
                has_renewed = True
            except TooLargeError:
                if not attempt.has_tried_a_buffer:
                    raise
                buffers = _Buffers(buffers - 1)
            except UnavailableError:
                # This client's idle buffers may be what fills the server. And buffers get only a part of it.
                if not has_made_room and endpoint.close_idle_buffers():
                    has_made_room = True
                elif attempt.has_tried_a_buffer and not attempt.has_sent_the_job:
                    buffers = _Buffers(buffers - 1)
                else:
                    raise


class _Attempt:
    def __init__(self, endpoint: Endpoint, route: Route, scope: Scope) -> None:
        self._endpoint = endpoint
        self._route = route
        self._scope = scope
        self.named: list[tuple[Resident, Buffer]] = []
        self.has_tried_a_buffer = False
        self.has_sent_the_job = False

    def run(self, call: Call, table: ResidentTable, buffers: _Buffers) -> _Placed | None:
        """Returns the call, if it can be sent again as it is."""
        if buffers != _Buffers.NONE:
            self._name_residents(call, table)
        call.narrow_indices()
        size = call.travelling_bytes()
        socket = self._choose_buffer(size) if buffers == _Buffers.ANY else None
        self._note(
            size, self._send(call, size) if socket is None else self._send_through_buffer(call, socket)
        )
        return None if size else _Placed(call, self.named)

    def repeat(self, placed: _Placed) -> bool:
        """False, with nothing sent, if the buffers that it names are no longer the right ones."""
        for resident, buffer in placed.named:
            if self._buffer_of(resident) is not buffer:
                return False
        self.named = placed.named
        self._note(0, self._send(placed.call, 0))
        return True

    def _note(self, size: int, transport: str) -> None:
        _log.debug("moved %d bytes to and from %s by %s", size, self._endpoint.address, transport)

    def _buffer_of(self, resident: Resident) -> Buffer | None:
        self.has_tried_a_buffer = True
        return resident.buffer_on(self._endpoint, self._route, self._scope)

    def _name_residents(self, call: Call, table: ResidentTable) -> None:
        for array in call.inputs + call.outputs:
            if found := table.find(array.extent.array):
                resident, offset = found
                if buffer := self._buffer_of(resident):
                    array.place(buffer.range(offset, array.extent.wire_bytes))
                    self.named.append((resident, buffer))

    def _choose_buffer(self, size: int) -> str | None:
        """The socket of a shared buffer, "" for a remote one, or None."""
        if size < _SHARED_FROM or not self._endpoint.finds_buffers():
            return None
        if socket := self._endpoint.shared_socket(self._scope):
            return socket
        return "" if size >= _REMOTE_FROM and self._route.width > 1 else None

    def _send_through_buffer(self, call: Call, socket: str) -> str:
        inputs, outputs = call.travelling()
        size = 0
        for array in inputs + outputs:
            array.extent.offset = size
            size += array.extent.wire_bytes + -array.extent.wire_bytes % _ALIGNMENT
        self.has_tried_a_buffer = True
        buffer = self._endpoint.borrow_buffer(size, socket, self._route, self._scope)
        try:
            for array in inputs + outputs:
                array.place(buffer.range(array.extent.offset, array.extent.wire_bytes))
            buffer.write([array.extent for array in inputs], self._route, self._scope)
            self._send(call, 0)
            buffer.read([array.extent for array in outputs], self._route, self._scope)
        except BaseException:
            # It is not kept, since the job may still be writing to it.
            buffer.lease.begin_closing()
            raise
        self._endpoint.give_back(buffer)
        return buffer.transport

    def _send(self, call: Call, size: int) -> str:
        self.has_sent_the_job = True
        if size >= _STREAM_FROM:
            call.send_stream(self._route[0], self._scope)
            return "a stream"
        if size >= _SHARED_FROM:
            call.send_unary(self._route[0], self._scope)
        else:
            with Route(self._endpoint.express) as express:
                call.send_unary(express[0], self._scope)
        return "a plain call"
