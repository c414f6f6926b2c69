"""Times whole calls, client and server in separate processes, each beside its peer in the same run."""

import functools
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable

import grpc
import numpy as np
import torch

from bench import torch_service
from bench.programs import Figures, Server, by_turns, echo, peer, server, show

KEYS = 2**24


def median_ms(
    call: Callable[[], object], check: Callable[[], bool], count: int = 48, burst: int = 1
) -> float:
    """As in `sortwire bench`, checks come after each burst of calls, outside the time."""
    times = []
    for i in range(1, count + 1):
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
        if i % burst == 0 and not check():
            raise AssertionError("a peer gave a wrong result")
    return 1000 * statistics.median(times)


def torch_pinned_ms(shape: tuple[int, ...], burst: int) -> float:
    keys = torch.randn(shape).pin_memory()
    order = torch.empty(shape, dtype=torch.int64).pin_memory()
    right = torch.argsort(keys.cuda(), stable=True).cpu().numpy()
    return median_ms(
        lambda: order.copy_(torch.argsort(keys.cuda(non_blocking=True), stable=True), non_blocking=True),
        lambda: np.array_equal(order.numpy(), right),
        count=16,
        burst=burst,
    )


def bus_ms(count: int, *, both_ways: bool) -> float:
    source, target = (torch.randn(count).pin_memory() for _ in range(2))
    arrived, leaving = source.cuda(), target.cuda()
    other = torch.cuda.Stream()

    def copy() -> None:
        arrived.copy_(source, non_blocking=True)
        if both_ways:
            with torch.cuda.stream(other):
                target.copy_(leaving, non_blocking=True)

    return median_ms(copy, lambda: True)


def torch_service_ms() -> float:
    keys = np.random.default_rng(0).standard_normal(KEYS, np.float32)
    with (
        peer(sys.executable, "-m", "bench.torch_service") as address,
        grpc.insecure_channel(address, torch_service.OPTIONS) as channel,
    ):
        orders = [torch_service.call(channel, keys)]
        return median_ms(
            lambda: orders.append(torch_service.call(channel, keys)),
            lambda: np.array_equal(orders.pop(), orders[0]),
            count=3,
        )


def numpy_ms() -> float:
    keys = np.random.default_rng(0).standard_normal(KEYS, np.float32)
    return 1000 * timeit.timeit(keys.argsort, number=1)


def over_tcp(tcp: Server) -> None:
    ours = tcp.bench(str(KEYS))["p50_ms"]
    show("argsort 2^24, TCP", ours, echo(4 * KEYS, call="stream")["p50_ms"], "echo, 1 connection")
    eight = echo(4 * KEYS, connections=8, call="stream")["p50_ms"]
    show("argsort 2^24, TCP", ours, eight, "echo, 8 connections")
    show("argsort 2^24, TCP", ours, torch_service_ms(), "Python grpcio and torch")
    show("argsort 2^24, TCP", ours, numpy_ms(), "NumPy, with no server")
    show("argsort 16384 x 1024, TCP", tcp.bench("16384x1024")["p50_ms"], eight, "echo, 8 connections")


def in_shared_memory(local: Server) -> None:
    def ours(shape: str, *flags: str) -> Callable[[], float]:
        return lambda: local.p50_ms(shape, "--memory", "shared", *flags)

    for burst, pace in ((8, "back to back"), (1, "after a pause")):
        for shape in ((KEYS,), (16384, 1024)):
            name = "x".join(map(str, shape))
            time_ms, torch_ms, floor_ms = by_turns(
                ours(name, "--burst", str(burst)),
                functools.partial(torch_pinned_ms, shape, burst),
                lambda: bus_ms(KEYS, both_ways=True),
            )
            show(f"argsort {name}, shared, {pace}", time_ms, torch_ms, "torch, pinned")
            if len(shape) > 1:
                show("the same", time_ms, floor_ms, "its bytes, both ways at once")
    time_ms, floor_ms = by_turns(
        ours("64x128256", "--op", "topk"), lambda: bus_ms(64 * 128256, both_ways=False)
    )
    show("top-50 of 64 x 128256, shared arrays", time_ms, floor_ms, "its upload alone")


def small_calls(tcp: Server) -> None:
    apis = ("sync", "callback")
    best = min(echo(4096, api=api)["p50_ms"] for api in apis)
    show("argsort 1024, TCP", tcp.bench("1024")["p50_ms"], best, "echo")
    best = max(echo(4096, count, 64, api)["calls_per_second"] for api in apis for count in (1, 8))
    show(
        "argsort 1024, 64 callers",
        tcp.bench("1024", "--concurrency", "64")["calls_per_second"],
        best,
        "echo",
        "calls/s",
    )
    # What one launch for many jobs could gain at most.
    with server(devices="0") as gpu:
        launched = gpu.bench("1024", "--concurrency", "64")["calls_per_second"]
    show("the same, each launched on the GPU", launched, best, "echo", "calls/s")


def beside_huge_jobs(target: Server, transport: str, callers: int, *flags: str) -> None:
    small: dict[str, Callable[[], Figures]] = {
        "argsort 1024": lambda: target.bench("1024"),
        "argsort 8192": lambda: target.bench("8192"),
        # It shares only the machine with the huge jobs.
        "echo": lambda: echo(4096),
    }
    idle = {name: run()["p50_ms"] for name, run in small.items()}
    command = target.command(str(2**28), *flags, "--concurrency", str(callers), seconds=600)
    with subprocess.Popen(command, stderr=subprocess.PIPE) as huge:
        try:
            assert huge.stderr is not None
            if b"measuring" not in (line := huge.stderr.readline()):
                raise AssertionError(line)
            for name, run in small.items():
                work = f"p99 of {name} beside {callers} x 2^28, {transport}"
                show(work, run()["p99_ms"], idle[name], "its idle p50")
            if huge.poll() is not None:
                raise AssertionError("the huge jobs ended early")
        finally:
            huge.kill()


def ten_times_the_keys(fresh: Server, transport: str, *flags: str, weighs: bool = False) -> None:
    work = f"argsort 10 x 2^24, {transport}"
    fixed = fresh.memory("VmRSS")
    large = fresh.bench(str(10 * KEYS), *flags)["p50_ms"]
    if weighs:
        show(work, (fresh.memory("VmHWM") - fixed) / 2**20, 80 * KEYS / 2**20, "input plus output", "MiB")
    show(work, large, 10 * fresh.bench(str(KEYS), *flags)["p50_ms"], "ten calls of 2^24")


def main() -> None:
    print(f"{torch.cuda.get_device_name():48}{'ours':>10}{'peer':>10}{'':9}{'ratio':>7}")
    with server() as tcp:
        over_tcp(tcp)
        small_calls(tcp)
        for callers in (1, 2):
            beside_huge_jobs(tcp, "TCP", callers)
        beside_huge_jobs(tcp, "TCP on 4", 1, "--connections", "4")
    with server(shares_memory=True) as local:
        in_shared_memory(local)
        beside_huge_jobs(local, "shared", 2, "--memory", "shared")
        ten_times_the_keys(local, "shared arrays", "--memory", "shared")
    with server() as fresh:
        ten_times_the_keys(fresh, "TCP", weighs=True)


if __name__ == "__main__":
    main()
