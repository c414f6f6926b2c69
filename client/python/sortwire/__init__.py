"""Exact, fast sort, argsort and top-k, and the groups, ranks, quantiles and samples that are built on them.

The functions run in this process, where the data is. `Client` and `AsyncClient` send arrays to a server.
`sortwire.torch` replaces torch's operators, and `sortwire.dask` sorts arrays that are larger than one
machine.
"""

from typing import TYPE_CHECKING

from sortwire import _lazy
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
    Groups,
    RaggedCarriedTopK,
    RaggedTopK,
    Sample,
    ServerInfo,
    SortedByKey,
    TopK,
)

__version__ = "0.3.0"
__all__ = [
    "AsyncClient",
    "CarriedTopK",
    "Client",
    "Credentials",
    "DeadlineExceededError",
    "DeviceFaultError",
    "DeviceInfo",
    "Groups",
    "InvalidArgumentError",
    "NotFoundError",
    "RaggedCarriedTopK",
    "RaggedTopK",
    "Sample",
    "ServerInfo",
    "SortedByKey",
    "SortwireError",
    "TooLargeError",
    "TopK",
    "UnauthenticatedError",
    "UnavailableError",
    "UploadedTable",
    "argsort",
    "group",
    "load_kernels",
    "quantile",
    "rank",
    "sample",
    "sort",
    "sort_by_key",
    "topk",
]

if TYPE_CHECKING:
    from sortwire import dask as dask
    from sortwire import torch as torch
    from sortwire._arrays.sampling import sample
    from sortwire._client import Client
    from sortwire._columns.uploaded import UploadedTable
    from sortwire._functions import argsort, group, load_kernels, quantile, rank, sort, sort_by_key, topk
    from sortwire.aio import AsyncClient
else:
    _HOMES = {"Client": "_client", "AsyncClient": "aio", "UploadedTable": "_columns.uploaded"}
    _HOMES["sample"] = "_arrays.sampling"
    _HOMES |= dict.fromkeys(
        ("argsort", "group", "load_kernels", "quantile", "rank", "sort", "sort_by_key", "topk"), "_functions"
    )

    def __getattr__(name: str) -> object:
        """Imports on first use, so that only the clients load gRPC, and nothing loads torch unasked."""
        if name in ("dask", "torch"):
            return _lazy.load(f"sortwire.{name}")
        if name in _HOMES:
            globals()[name] = getattr(_lazy.load(f"sortwire.{_HOMES[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module 'sortwire' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
