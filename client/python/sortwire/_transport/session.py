"""What a client keeps between calls, and the calls themselves in terms of flat arrays."""

import contextlib
import functools
import time
from collections.abc import Iterator

import numpy as np

from sortwire._arrays.job import BYTE, Array, Job
from sortwire._errors import (
    DeviceFaultError,
    NotFoundError,
    SortwireError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from sortwire._results import DeviceInfo, ServerInfo
from sortwire._transport.balancer import Balancer
from sortwire._transport.buffer import SharedBuffer
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.connection import Route
from sortwire._transport.delivery import SHARED_FROM, deliver, deliver_directly
from sortwire._transport.endpoint import Endpoint
from sortwire._transport.interrupts import shielded
from sortwire._transport.parts import cut
from sortwire._transport.private_server import PrivateServer
from sortwire._transport.resident import ResidentTable, SharedResident, UploadedResident
from sortwire._transport.upload import TooOldError
from sortwire.v1.buffers_pb2 import BUFFER_KIND_SHARED


class Session:
    def __init__(
        self, addresses: list[str], channels: ChannelFactory, connections: int, max_attempts: int
    ) -> None:
        """With no addresses, it starts a private server."""
        self._server = None if addresses else PrivateServer()
        self.addresses = [self._server.address] if self._server else addresses
        self._balancer = Balancer(self.addresses, channels, connections, max_attempts)
        self._residents = ResidentTable()

    def close(self) -> None:
        for endpoint in self._balancer.endpoints:
            endpoint.close()
        if self._server:
            self._server.stop()

    def run(self, job: Job, context: CallContext) -> None:
        """The main thread may call this one itself. It must call the others through `shielded`."""
        found = map(self._residents.find, job.arrays()) if self._residents else ()
        residents = [each[0] for each in found if each]
        home, fault = residents[0].home if residents else None, None
        are_uploads = all(isinstance(resident, UploadedResident) for resident in residents)
        if are_uploads and not context.cancellation and (home or job.columns[0].data.nbytes < SHARED_FROM):
            endpoint = self._balancer.choose_endpoints(home)[0]
            try:
                if deliver_directly(
                    job, self._residents if home else None, endpoint, context.waiting_at_most(0)
                ):
                    return
            # The balancer knows what to do about these.
            except (NotFoundError, TooLargeError):
                pass
            except (DeviceFaultError, UnavailableError) as error:
                endpoint.last_failure = time.monotonic()
                fault = error if isinstance(error, DeviceFaultError) else None
            except SortwireError as error:
                error.request_id = context.request_id
                raise
        shielded(functools.partial(self._spread, job, home, fault), context)

    def _spread(
        self, job: Job, home: Endpoint | None, fault: DeviceFaultError | None, context: CallContext
    ) -> None:
        # A job whose data is on a server goes there whole.
        parts = [job] if home else cut(job, self._balancer.connection_count)
        self._balancer.run(
            parts, lambda part, *where: deliver(part, self._residents, *where), context, home, fault
        )

    def shared_bytes(self, size: int, context: CallContext) -> Array:
        """Returns zeros, in ordinary memory if no server can share any."""

        def try_to_share(endpoint: Endpoint, _route: Route, context: CallContext) -> SharedResident | None:
            if not endpoint.shares_memory(context):
                return None
            try:
                return SharedResident(endpoint.open_shared(size, context), endpoint)
            except NotFoundError:
                return None  # The socket is another server's.

        for endpoint in self._balancer.in_turn() if size else ():
            if resident := self._balancer.run_one(try_to_share, context, endpoint):
                self._residents.add(resident)
                return np.asarray(resident)
        return np.zeros(size, BYTE)

    @contextlib.contextmanager
    def borrowed_bytes(self, size: int, context: CallContext) -> Iterator[Array]:
        """Memory for one call's arrays. It is shared if that pays, and there is just one server."""
        endpoint, *others = self._balancer.endpoints
        buffer = None
        # The call itself meets such a refusal again, and knows what to do about it.
        refusals = (NotFoundError, TooLargeError, UnauthenticatedError, UnavailableError)
        with contextlib.suppress(*refusals), Route(endpoint.bulk) as route:
            if (
                size >= SHARED_FROM
                and not others
                and endpoint.finds_buffers()
                and endpoint.shares_memory(context)
            ):
                buffer = endpoint.borrow_buffer(size, BUFFER_KIND_SHARED, route, context)
        if not isinstance(buffer, SharedBuffer):
            yield np.empty(size, BYTE)
            return
        self._residents.add(resident := SharedResident(buffer, endpoint))
        with buffer.holding.closing_on_error():
            yield np.asarray(resident)
        endpoint.idle_buffers.keep(buffer)

    def upload(self, memory: Array, context: CallContext) -> Array:
        """Takes over `memory`, and returns a constant view of it."""

        def try_to_upload(endpoint: Endpoint, route: Route, context: CallContext) -> UploadedResident:
            resident = UploadedResident(memory, endpoint)
            with contextlib.suppress(TooOldError):
                if len(memory) and resident.restore(endpoint, route, context):
                    self._residents.add(resident)
            return resident

        return np.asarray(self._balancer.run_one(try_to_upload, context))

    def server_info(self, context: CallContext) -> ServerInfo:
        info = self._balancer.run_one(lambda endpoint, _route, context: endpoint.info(context), context)
        return ServerInfo(
            info.version,
            tuple(
                DeviceInfo(
                    d.name, d.description, d.memory_bytes, d.memory_in_use_bytes, d.allocations, d.cache_bytes
                )
                for d in info.devices
            ),
            info.host_memory_bytes,
            info.host_memory_in_use_bytes,
            info.max_job_memory_bytes,
            info.buffer_memory_bytes,
            info.buffer_memory_in_use_bytes,
            info.shared_socket,
        )
