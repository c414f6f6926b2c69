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


def compare_on_the_gpu(
    work: str, ours: Callable[[], torch.Tensor], theirs: Callable[[], torch.Tensor], peer: str
) -> None:
    if not torch.equal(ours(), theirs()):
        raise AssertionError(f"{work} gave a wrong result")
    compare(work, synchronised(ours), synchronised(theirs), peer, 50)


def argsort_on_the_gpu(*shape: int) -> None:
    keys = torch.randn(shape, device="cuda")
    compare_on_the_gpu(
        f"argsort of {' x '.join(map(str, shape))} along axis 0",
        lambda: sortwire.argsort(keys, axis=0),
        lambda: keys.argsort(dim=0, stable=True),
        "torch.argsort, stable",
    )


def padded_topk_on_the_gpu(rows: int, length: int, k: int) -> None:
    keys = torch.randn(rows, length, device="cuda")
    lengths = torch.randint(k, length - k, (rows,), device="cuda")
    is_padding = torch.arange(length, device="cuda") >= lengths[:, None]
    compare_on_the_gpu(
        f"top-{k} of {rows} x {length}, half full",
        lambda: sortwire.topk(keys, k, lengths=lengths).values,
        lambda: keys.masked_fill(is_padding, -torch.inf).topk(k).values,
        "masked_fill and topk",
    )


def two_columns_on_the_gpu(length: int) -> None:
    shop, score = torch.randint(1000, (length,), device="cuda"), torch.randn(length, device="cuda")

    def sort_twice() -> torch.Tensor:
        by_score = score.argsort(stable=True)
        return by_score[shop[by_score].argsort(stable=True)]

    compare_on_the_gpu(
        f"argsort of {length} by two columns",
        lambda: sortwire.argsort((shop, score)),
        sort_twice,
        "torch.argsort, twice",
    )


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
        argsort_on_the_gpu(4096, 4096)
        padded_topk_on_the_gpu(1024, 131072, 2048)
        two_columns_on_the_gpu(2**24)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    on_one_core(100)
    on_one_core(2**20)


if __name__ == "__main__":
    main()
