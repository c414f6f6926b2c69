"""How a client proves who it is, and knows its server. No message here quotes a file's contents."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from sortwire import _lazy

File: TypeAlias = str | os.PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """Any of the TLS settings turns it on, except over a Unix socket. The files are PEM.

    tls_ca: The CAs to trust, in place of gRPC's own list.
    tls_client_cert, tls_client_key: For mutual TLS.
    tls_server_name: The name on the server's certificate, where that is not its address.
    token_file: Its first token is sent as a bearer token.
    """

    tls: bool = False
    tls_ca: File = None
    tls_client_cert: File = None
    tls_client_key: File = None
    tls_server_name: str | None = None
    token_file: File = None

    def __post_init__(self) -> None:
        if (self.tls_client_cert is None) != (self.tls_client_key is None):
            raise ValueError("mutual TLS needs both tls_client_cert and tls_client_key")

    @classmethod
    def from_environment(cls) -> "Credentials":
        """Reads SORTWIRE_TLS, SORTWIRE_TLS_CA, SORTWIRE_TOKEN_FILE and so on, as the CLI does."""
        names = ("tls_ca", "tls_client_cert", "tls_client_key", "tls_server_name", "token_file")
        tls = os.environ.get("SORTWIRE_TLS", "").lower() not in ("", "0", "false", "no", "off")
        return cls(tls=tls, **{name: os.environ.get(f"SORTWIRE_{name.upper()}") or None for name in names})


def read_pem(path: Path) -> bytes:
    text = path.read_text("utf-8-sig", "replace")
    if "-----BEGIN " not in text:
        raise ValueError(f"{path} is not PEM; expected a line that starts with -----BEGIN")
    if "ENCRYPTED" in text:
        raise ValueError(f"{path} has a passphrase; remove it with `openssl pkey`")
    return text.encode()


def read_key_pair(key: Path, cert: Path) -> tuple[bytes, bytes]:
    pair = read_pem(key), read_pem(cert)
    # A pipe cannot be read again.
    if key.is_file() and cert.is_file():
        ssl = _lazy.load("ssl")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(cert, key, b"")
        except ssl.SSLError as error:
            raise ValueError(f"{cert} is damaged, or {key} is not its key ({error.reason})") from None
    return pair


def read_token(path: Path) -> str:
    """A line is TOKEN or NAME TOKEN, and a word that starts with # begins a comment."""
    lines = path.read_text("utf-8-sig", "replace").split("\n")
    words = next(filter(None, (re.split(r"(?:^|\s)#", line)[0].split() for line in lines)), [""])
    if len(words) > 2 or not re.fullmatch("[!-~]{1,4096}", words[-1]):
        raise ValueError(f"{path} has no token; expected a line of TOKEN or NAME TOKEN, in printable ASCII")
    return words[-1]
