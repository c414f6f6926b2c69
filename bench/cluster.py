"""Times sortwire.dask beside Dask's own sort_values and topk, on one cluster of this machine."""

import gc
import logging
import os
import time
from collections.abc import Callable
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import sortwire.dask
from distributed import Client, LocalCluster, wait

from bench.programs import server, show

# Each has the number of keys, and the number in a chunk.
SIZES = ((2**26, 2**22), (10 * 2**26, 2**24))
K = 100


def timed(make: Callable[[], Any]) -> tuple[float, int]:
    """The time from building the graph to having the result on the workers; and the result's digest.

    It is the best of three runs, or of as many as begin within ten seconds.
    """

    def task_count() -> int:
        return int(Client.current().run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

    times: list[float] = []
    at_rest = task_count()
    while len(times) < 3 and sum(times) < 10_000:
        start = time.perf_counter()
        wait(result := make().persist())
        times.append(1000 * (time.perf_counter() - start))
        outcome = digest(list(result.to_delayed()))
        # Dask would otherwise reuse it.
        del result
        while task_count() > at_rest:
            gc.collect()
    return min(times), outcome


def digest(blocks: list[Any]) -> int:
    """It covers every key's bits and position, so it does not depend on the chunks."""

    def sums(block: Any) -> tuple[int, int, int]:
        bits = (np.asarray(block, np.float32).ravel() + np.float32(0)).view(np.uint32).astype(np.uint64)
        return len(bits), int(bits.sum()), int((bits * np.arange(len(bits), dtype=np.uint64)).sum())

    client = Client.current()
    total = start = 0
    for length, plain, weighted in client.gather(client.map(sums, client.compute(blocks))):
        total += weighted + start * plain
        start += length
    return total % 2**64


def compare(keys: int, chunk: int, address: str) -> None:
    x = da.random.default_rng(0).standard_normal(keys, dtype=np.float32, chunks=chunk).persist()
    frame = dd.from_dask_array(x, columns="key").to_frame().persist()
    wait([x, frame])
    name = f"{keys / 2**26:g} x 2^26"

    theirs, right = timed(lambda: frame.sort_values("key"))
    ours, outcome = timed(lambda: sortwire.dask.sort(x, servers=address))
    show(f"sort {name}", ours, theirs, "sort_values")
    # A frame's index travels with its rows, so sort_values does an argsort's work too.
    show(
        f"argsort {name}",
        timed(lambda: sortwire.dask.argsort(x, servers=address))[0],
        theirs,
        "sort_values",
    )

    theirs, right_best = timed(lambda: da.topk(x, K))
    ours, best = timed(lambda: sortwire.dask.topk(x, K, servers=address).values)
    show(f"top-{K} of {name}", ours, theirs, "dask.array.topk")
    show(f"top-{K} of {name}", ours, timed(lambda: da.argtopk(x, K))[0], "dask.array.argtopk")
    if (outcome, best) != (right, right_best):
        raise AssertionError("the results differ")


def main() -> None:
    workers = max(len(os.sched_getaffinity(0)) // 2, 1)
    with (
        server(shares_memory=True) as local,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=2,
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster),
    ):
        for keys, chunk in SIZES:
            compare(keys, chunk, local.address)


if __name__ == "__main__":
    main()
