"""What calls return. Arrays are of the kind that the caller gave: NumPy arrays, tensors or lists."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class SortedByKey(NamedTuple):
    keys: Any
    values: Any


class TopK(NamedTuple):
    values: Any
    indices: Any


class RaggedTopK(NamedTuple):
    """Row i of the result is `values[offsets[i]:offsets[i + 1]]`."""

    values: Any
    indices: Any
    offsets: Any


class CarriedTopK(NamedTuple):
    values: Any
    indices: Any
    carried: Any


class RaggedCarriedTopK(NamedTuple):
    """Row i of the result is `carried[offsets[i]:offsets[i + 1]]`."""

    values: Any
    indices: Any
    carried: Any
    offsets: Any


class Groups(NamedTuple):
    """Group i has `keys[i]`, and its entries are at `indices[offsets[i]:offsets[i + 1]]`."""

    keys: Any
    offsets: Any
    indices: Any


class Sample(NamedTuple):
    """Each has an entry for each row of logits."""

    indices: Any
    probabilities: Any
    kept: Any


@dataclass(frozen=True)
class DeviceInfo:
    """A device in a server's pool. service.proto describes the fields."""

    name: str
    description: str
    memory_bytes: int
    memory_in_use_bytes: int
    allocations: int
    cache_bytes: int


@dataclass(frozen=True)
class ServerInfo:
    """A server's description. service.proto describes the fields."""

    version: str
    devices: tuple[DeviceInfo, ...]
    host_memory_bytes: int
    host_memory_in_use_bytes: int
    max_job_memory_bytes: int
    buffer_memory_bytes: int
    buffer_memory_in_use_bytes: int
    shared_socket: str
