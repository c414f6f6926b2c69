"""Times the Python client's whole calls, each beside its peer in the same run."""

import asyncio
import functools
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import grpc
import numpy as np
import sortwire
import torch
from numpy.typing import NDArray
from sortwire.v1 import data_pb2, service_pb2, service_pb2_grpc

from bench.programs import Server, by_turns, server, show
from bench.wire import KEYS, torch_service_ms

Array = NDArray[Any]
BURST = 8


def workload(*shape: int) -> tuple[Array, Array]:
    keys = np.random.default_rng(0).standard_normal(shape, np.float32)
    return keys, torch.from_numpy(keys).cuda().argsort(stable=True).cpu().numpy()


def median_ms(call: Callable[[], Array], right: Array, count: int = 24, burst: int = 1) -> float:
    """As in `sortwire bench`, checks come after each burst of calls, outside the time."""
    times = []
    for i in range(1, count + 1):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if i % burst == 0:
            if not np.array_equal(result, right):
                raise AssertionError("the client gave a wrong result")
            result.fill(0)
        del result
    return 1000 * statistics.median(times)


def over_tcp(tcp: Server) -> None:
    with sortwire.Client(tcp.address) as client:
        keys, order = workload(KEYS)
        ours = median_ms(lambda: client.argsort(keys), order)
        show("argsort 2^24, TCP, int64", ours, torch_service_ms(), "Python grpcio and torch")
        ours = median_ms(lambda: client.argsort(keys, index_dtype=np.uint32), order)
        show("argsort 2^24, TCP, u32", ours, tcp.bench(str(KEYS))["p50_ms"], "C++ client")

        keys, order = workload(16384, 1024)
        ours = median_ms(lambda: client.argsort(keys, index_dtype=np.uint32), order)
        theirs = tcp.bench("16384x1024")["p50_ms"]
        show("argsort 16384 x 1024, TCP, u32", ours, theirs, "C++ client")


def small_calls(tcp: Server) -> None:
    keys, order = workload(1024)
    theirs = tcp.bench("1024")["p50_ms"]
    with sortwire.Client(tcp.address) as client, grpc.insecure_channel(tcp.address) as channel:
        stub = service_pb2_grpc.SortServiceStub(channel)  # type: ignore[no-untyped-call]

        def by_stub() -> Array:
            column = data_pb2.KeyColumn(type=data_pb2.KEY_TYPE_F32, data=data_pb2.Array(raw=keys.tobytes()))
            reply = stub.Argsort(service_pb2.ArgsortRequest(keys=[column]))
            return np.frombuffer(reply.result.indices.raw, np.uint32).astype(np.int64)

        ours, stubs = by_turns(
            lambda: median_ms(lambda: client.argsort(keys), order, 2000),
            lambda: median_ms(by_stub, order, 2000),
        )
        show("argsort 1024, TCP", ours, stubs, "the generated stub")
        show("argsort 1024, TCP", ours, theirs, "C++ client")

    async def awaited_ms() -> float:
        times = []
        async with sortwire.AsyncClient(tcp.address) as client:
            for _ in range(2000):
                start = time.perf_counter()
                result = await client.argsort(keys)
                times.append(time.perf_counter() - start)
                if not np.array_equal(result, order):
                    raise AssertionError("the asyncio client gave a wrong result")
        return 1000 * statistics.median(times)

    show("argsort 1024, TCP, asyncio", asyncio.run(awaited_ms()), theirs, "C++ client")


def in_shared_memory(local: Server) -> None:
    keys, order = workload(KEYS)
    with sortwire.Client(local.address) as client:
        ours = median_ms(lambda: client.argsort(keys, index_dtype=np.uint32), order)
        show("argsort 2^24, ordinary arrays, u32", ours, local.bench(str(KEYS))["p50_ms"], "C++ client")

        tensor = torch.from_numpy(keys).cuda()

        def on_the_gpu() -> None:
            client.argsort(tensor)
            torch.cuda.synchronize()

        if not np.array_equal(client.argsort(tensor).cpu(), order):
            raise AssertionError("the client gave a wrong result")
        ours = statistics.median(timeit.repeat(on_the_gpu, number=1, repeat=24))
        by_hand = statistics.median(
            timeit.repeat(lambda: client.argsort(tensor.cpu()).cuda(), number=1, repeat=24)
        )
        show(
            "argsort 2^24, a CUDA tensor, int64", 1000 * ours, 1000 * by_hand, "copying to the host and back"
        )

        shared, out = client.shared_array(KEYS, np.float32), client.shared_array(KEYS, np.uint32)
        shared[:] = keys
        for pace, burst in (("back to back", BURST), ("after a pause", 1)):
            ours, theirs = by_turns(
                functools.partial(
                    median_ms, lambda: client.argsort(shared, out=out), order, 8 * burst, burst
                ),
                functools.partial(local.p50_ms, str(KEYS), "--memory", "shared", "--burst", str(burst)),
            )
            show(f"argsort 2^24, shared arrays, u32, {pace}", ours, theirs, "C++ client")


def main() -> None:
    print(f"{torch.cuda.get_device_name():48}{'ours':>10}{'peer':>10}{'':9}{'ratio':>7}")
    with server() as tcp:
        over_tcp(tcp)
        small_calls(tcp)
    with server(shares_memory=True) as local:
        in_shared_memory(local)


if __name__ == "__main__":
    main()
