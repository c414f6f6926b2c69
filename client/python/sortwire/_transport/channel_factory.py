"""Makes channels, with credentials that follow their files."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

import grpc

from sortwire._credentials import Credentials, File, read_key_pair, read_pem, read_token
from sortwire._errors import UnauthenticatedError, UnavailableError
from sortwire._transport.headers import Headers, checked
from sortwire._types import Metadata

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
    # Older releases of gRPC go by the first of these, and newer ones by the second.
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)
# A name may stand for several servers, which come and go.
_REPLICAS = (("grpc.lb_policy_name", "round_robin"), ("grpc.dns_min_time_between_resolutions_ms", 500))
_LOCAL = re.compile(r"(.*/|dns:|ipv[46]:)?(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])(:\w+)?")


class _Rotated(Generic[_Result]):
    """What some files hold. While they are missing or half written, it keeps the last good contents."""

    def __init__(self, read: Callable[..., _Result], *files: File) -> None:
        self._paths = [Path(file).absolute() for file in files if file is not None]
        # A pipe can be read only once.
        self._can_reread = all(map(Path.is_file, self._paths))
        self._read = read
        self.contents = read(*self._paths) if self._paths else None
        self.trouble: str | None = None

    def reread(self) -> _Result | None:
        if self._paths and self._can_reread:
            try:
                self.contents, self.trouble = self._read(*self._paths), None
            except (OSError, ValueError) as error:
                self.trouble = str(error)
        return self.contents


class ChannelFactory:
    def __init__(self, credentials: Credentials, metadata: Metadata = None) -> None:
        self._token = _Rotated(read_token, credentials.token_file)
        self._authorities = _Rotated(read_pem, credentials.tls_ca)
        self._pair = _Rotated(read_key_pair, credentials.tls_client_key, credentials.tls_client_cert)
        self._server_name = credentials.tls_server_name
        self._uses_tls = any(
            (credentials.tls, credentials.tls_ca, credentials.tls_client_cert, self._server_name)
        )
        self._headers = checked(metadata, has_token=self._token.contents is not None)

    def headers_for(self, metadata: Metadata) -> Headers:
        """The client's own, with a call's in place of those of the same names."""
        if metadata is None:
            return self._headers
        own = checked(metadata, has_token=self._token.contents is not None)
        return (*(header for header in self._headers if header[0] not in dict(own)), *own)

    def with_token(self, headers: Headers) -> Headers:
        token = self._token.contents
        return headers if token is None else (*headers, ("authorization", f"Bearer {token}"))

    def with_fresh_token(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        """Calls it again whenever a server refuses a token that has since been replaced in its file."""
        while True:
            sent = self._token.contents
            try:
                return function(*arguments)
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
        authorities = self._authorities.reread()
        # A CA is trusted only while its file has it.
        if self._authorities.trouble:
            raise UnavailableError(f"no CA is trusted: {self._authorities.trouble}")
        pair = self._pair.reread() or ()
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(authorities, *pair), options)
