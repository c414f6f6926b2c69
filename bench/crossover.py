"""Times an argsort of f32 by size and transport, beside sorting in the caller's own process."""

import functools
import statistics
import timeit

import numpy as np

from bench.programs import server


def main() -> None:
    names = ("TCP", "shared", "arrays", "NumPy", "stable")
    print(f"{'ms':6}" + "".join(f"{name:>10}" for name in names))
    with server() as tcp, server(shares_memory=True) as local:
        for exponent in range(10, 23, 2):
            runs = ((tcp, "ordinary"), (local, "ordinary"), (local, "shared"))
            times = [
                where.bench(str(2**exponent), "--memory", memory, seconds=0.5)["p50_ms"]
                for where, memory in runs
            ]
            keys = np.random.default_rng(0).standard_normal(
                (3 if exponent < 22 else 1, 2**exponent), np.float32
            )
            for kind in ("quicksort", "stable"):
                calls = [functools.partial(np.argsort, row, kind=kind) for row in keys]
                times.append(1000 * statistics.median(timeit.timeit(call, number=1) for call in calls))
            print(f"2^{exponent:<4}" + "".join(f"{time:10.3f}" for time in times), flush=True)


if __name__ == "__main__":
    main()
