"""Exact, fast sort, argsort and top-k.

`Client` and `AsyncClient` send arrays to a server. `sortwire.local` sorts tensors that are already on a GPU,
and `sortwire.dask` arrays that are larger than one machine.
"""

import importlib
from typing import TYPE_CHECKING

from sortwire._credentials import Credentials
from sortwire._errors import (
    DeadlineExceededError,
    DeviceFaultError,
    InvalidArgumentError,
    NotFoundError,
    SortwireError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from sortwire._results import (
    CarriedTopK,
    DeviceInfo,
    RaggedCarriedTopK,
    RaggedTopK,
    ServerInfo,
    SortedByKey,
    TopK,
)

__version__ = "0.1.0"
__all__ = [
    "AsyncClient",
    "CarriedTopK",
    "Client",
    "Credentials",
    "DeadlineExceededError",
    "DeviceFaultError",
    "DeviceInfo",
    "InvalidArgumentError",
    "NotFoundError",
    "RaggedCarriedTopK",
    "RaggedTopK",
    "ServerInfo",
    "SortedByKey",
    "SortwireError",
    "TooLargeError",
    "TopK",
    "UnauthenticatedError",
    "UnavailableError",
]

if TYPE_CHECKING:
    from sortwire import dask as dask
    from sortwire import local as local
    from sortwire._client import Client
    from sortwire.aio import AsyncClient
else:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that the clients never load torch, and `local` never loads gRPC."""
        if name in ("dask", "local"):
            return importlib.import_module(f"sortwire.{name}")
        if module := {"Client": "sortwire._client", "AsyncClient": "sortwire.aio"}.get(name):
            return getattr(importlib.import_module(module), name)
        raise AttributeError(f"module 'sortwire' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
