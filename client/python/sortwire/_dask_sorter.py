"""What a Dask task asks of a server, through a client that its process keeps."""

import enum
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from sortwire._client import Client
from sortwire._credentials import Credentials
from sortwire._errors import UnavailableError
from sortwire._extent import Array

_Result = TypeVar("_Result")
# About a minute, since many tasks may find one server busy at once.
_MAX_ATTEMPTS = 18

_lock = threading.Lock()
_clients: dict[tuple[tuple[str, ...], Credentials | None], Client] = {}


class Output(enum.Enum):
    VALUES = "sort"
    INDICES = "argsort"
    # As records.
    BOTH = "topk"


@dataclass(frozen=True)
class Sorter:
    output: Output
    descending: bool
    nans: Literal["last", "greatest"]
    servers: tuple[str, ...]
    credentials: Credentials | None

    @classmethod
    def of(
        cls,
        output: Output,
        descending: bool,
        nans: Literal["last", "greatest"],
        servers: str | Sequence[str] | None,
        credentials: Credentials | None,
    ) -> "Sorter":
        addresses = servers.split(",") if isinstance(servers, str) else list(servers or ())
        if servers is not None and not (addresses and all(address.strip() for address in addresses)):
            raise ValueError(f"servers is {servers!r}; expected addresses, or None for each worker's own")
        return cls(output, descending, nans, tuple(addresses), credentials)

    def result_type(self, key_type: np.dtype[Any]) -> np.dtype[Any]:
        if self.output is Output.BOTH:
            return np.dtype([("values", key_type), ("indices", np.int64)])
        return key_type if self.output is Output.VALUES else np.dtype(np.int64)

    def result_of(self, values: Array, indices: Array | None) -> Array:
        if self.output is Output.VALUES or indices is None:
            return values
        if self.output is Output.INDICES:
            return indices
        both = np.empty(values.shape, self.result_type(values.dtype))
        both["values"], both["indices"] = values, indices
        return both

    def sort_whole_rows(self, keys: Array, count: int, first_index: int = 0) -> Array:
        if self.output is Output.INDICES:
            return self.argsort(keys)
        values, indices = self.first(keys, count)
        return self.result_of(
            values, None if indices is None else np.add(indices, first_index, dtype=np.int64)
        )

    def first(self, keys: Array, count: int) -> tuple[Array, Array | None]:
        """The start of the sorted rows, with narrow indices if the result has any."""
        if self.output is Output.VALUES:
            return self._call(lambda c: c.sort(keys, descending=self.descending, nans=self.nans)), None
        index_type = np.uint32 if keys.shape[-1] <= 2**32 else np.int64
        values, indices = self._call(
            lambda c: c.topk(keys, count, largest=self.descending, nans=self.nans, index_dtype=index_type)
        )
        return values, indices

    def best_of(self, both: Array, k: int) -> Array:
        values, indices = both["values"], both["indices"]
        best = self._call(lambda c: c.topk(values, k, largest=self.descending, nans=self.nans, carry=indices))
        return self.result_of(best.values, best.carried)

    def argsort(self, keys: Array) -> Array:
        order: Array = self._call(lambda c: c.argsort(keys, descending=self.descending, nans=self.nans))
        return order

    def sort_by_key(self, keys: Array, values: Array) -> tuple[Array, Array]:
        return self._call(lambda c: c.sort_by_key(keys, values, descending=self.descending, nans=self.nans))

    def _call(self, call: Callable[[Client], _Result]) -> _Result:
        client = self._client()
        try:
            return call(client)
        except UnavailableError:
            if not self._is_private():
                raise
            # Nobody else would start it again.
            return call(self._client(failed=client))

    def _is_private(self) -> bool:
        return not self.servers and not os.environ.get("SORTWIRE_SERVER")

    def _client(self, failed: Client | None = None) -> Client:
        key = (self.servers, self.credentials)
        with _lock:
            if _clients.get(key) is failed:
                # Workers must not all begin with the same server.
                turn = os.getpid() % max(len(self.servers), 1)
                _clients[key] = Client(
                    ",".join(self.servers[turn:] + self.servers[:turn]) or None,
                    credentials=self.credentials,
                    max_attempts=6 if self._is_private() else _MAX_ATTEMPTS,
                )
            return _clients[key]
