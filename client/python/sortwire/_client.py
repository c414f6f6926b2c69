"""The blocking client."""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sortwire._arrays.call import argsort_by
from sortwire._arrays.job import Array, bytes_of
from sortwire._arrays.library import Send
from sortwire._arrays.operands import array_of, as_column_or_table
from sortwire._arrays.plan import Plan
from sortwire._columns import uploaded
from sortwire._columns.tables import is_table
from sortwire._credentials import Credentials
from sortwire._errors import SortwireError
from sortwire._functions import Operations
from sortwire._results import ServerInfo
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.fork import is_inherited
from sortwire._transport.interrupts import shielded
from sortwire._transport.session import Session
from sortwire._transport.staging import run_through_host
from sortwire._types import Metadata, Names

# It is in seconds. Much later deadlines overflow gRPC's clock.
_FOREVER = 1e9


class Client(Operations):
    """Sorts on a sortwire server. Threads may share one, and it keeps its connections between calls.

    It has the methods of `Operations`, and each also takes these keywords:

    timeout: Seconds for this call with its retries, in place of the client's own limit.
    metadata: Headers for this call, such as x-request-id or traceparent, beside the client's own.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        credentials: Credentials | None = None,
        timeout: float | None = None,
        max_attempts: int = 6,
        connections: int = 8,
        metadata: Metadata = None,
    ) -> None:
        """`address` is HOST:PORT or unix:PATH, or several with commas between them.

        Without one, the client uses SORTWIRE_SERVER and the environment's credentials, or else starts a
        private server that ends with it. A server that is out of reach is tried `max_attempts` times, and a
        busy one until the `timeout`, or for a minute without one. Large jobs use `connections` to each
        server. Every call has the headers of `metadata`.
        """
        if not 1 <= connections <= 64:
            raise ValueError(f"connections is {connections}; expected 1 to 64")
        if max_attempts < 1:
            raise ValueError(f"max_attempts is {max_attempts}; expected 1 or more")
        if not isinstance(address, str | None):
            raise TypeError(f"address is {address!r}; expected a str, with commas between several")
        if address is None:
            address = os.environ.get("SORTWIRE_SERVER") or None
            if address and not credentials:
                credentials = Credentials.from_environment()
        addresses = [] if address is None else [part.strip() for part in address.split(",") if part.strip()]
        if address is not None and not addresses:
            raise ValueError(f"the server's address is {address!r}; expected HOST:PORT or unix:PATH")
        self._timeout = _checked_timeout(timeout)
        self._channels = ChannelFactory(credentials or Credentials(), metadata)
        self._session = Session(addresses, self._channels, connections, max_attempts)
        self._finalizer = weakref.finalize(self, _close_forgotten, self._session)
        # At exit, connections and a private server end by themselves.
        self._finalizer.atexit = False

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"sortwire.Client({self.address!r})"

    @property
    def address(self) -> str:
        """The address in use. Other processes can reach a private server at it too."""
        return ",".join(self._session.addresses)

    def close(self) -> None:
        """Ends the connections and any private server. Shared and uploaded arrays keep their contents."""
        if self._finalizer.detach() and not is_inherited() and not sys.is_finalizing():
            shielded(lambda _: self._session.close(), CallContext())

    def shared_array(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike,
        *,
        timeout: float | None = None,
        metadata: Metadata = None,
    ) -> NDArray[Any]:
        """Returns zeros in memory that a server on this machine reads and writes in place.

        As keys, values or `out`, the array and its contiguous views are not copied. If no server can share
        memory, it is an ordinary array.
        """
        context = self._begin(timeout, metadata)
        # This checks the shape and the type as NumPy does, and allocates one element.
        model = np.broadcast_to(np.empty((), dtype), shape)
        _check_plain(model, "share")
        memory = shielded(functools.partial(self._session.shared_bytes, model.nbytes), context)
        return memory.view(model.dtype).reshape(model.shape)

    def upload(
        self, a: Any, *, columns: Names = None, timeout: float | None = None, metadata: Metadata = None
    ) -> Any:
        """Returns a read-only copy that the server has too. Calls with it, or an array's views, send no data.

        Of a pandas, Polars or Arrow table, it makes an UploadedTable. The server gets the `columns` that are
        named, or else all that can be keys.
        """
        context = self._begin(timeout, metadata)

        def send(memory: Array) -> Array:
            return shielded(functools.partial(self._session.upload, memory), context)

        given = as_column_or_table(a)
        if given is not None and is_table(given):
            return uploaded.upload(given, columns, argsort_by(self._sender_in(context)), send)
        if columns is not None:
            raise TypeError(
                f"columns is for a pandas, Polars or Arrow table, and this is a {type(a).__name__}"
            )
        array = array_of(a if given is None else given, "a")
        _check_plain(array, "upload")
        copy = np.array(
            array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C"
        )
        return send(bytes_of(copy)).view(copy.dtype).reshape(copy.shape)

    def server_info(self, *, timeout: float | None = None, metadata: Metadata = None) -> ServerInfo:
        """Describes the server; or if there are several, each in turn."""
        return shielded(self._session.server_info, self._begin(timeout, metadata))

    def _begin(self, timeout: float | None, metadata: Metadata) -> CallContext:
        if is_inherited():
            raise SortwireError(
                "this process was forked after a sortwire call, which gRPC does not survive; fork earlier, "
                'or start workers with multiprocessing.get_context("spawn")'
            )
        if not self._finalizer.alive:
            raise ValueError("this client is closed; make a new one")
        limit = self._timeout if timeout is None else _checked_timeout(timeout)
        return CallContext.from_now(limit, self._channels.headers_for(metadata))

    def _sender(self, timeout: float | None = None, metadata: Metadata = None, **unknown: Any) -> Send:
        super()._sender(**unknown)
        return self._sender_in(self._begin(timeout, metadata))

    def _sender_in(self, context: CallContext) -> Send:
        def send(plan: Plan, arrays: list[Any]) -> None:
            if plan.device is None:
                job = plan.job.with_small_arrays(plan.library.to_numpy)
                self._session.run(job.on([plan.library.bytes_in(array) for array in arrays]), context)
            else:
                run_through_host(plan, arrays, self._session, context)

        return send


def _checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"timeout is {timeout}; expected 0 or more seconds")
    return None if timeout is None or timeout >= _FOREVER else timeout


def _check_plain(array: NDArray[Any], verb: str) -> None:
    if array.dtype.hasobject:
        raise TypeError(f"cannot {verb} Python objects; expected a type of fixed width, such as float32")


def _close_forgotten(session: Session) -> None:
    """The garbage collector may be running on any thread, even one that holds a lock that closing needs."""
    if not is_inherited():
        threading.Thread(target=session.close, name="sortwire", daemon=True).start()
