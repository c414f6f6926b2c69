"""Puts a named copy of some bytes on a replica that lacks one. The C++ client has the same rules."""

import contextlib

from sortwire._arrays.job import Array
from sortwire._errors import AlreadyExistsError, NotFoundError, SortwireError, UnavailableError
from sortwire._transport.array_slice import ArraySlice
from sortwire._transport.buffer import RemoteBuffer
from sortwire._transport.call_context import CallContext
from sortwire._transport.connection import Route
from sortwire._transport.endpoint import Endpoint
from sortwire._transport.lease import Holding, LeaseEndedError
from sortwire.v1.buffers_pb2 import BufferSpec, OpenBufferRequest, WriteBufferRequest

# A proxy may choose a replica for each connection. A new lease also makes several calls on its own.
_CONNECTIONS_TRIED = 3


class TooOldError(SortwireError):
    """The server cannot name a buffer."""


def upload_copy(
    memory: Array, name: str, endpoint: Endpoint, route: Route, context: CallContext
) -> Holding | None:
    """Returns None if all the replicas that it reaches have one."""
    holding = _open_named(BufferSpec(size_bytes=len(memory), name=name), endpoint, context)
    if holding is None:
        return None
    with contextlib.suppress(AlreadyExistsError), holding.closing_on_error():
        if not holding.terms.name:
            raise TooOldError("the server is too old to keep an upload")
        whole, buffer_id = ArraySlice(memory), holding.terms.buffer_id
        if not _write_in_parallel(RemoteBuffer(holding, len(memory)), whole, route, context):
            for offset, data in whole.chunks():
                write = WriteBufferRequest(buffer_id=buffer_id, offset=offset, data=bytes(data))
                holding.change(OpenBufferRequest(write=write), context)
        holding.change(OpenBufferRequest(seal=buffer_id), context)
        return holding
    return None


def _open_named(spec: BufferSpec, endpoint: Endpoint, context: CallContext) -> Holding | None:
    for lease in endpoint.open_leases():
        # Its server may be shutting down.
        with contextlib.suppress(AlreadyExistsError, LeaseEndedError, UnavailableError):
            return endpoint.add_to(lease, spec, context)
    for _ in range(_CONNECTIONS_TRIED):
        with contextlib.suppress(AlreadyExistsError, LeaseEndedError):
            return endpoint.add_to(endpoint.new_lease(), spec, context)
    return None


def _write_in_parallel(buffer: RemoteBuffer, whole: ArraySlice, route: Route, context: CallContext) -> bool:
    """Returns False if a connection leads to another replica."""
    with contextlib.suppress(NotFoundError):
        if buffer.is_found(route, context):
            buffer.write([whole], route, context)
            return True
    return False
