"""gRPC: channels, the calls on them, and their statuses as exceptions. Messages pass through as bytes."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, cast

import grpc

from sortwire import _errors
from sortwire._transport import fork
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.headers import REQUEST_ID

_SERVICE = "/sortwire.v1.SortService/"
_JOB_METHODS = ("Sort", "TopK", "Group", "Rank")
# This private argument makes each call quicker.
_REGISTERED = dict.fromkeys({"_registered_method"} & set(grpc.Channel.unary_unary.__code__.co_varnames), True)
_ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: _errors.InvalidArgumentError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: _errors.TooLargeError,
    grpc.StatusCode.UNAVAILABLE: _errors.BusyError,
    # A server that is exiting gives it, or a proxy.
    grpc.StatusCode.CANCELLED: _errors.UnavailableError,
    grpc.StatusCode.NOT_FOUND: _errors.NotFoundError,
    grpc.StatusCode.ALREADY_EXISTS: _errors.AlreadyExistsError,
    grpc.StatusCode.DEADLINE_EXCEEDED: _errors.DeadlineExceededError,
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def deadline_exceeded(address: str) -> _errors.DeadlineExceededError:
    return _errors.DeadlineExceededError(
        f"the server at {address} did not answer in time; raise `timeout`, or send less in one call"
    )


def error_of(number: int, details: str, address: str) -> _errors.SortwireError:
    """The status must be one that a server gave."""
    code = _CODES.get(number, grpc.StatusCode.UNKNOWN)
    if code == grpc.StatusCode.UNAUTHENTICATED:
        return _errors.UnauthenticatedError(f"{details}; see `Credentials.token_file`")
    if code in _ERRORS:
        return _ERRORS[code](details)
    return _errors.SortwireError(
        f"the server at {address} answered {code.name}: {details}; see its log for the cause"
    )


def _end(call: Any) -> None:
    """A call on its caller's thread keeps its memory and its socket until its last event is read."""
    call.cancel()
    # A signal may have broken off a read on the main thread, which makes calls only as Python ends.
    if threading.get_ident() != threading.main_thread().ident:
        # Without these private names, the memory lasts until the channel is closed.
        with contextlib.suppress(AttributeError):
            while call._state.due:
                call._consume_next_event()


class Connection:
    def __init__(self, address: str, channels: ChannelFactory, *, pings: bool = True) -> None:
        self._address = address
        self._channels = channels
        # A channel that could not connect fails every call for seconds to come, so retries need a new one.
        # So do those of a call that missed a buffer, since a proxy may tie the connection to another replica.
        self.has_failed = False
        with fork.connecting(self):
            self._channel = channel = channels.open_channel(address, pings=pings)
        # They are called as streams, which look the same to a server. Only those can be cancelled without a
        # thread each.
        self._methods: dict[str, Any] = {
            name: cast(Any, kind)(_SERVICE + name, **_REGISTERED)
            for name, kind in (
                *((name, channel.unary_stream) for name in _JOB_METHODS),
                ("GetServerInfo", channel.unary_stream),
                ("WriteBuffer", channel.stream_stream),
                ("ReadBuffer", channel.unary_stream),
                ("StreamSort", channel.stream_stream),
                ("OpenBuffer", channel.stream_stream),
            )
        }
        self._blocking_methods: dict[str, Any] = {
            name: cast(Any, channel.unary_unary)(_SERVICE + name, **_REGISTERED) for name in _JOB_METHODS
        }

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: bytes | Iterator[bytes], context: CallContext) -> bytes:
        """Calls a method that has one reply."""
        replies: list[bytes] = []
        self.stream(method, request, replies.append, context)
        if len(replies) != 1:
            raise _errors.SortwireError(
                f"the server at {self._address} gave {len(replies)} answers to {method}"
            )
        return replies[0]

    def call_blocking(self, method: str, request: bytes, context: CallContext) -> bytes:
        """Calls a method that runs a job. It is quicker than `call`, but cannot be cancelled."""
        headers = self._channels.with_token(context.headers)
        try:
            reply: bytes = self._blocking_methods[method](request, context.time_left(), headers)
        except grpc.RpcError as error:
            raise self._translate(error, context) from None
        return reply

    def stream(
        self,
        method: str,
        request: bytes | Iterator[bytes],
        receive: Callable[[bytes], object],
        context: CallContext,
    ) -> None:
        """Calls a method that has any number of replies."""
        with self._running(self._methods[method], request, context) as call:
            for reply in call:
                receive(reply)

    @contextlib.contextmanager
    def conversation(self, method: str) -> Iterator[Callable[[bytes], bytes]]:
        """The method answers each request. This gives a function that sends one and returns its answer."""
        requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

        def ask(request: bytes) -> bytes:
            requests.put(request)
            if (answer := next(call, None)) is None:
                raise _errors.SortwireError(f"the server at {self._address} ended {method} with no answer")
            return cast(bytes, answer)

        context = CallContext(headers=self._channels.headers_for(None))
        with self._running(self._methods[method], iter(requests.get, None), context) as call:
            try:
                yield ask
            finally:
                requests.put(None)
            next(call, None)

    @contextlib.contextmanager
    def _running(self, start: Callable[..., Any], request: object, context: CallContext) -> Iterator[Any]:
        call = start(request, context.time_left(), self._channels.with_token(context.headers))
        try:
            with context.on_cancel(call.cancel):
                yield call
        except grpc.RpcError as error:
            raise self._translate(error, context) from None
        finally:
            _end(call)

    def _translate(self, error: grpc.RpcError, context: CallContext) -> _errors.SortwireError:
        # A call raises itself, which is a reference cycle through the frames that hold the caller's arrays.
        error.__traceback__ = None
        if context.cancellation and context.cancellation.is_cancelled:
            return _errors.CancelledError()
        code, details = error.code(), error.details() or ""
        trailers = dict(cast(Any, error.trailing_metadata()) or ())
        is_from_server = REQUEST_ID in trailers
        is_out_of_reach = code == grpc.StatusCode.UNAVAILABLE and not is_from_server
        self.has_failed |= is_out_of_reach or code == grpc.StatusCode.NOT_FOUND
        # The server's clock may be the first to pass the deadline, and it then cancels the call.
        if context.time_left() == 0 or (code == grpc.StatusCode.DEADLINE_EXCEEDED and not is_from_server):
            return deadline_exceeded(self._address)
        if "sortwire-device-fault" in trailers:
            return _errors.DeviceFaultError(f"a device of the server at {self._address} failed ({details})")
        if is_out_of_reach:
            return _errors.UnavailableError(details)
        translated = error_of(code.value[0], details, self._address)
        if isinstance(translated, _errors.BusyError):
            translated.was_cut_off = "sortwire-cut-off" in trailers
        return translated


class ConnectionPool:
    """Connections to one server, each made on first use and then kept."""

    def __init__(self, address: str, channels: ChannelFactory, size: int) -> None:
        self.address = address
        self._channels = channels
        self._size = size
        # These use one or more of the connections.
        self.routes: set[Route] = set()
        self._lock = threading.Lock()
        self._users: dict[Connection, int] = {}
        self._is_closed = False

    def acquire(self) -> Connection:
        """Returns the least used connection."""
        with self._lock:
            sound = [connection for connection in self._users if not connection.has_failed]
            connection = min(sound, key=self._users.__getitem__, default=None)
            if connection is None or (self._users[connection] and len(sound) < self._size):
                connection = Connection(self.address, self._channels)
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
            self._pool.routes.add(self)
        return self._taken[i]

    def replace_failed(self) -> None:
        """None may be in use."""
        for i in [i for i, connection in self._taken.items() if connection.has_failed]:
            self._pool.release(self._taken.pop(i))

    def __enter__(self) -> "Route":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.routes.discard(self)
        for connection in self._taken.values():
            self._pool.release(connection)
