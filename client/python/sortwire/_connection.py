"""gRPC: channels, the calls on them, and their statuses as exceptions. Messages pass through as bytes."""

import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, cast

import grpc

from sortwire import _errors
from sortwire._credentials import Credentials, read_pem, read_token
from sortwire._scope import Scope

_SERVICE = "/sortwire.v1.SortService/"
_OPTIONS = (
    # Otherwise all channels to one address would share a socket.
    ("grpc.use_local_subchannel_pool", 1),
    # gRPC's own retries would keep a copy of what has been sent.
    ("grpc.enable_retries", 0),
    # Fixed windows and frames are faster than ones that start small and widen.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 << 20),
    ("grpc.http2.max_frame_size", 4 << 20),
    # A server that vanished would hold its calls for hours.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)
_ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: _errors.InvalidArgumentError,
    grpc.StatusCode.UNAVAILABLE: _errors.UnavailableError,
    # By a server that is exiting, or a proxy.
    grpc.StatusCode.CANCELLED: _errors.UnavailableError,
    grpc.StatusCode.NOT_FOUND: _errors.NotFoundError,
}

# The process in which gRPC was started, if it has been.
_process_id: int | None = None


def is_inherited() -> bool:
    """Whether gRPC was running before this process was forked. Calls then hang, even on new channels."""
    return _process_id is not None and _process_id != os.getpid()


def deadline_exceeded(address: str) -> _errors.DeadlineExceededError:
    return _errors.DeadlineExceededError(
        f"the server at {address} did not answer in time; raise `timeout`, or send less in one call"
    )


class Access:
    """Credentials, read from their files once."""

    def __init__(self, credentials: Credentials) -> None:
        path = credentials.token_file
        self.metadata = None if path is None else (("authorization", f"Bearer {read_token(path)}"),)
        self._files = list(
            map(read_pem, (credentials.tls_ca, credentials.tls_client_key, credentials.tls_client_cert))
        )
        self._server_name = credentials.tls_server_name
        self._uses_tls = credentials.tls or any(self._files) or bool(self._server_name)

    def open_channel(self, address: str) -> grpc.Channel:
        options: list[tuple[str, int | str]] = [*_OPTIONS]
        # A name may stand for several servers, which come and go.
        if address.startswith("dns:"):
            options += [
                ("grpc.lb_policy_name", "round_robin"),
                ("grpc.dns_min_time_between_resolutions_ms", 500),
            ]
        if not self._uses_tls or address.startswith("unix:"):
            return grpc.insecure_channel(address, options)
        if self._server_name:
            options.append(("grpc.ssl_target_name_override", self._server_name))
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(*self._files), options)


class Connection:
    def __init__(self, address: str, access: Access) -> None:
        global _process_id
        _process_id = os.getpid()
        self._address = address
        self._metadata = access.metadata
        # A channel that could not connect fails every call for seconds to come, so retries need a new one.
        self.has_failed = False
        self._channel = channel = access.open_channel(address)
        self._methods: dict[str, Any] = {
            name: cast(Any, kind)(_SERVICE + name, _registered_method=True)
            for name, kind in (
                ("Sort", channel.unary_unary),
                ("TopK", channel.unary_unary),
                ("GetServerInfo", channel.unary_unary),
                ("WriteBuffer", channel.stream_unary),
                ("ReadBuffer", channel.unary_stream),
                ("StreamSort", channel.stream_stream),
                ("OpenBuffer", channel.stream_stream),
            )
        }

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: bytes | Iterator[bytes], scope: Scope) -> bytes:
        """For a method with one reply."""
        try:
            if scope.cancellation is None:
                # This form runs on the calling thread, and so is the quickest; but only Ctrl-C can cancel it.
                return cast(bytes, self._methods[method](request, scope.time_left(), self._metadata))
            call = self._methods[method].future(request, scope.time_left(), self._metadata)
            try:
                with scope.on_cancel(call.cancel):
                    return cast(bytes, call.result())
            finally:
                call.cancel()
        except grpc.FutureCancelledError:
            raise _errors.CancelledError from None
        except grpc.RpcError as error:
            raise self._translate(error, scope) from None

    def stream(
        self, method: str, request: bytes | Iterator[bytes], receive: Callable[[bytes], object], scope: Scope
    ) -> None:
        """For a method with any number of replies."""
        call = self._methods[method](request, scope.time_left(), self._metadata)
        try:
            with scope.on_cancel(call.cancel):
                for reply in call:
                    receive(reply)
        except grpc.RpcError as error:
            raise self._translate(error, scope) from None
        finally:
            call.cancel()

    def _translate(self, error: grpc.RpcError, scope: Scope) -> _errors.SortwireError:
        code, details = error.code(), error.details()
        self.has_failed |= code == grpc.StatusCode.UNAVAILABLE
        if scope.cancellation and scope.cancellation.is_cancelled:
            return _errors.CancelledError()
        # The server's clock may be the first to pass the deadline, and it then cancels the call.
        if "--idle-timeout" in (details or ""):
            return _errors.DeadlineExceededError(details)
        if code == grpc.StatusCode.DEADLINE_EXCEEDED or scope.time_left() == 0:
            return deadline_exceeded(self._address)
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return _errors.TooLargeError(details)
        if code == grpc.StatusCode.UNAUTHENTICATED:
            return _errors.UnauthenticatedError(f"{details}; see `Credentials.token_file`")
        if any(key == "sortwire-device-fault" for key, _ in cast(Any, error.trailing_metadata()) or ()):
            return _errors.DeviceFaultError(f"a device of the server at {self._address} failed ({details})")
        if code in _ERRORS:
            return _ERRORS[code](details)
        return _errors.SortwireError(
            f"the server at {self._address} answered {code.name}: {details}; see its log for the cause"
        )


class ConnectionPool:
    """Connections to one server, each made on first use and then kept."""

    def __init__(self, address: str, access: Access, size: int) -> None:
        self.address = address
        self._access = access
        self._size = size
        self._lock = threading.Lock()
        self._users: dict[Connection, int] = {}
        self._is_closed = False

    def acquire(self) -> Connection:
        """Returns the least used connection."""
        with self._lock:
            sound = [connection for connection in self._users if not connection.has_failed]
            connection = min(sound, key=self._users.__getitem__, default=None)
            if connection is None or (self._users[connection] and len(sound) < self._size):
                connection = Connection(self.address, self._access)
            self._users[connection] = self._users.get(connection, 0) + 1
            return connection

    def release(self, connection: Connection) -> None:
        with self._lock:
            self._users[connection] -= 1
            if self._users[connection] or not (self._is_closed or connection.has_failed):
                return
            del self._users[connection]
        connection.close()

    def close(self) -> None:
        """Those in use close when they are released."""
        with self._lock:
            self._is_closed = True
            unused = [connection for connection, users in self._users.items() if not users]
            for connection in unused:
                del self._users[connection]
        for connection in unused:
            connection.close()


class Route:
    """Some of a pool's connections, for the length of a `with`. They are taken when first needed."""

    def __init__(self, pool: ConnectionPool, width: int = 1) -> None:
        self.width = width
        self._pool = pool
        self._taken: dict[int, Connection] = {}

    def __getitem__(self, i: int) -> Connection:
        if i not in self._taken:
            self._taken[i] = self._pool.acquire()
        return self._taken[i]

    def __enter__(self) -> "Route":
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._taken.values():
            self._pool.release(connection)
