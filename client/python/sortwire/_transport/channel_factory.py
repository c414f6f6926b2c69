"""Makes channels, with credentials that follow their files."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

import grpc

from sortwire._credentials import Credentials, File, read_pem, read_token
from sortwire._errors import UnauthenticatedError

_Result = TypeVar("_Result")
_OPTIONS = (
    # Otherwise all channels to one address would share a socket.
    ("grpc.use_local_subchannel_pool", 1),
    # gRPC's own retries would keep a copy of what has been sent.
    ("grpc.enable_retries", 0),
    # A call with one request runs on the thread that makes it.
    ("SingleThreadedUnaryStream", 1),
    # Fixed windows and frames are faster than ones that start small and widen.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 << 20),
    ("grpc.http2.max_frame_size", 4 << 20),
)
# A server that vanished would hold its calls for hours.
_PINGS = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)
# A name may stand for several servers, which come and go.
_REPLICAS = (("grpc.lb_policy_name", "round_robin"), ("grpc.dns_min_time_between_resolutions_ms", 500))
_LOCAL = re.compile(r"(.*/|dns:|ipv[46]:)?(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])(:\w+)?")


class _Rotated(Generic[_Result]):
    """What a file holds. While it is missing or half written, the last good contents stay in use."""

    def __init__(self, path: File, read: Callable[[Path], _Result]) -> None:
        self._path = None if path is None else Path(path).absolute()
        self._read = read
        self.contents = None if path is None else read(Path(path))

    def reread(self) -> _Result | None:
        with contextlib.suppress(OSError, ValueError):
            # A pipe can be read only once.
            if self._path and self._path.is_file():
                self.contents = self._read(self._path)
        return self.contents


class ChannelFactory:
    def __init__(self, credentials: Credentials) -> None:
        self._token = _Rotated(credentials.token_file, read_token)
        paths = (credentials.tls_ca, credentials.tls_client_key, credentials.tls_client_cert)
        self._tls_files = [_Rotated(path, read_pem) for path in paths]
        self._server_name = credentials.tls_server_name
        self._uses_tls = credentials.tls or any(paths) or bool(self._server_name)

    @property
    def metadata(self) -> tuple[tuple[str, str]] | None:
        token = self._token.contents
        return None if token is None else (("authorization", f"Bearer {token}"),)

    def with_fresh_token(self, function: Callable[[], _Result]) -> _Result:
        """Calls it again whenever a server refuses a token that has since been replaced in its file."""
        while True:
            sent = self._token.contents
            try:
                return function()
            except UnauthenticatedError:
                if self._token.reread() == sent:
                    raise

    def open_channel(self, address: str, *, pings: bool) -> grpc.Channel:
        """Pings tell a server that has vanished from one that is slow, but not from one that is paused."""
        options: list[tuple[str, int | str]] = [*_OPTIONS, *(_PINGS if pings else ())]
        if address.startswith("dns:"):
            options += _REPLICAS
        if _LOCAL.fullmatch(address):
            options.append(("grpc.enable_http_proxy", 0))
        if not self._uses_tls or address.startswith("unix:"):
            return grpc.insecure_channel(address, options)
        if self._server_name:
            options.append(("grpc.ssl_target_name_override", self._server_name))
        files = [file.reread() for file in self._tls_files]
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), options)
