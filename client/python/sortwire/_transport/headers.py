"""The headers that a call carries beside its messages."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from sortwire._types import Metadata

Headers: TypeAlias = tuple[tuple[str, str | bytes], ...]

# This is also a trailer of every status that a server gives.
REQUEST_ID = "x-request-id"
# How long a job may wait for the server's memory before it is refused.
LONGEST_WAIT = "sortwire-max-wait-ms"


def checked(metadata: Metadata, *, has_token: bool) -> Headers:
    """No message here quotes a value, which may be a secret."""
    pairs = metadata.items() if isinstance(metadata, Mapping) else metadata or ()
    headers = tuple((name, value) for name, value in pairs)
    for name, value in headers:
        if not isinstance(name, str) or not re.fullmatch(r"(?!grpc-|sortwire-)[a-z0-9._-]+", name):
            raise ValueError(
                f"metadata has the name {name!r}; expected lower-case letters, digits, dots, dashes and "
                "underscores, that do not start with grpc- or sortwire-"
            )
        if not isinstance(value, bytes if name.endswith("-bin") else str):
            raise TypeError(
                f"the header {name} is a {type(value).__name__}; expected a str, or bytes after -bin"
            )
        if isinstance(value, str) and not re.fullmatch("[ -~]*", value):
            raise ValueError(
                f"the header {name} is not printable ASCII; for other bytes, end its name with -bin"
            )
        if name == REQUEST_ID and not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", str(value)):
            raise ValueError(
                f"the header {name} must have 1 to 64 letters, digits, dots, dashes and underscores"
            )
        if name == "authorization" and has_token:
            raise ValueError(f"the header {name} would be sent twice; leave out it or the token file")
    return headers
