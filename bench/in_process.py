"""Times the package's own functions with their Python, each beside its peer in the same run."""

import functools
import os
import statistics
import time
from collections.abc import Callable

import numpy as np
import sortwire
import sortwire.torch
import torch

from bench.programs import by_turns, show


def compare(
    work: str, ours: Callable[[], object], theirs: Callable[[], object], peer: str, count: int
) -> None:
    def median_ms(call: Callable[[], object]) -> float:
        times = []
        for _ in range(count):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times)

    ours_ms, theirs_ms = by_turns(*(functools.partial(median_ms, call) for call in (ours, theirs)))
    show(work, ours_ms, theirs_ms, peer)


def synchronised(function: Callable[..., object], *arguments: object) -> Callable[[], None]:
    def call() -> None:
        function(*arguments)
        torch.cuda.synchronize()

    return call


def topk_on_the_gpu(rows: int, length: int, k: int, needs_gradient: bool = False) -> None:
    keys = torch.randn(rows, length, device="cuda", requires_grad=needs_gradient)
    for name, topk in (("sortwire.topk", sortwire.topk), ("sortwire.torch.topk", sortwire.torch.topk)):
        if not torch.equal(topk(keys, k).values, keys.topk(k).values):
            raise AssertionError(f"{name} gave a wrong result")
        ours, theirs = synchronised(topk, keys, k), synchronised(torch.topk, keys, k)
        compare(
            f"top-{k} of {rows} x {length}{', gradient' * needs_gradient}, {name}",
            ours,
            theirs,
            "torch.topk",
            2000,
        )


def argsort_on_the_gpu(length: int) -> None:
    keys = torch.randn(length, device="cuda")
    peer = functools.partial(torch.argsort, stable=True)
    if not torch.equal(sortwire.argsort(keys), peer(keys)):
        raise AssertionError("sortwire.argsort gave a wrong result")
    ours, theirs = synchronised(sortwire.argsort, keys), synchronised(peer, keys)
    compare(f"argsort of {length}, on the GPU", ours, theirs, "torch.argsort, stable", 50)


def on_one_core(length: int) -> None:
    keys = np.random.default_rng(0).standard_normal(length, np.float32)
    ours = functools.partial(sortwire.argsort, keys)
    theirs = functools.partial(np.argsort, keys, kind="stable")
    if not np.array_equal(ours(), theirs()):
        raise AssertionError("sortwire.argsort gave a wrong result")
    compare(f"argsort of {length}, one core", ours, theirs, "NumPy, stable", max(5, 500_000 // length))


def main() -> None:
    print(f"{'':48}{'ours':>10}{'peer':>10}{'':9}{'ratio':>7}")
    if torch.cuda.is_available():
        topk_on_the_gpu(16, 64, 8)
        topk_on_the_gpu(16, 64, 8, needs_gradient=True)
        topk_on_the_gpu(1, 151936, 20)
        argsort_on_the_gpu(2**24)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    on_one_core(100)
    on_one_core(2**20)


if __name__ == "__main__":
    main()
