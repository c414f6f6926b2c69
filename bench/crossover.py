"""Times whole calls from Python by size and transport, beside the library in the caller's own process."""

import os
import statistics
import subprocess
import sys
import timeit
from typing import Any

import numpy as np
import sortwire

from bench.programs import server

# Each is a number of keys, and a k if it is a top-k.
JOBS = [*((2**exponent, None) for exponent in range(12, 25, 2)), (128256, 50), (2**24, 50)]


def times_ms(sorter: Any, make: Any = np.empty) -> list[float]:
    """Times each job, on arrays that `make` allocates."""
    times = []
    for count, k in JOBS:
        keys, order = make(count, np.float32), make(count, np.uint32)
        keys[:] = np.random.default_rng(0).standard_normal(count, np.float32)

        def call(keys: Any = keys, order: Any = order, k: int | None = k) -> Any:
            return sorter.argsort(keys, out=order) if k is None else sorter.topk(keys, k).indices

        result = call()
        if not np.array_equal(keys[result], np.sort(keys) if k is None else np.sort(keys)[: -k - 1 : -1]):
            raise AssertionError("a result is wrong")
        times.append(
            1000 * statistics.median(timeit.repeat(call, number=1, repeat=9 if count > 2**20 else 101))
        )
    return times


def library_ms(cores: int) -> list[float]:
    """It runs in a process of its own, since the library counts its cores once."""
    return list(
        map(float, subprocess.check_output([sys.executable, "-m", "bench.crossover", str(cores)]).split())
    )


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    columns = {"library, 2": library_ms(2), f"library, {cores}": library_ms(cores)}
    with server() as tcp, sortwire.Client(tcp.address) as client:
        columns["TCP"] = times_ms(client)
    with server(shares_memory=True) as local, sortwire.Client(local.address) as client:
        columns["shared memory"] = times_ms(client)
        columns["shared arrays"] = times_ms(client, client.shared_array)
    print(f"{'ms':20}" + "".join(f"{name:>15}" for name in columns))
    for (count, k), *times in zip(JOBS, *columns.values(), strict=True):
        name = f"argsort of {count}" if k is None else f"top-{k} of {count}"
        print(f"{name:20}" + "".join(f"{time:15.3f}" for time in times))


if __name__ == "__main__":
    if sys.argv[1:]:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
        print(*times_ms(sortwire))
    else:
        main()
