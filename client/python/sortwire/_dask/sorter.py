"""What a Dask task asks of a server, through a client that its process keeps."""

import enum
import itertools
import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from sortwire._arrays.job import Array
from sortwire._client import Client
from sortwire._credentials import Credentials
from sortwire._errors import UnavailableError
from sortwire._transport.private_server import PrivateServer

_Result = TypeVar("_Result")
# It is in seconds. Many tasks may find one server busy at once.
_PATIENCE = 60

_lock = threading.Lock()
_clients: dict[tuple[tuple[str, ...], Credentials | None], tuple[Client, PrivateServer | None]] = {}


def empty_beside(arrays: Sequence[Any], shape: tuple[int, ...], dtype: Any) -> Array:
    """It is a masked array if any of these has a mask, which Dask may not have known."""
    empty = np.empty(shape, dtype)
    return np.ma.array(empty, mask=False) if any(hasattr(array, "mask") for array in arrays) else empty


def joined(arrays: Sequence[Array]) -> Array:
    result = empty_beside(arrays, (sum(map(len, arrays)),), arrays[0].dtype)
    for array, end in zip(arrays, itertools.accumulate(map(len, arrays)), strict=True):
        result[end - len(array) : end] = array
    return result


def records_of(columns: Any) -> Array:
    """Several key columns go from task to task as one array of records. Any mask becomes NumPy's own."""
    if not isinstance(columns, tuple):
        plain = np.asarray(columns)
        return np.ma.array(plain, mask=columns.mask) if hasattr(columns, "mask") else plain
    columns = tuple(map(records_of, columns))
    records = empty_beside(columns, columns[0].shape, [(f"f{i}", c.dtype) for i, c in enumerate(columns)])
    for i, column in enumerate(columns):
        records[f"f{i}"] = column
    return records


def columns_of(keys: Any) -> Any:
    return tuple(keys[name] for name in keys.dtype.names) if keys.dtype.names else keys


class Output(enum.Enum):
    VALUES = "sort"
    INDICES = "argsort"
    # The result has records.
    BOTH = "topk"


@dataclass(frozen=True)
class Sorter:
    output: Output
    # There is one for each key column, if there are several.
    descending: bool | tuple[bool, ...]
    nans: Literal["last", "greatest"]
    servers: tuple[str, ...]
    credentials: Credentials | None

    @classmethod
    def of(
        cls,
        output: Output,
        descending: bool | Sequence[bool],
        nans: Literal["last", "greatest"],
        servers: str | Sequence[str] | None,
        credentials: Credentials | None,
    ) -> "Sorter":
        addresses = servers.split(",") if isinstance(servers, str) else servers
        if addresses is not None and not (
            isinstance(addresses, Collection)
            and len(addresses) > 0
            and all(isinstance(address, str) and address.strip() for address in addresses)
        ):
            raise ValueError(
                f'servers is {servers!r}; expected ["HOST:PORT", ...], or None for each worker\'s own'
            )
        if not isinstance(credentials, Credentials | None):
            raise TypeError(f"credentials is a {type(credentials).__name__}; expected sortwire.Credentials")
        direction = tuple(descending) if isinstance(descending, Sequence) else descending
        return cls(output, direction, nans, () if addresses is None else tuple(addresses), credentials)

    def result_type(self, key_type: np.dtype[Any]) -> np.dtype[Any]:
        if self.output is Output.BOTH:
            return np.dtype([("values", key_type), ("indices", np.int64)])
        return key_type if self.output is Output.VALUES else np.dtype(np.int64)

    def result_of(self, values: Array, indices: Array | None) -> Array:
        if self.output is Output.VALUES or indices is None:
            return values
        if self.output is Output.INDICES:
            return indices
        both = empty_beside([values], values.shape, self.result_type(values.dtype))
        both["values"], both["indices"] = values, indices
        return both

    def sort_whole_rows(self, keys: Array, count: int, first_index: int) -> Array:
        if self.output is Output.INDICES:
            return self.argsort(keys)
        values, indices = self.first(keys, count)
        return self.result_of(
            values, None if indices is None else np.add(indices, first_index, dtype=np.int64)
        )

    def first(self, keys: Array, count: int) -> tuple[Array, Array | None]:
        """The start of the sorted rows, with narrow indices if the result has any."""
        if self.output is Output.VALUES:
            return records_of(
                self._call(lambda c: c.sort(columns_of(keys), descending=self.descending, nans=self.nans))
            ), None
        index_type = np.uint32 if keys.shape[-1] <= 2**32 else np.int64
        values, indices = self._call(
            lambda c: c.topk(
                columns_of(keys), count, largest=self.descending, nans=self.nans, index_dtype=index_type
            )
        )
        return records_of(values), indices

    def best_of(self, both: Array, k: int) -> Array:
        values, indices = columns_of(both["values"]), np.asarray(both["indices"])
        best = self._call(lambda c: c.topk(values, k, largest=self.descending, nans=self.nans, carry=indices))
        return self.result_of(records_of(best.values), best.carried)

    def argsort(self, keys: Array) -> Array:
        order: Array = self._call(
            lambda c: c.argsort(columns_of(keys), descending=self.descending, nans=self.nans)
        )
        return order

    def sort_by_key(self, keys: Array, values: Array) -> tuple[Array, Array]:
        both = self._call(
            lambda c: c.sort_by_key(columns_of(keys), values, descending=self.descending, nans=self.nans)
        )
        return records_of(both.keys), both.values

    def _call(self, call: Callable[[Client], _Result]) -> _Result:
        give_up = time.monotonic() + _PATIENCE
        while True:
            client = self._client()
            try:
                return call(client)
            except UnavailableError as error:
                if time.monotonic() > give_up:
                    raise UnavailableError(
                        f"no server at {client.address} took this task in {_PATIENCE} s; check that one is "
                        "running there, or if it is busy, give it more memory or the workers fewer threads"
                    ) from error

    def _client(self) -> Client:
        key = (self.servers, self.credentials)
        with _lock:
            client, private = _clients.get(key, (None, None))
            # Nobody else would start a private server again.
            if client is None or (private and private.has_ended()):
                client, _ = _clients[key] = self._connect()
            return client

    def _connect(self) -> tuple[Client, PrivateServer | None]:
        if not self.servers and not os.environ.get("SORTWIRE_SERVER"):
            try:
                private = PrivateServer()
            except UnavailableError:
                # It may have been killed as it started. One that cannot start fails again at once.
                private = PrivateServer()
            return Client(private.address), private
        # Workers must not all begin with the same server.
        turn = os.getpid() % max(len(self.servers), 1)
        address = ",".join(self.servers[turn:] + self.servers[:turn])
        return Client(address or None, credentials=self.credentials), None
