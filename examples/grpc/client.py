"""Calls a server with plain gRPC: a top-k in one message, then an argsort that is too large for one.

sortwire-server --listen 127.0.0.1:50051 &
python client.py 127.0.0.1:50051
"""

import sys
from collections.abc import Iterator

import grpc
import numpy as np
from numpy.typing import NDArray
from sortwire.v1 import data_pb2, service_pb2
from sortwire.v1.service_pb2_grpc import SortServiceStub

CHUNK_BYTES = 1 << 20
TIMEOUT_SECONDS = 60


def top_k(stub: SortServiceStub, scores: list[int], k: int) -> tuple[list[int], list[int]]:
    column = data_pb2.KeyColumn(data=data_pb2.Array(int64s=scores))
    result = stub.TopK(service_pb2.TopKRequest(keys=[column], k=k), timeout=TIMEOUT_SECONDS).result
    return list(result.keys[0].int64s), list(result.indices.uint32s)


def argsort_requests(keys: NDArray[np.int64]) -> Iterator[service_pb2.StreamSortRequest]:
    data = keys.astype("<i8").tobytes()
    column = data_pb2.KeyColumn(data=data_pb2.Array(streamed_bytes=len(data)), type=data_pb2.KEY_TYPE_I64)
    yield service_pb2.StreamSortRequest(argsort=service_pb2.ArgsortRequest(keys=[column]))
    for start in range(0, len(data), CHUNK_BYTES):
        chunk = data_pb2.Chunk(array=data_pb2.ARRAY_KIND_KEYS, data=data[start : start + CHUNK_BYTES])
        yield service_pb2.StreamSortRequest(chunk=chunk)


def argsort(stub: SortServiceStub, keys: NDArray[np.int64]) -> NDArray[np.uint32]:
    # A chunk may end within an index, so the bytes are joined before they are decoded.
    indices = bytearray()
    for response in stub.StreamSort(argsort_requests(keys), timeout=TIMEOUT_SECONDS):
        if response.chunk.array == data_pb2.ARRAY_KIND_INDICES:
            indices += response.chunk.data
    return np.frombuffer(indices, dtype="<u4")


def main(address: str) -> None:
    with grpc.insecure_channel(address) as channel:
        stub = SortServiceStub(channel)  # type: ignore[no-untyped-call]

        best, positions = top_k(stub, [31, 92, 55, 40, 77], k=3)
        print(f"top 3: {best} at {positions}")

        order = argsort(stub, np.arange(2_000_000, dtype=np.int64) * 7919 % 1_000_003)
        print(f"argsort: {len(order)} indices, first {order[:3].tolist()}, last {order[-3:].tolist()}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: client.py HOST:PORT")
    main(sys.argv[1])
