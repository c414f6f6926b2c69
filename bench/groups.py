"""Times groups, ranks and quantiles with their Python, each beside its peer in the same run."""

import argparse
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import sortwire
import sortwire.torch
import torch

from bench.in_process import compare, synchronised


def on_the_gpu(
    work: str, ours: Callable[[], Any], theirs: Callable[[], Any], peer: str, count: int = 30
) -> None:
    torch.testing.assert_close(ours(), theirs(), check_dtype=False)
    compare(work, synchronised(ours), synchronised(theirs), peer, count)


def counted(length: int, count: int) -> None:
    cells = torch.randint(count, (length,), dtype=torch.int32, device="cuda")

    def with_torch() -> tuple[torch.Tensor, torch.Tensor]:
        ends = cells.bincount(minlength=count).cumsum(0)
        return ends, cells.argsort(stable=True)

    _, offsets, indices = sortwire.group(cells, count=count)
    torch.testing.assert_close((offsets[1:], indices), with_torch())
    ours = synchronised(lambda: sortwire.group(cells, count=count))
    calls = max(30, 2**24 // length)
    compare(
        f"group(count={count}) of {length}",
        ours,
        synchronised(with_torch),
        "argsort, bincount, cumsum",
        calls,
    )


def unique(kind: str, keys: torch.Tensor) -> None:
    on_the_gpu(
        f"unique of {len(keys)} {kind}",
        lambda: sortwire.torch.unique(keys, True, True, True),
        lambda: torch.unique(keys, True, True, True),
        "torch.unique",
    )


def ranks(rows: int, length: int) -> None:
    keys = torch.randn(rows, length, device="cuda")
    torch.testing.assert_close(sortwire.rank(keys, "ordinal") - 1, keys.argsort(stable=True).argsort())
    ours, theirs = synchronised(sortwire.rank, keys), synchronised(lambda: keys.argsort().argsort())
    compare(f"rank of {rows} x {length}", ours, theirs, "torch.argsort, twice", 30)


def quantiles(length: int) -> None:
    keys, fractions = torch.randn(length, device="cuda"), [0.05, 0.5, 0.95]
    q = torch.tensor(fractions, device="cuda")
    for name, ours in {
        "sortwire": lambda: sortwire.quantile(keys, fractions),
        "sortwire.torch": lambda: sortwire.torch.quantile(keys, q),
    }.items():
        on_the_gpu(f"three quantiles of {length}, {name}", ours, lambda: keys.quantile(q), "torch.quantile")


def best_of_groups(rows: int, group: str, score: str, k: int) -> None:
    """Each peer has two ways to ask, and may break ties as it likes."""
    import duckdb
    import polars as pl

    from bench import flights

    year = pl.from_pandas(flights.read()[[group, score]])
    frame = pl.concat([year] * -(-rows // len(year))).sample(fraction=1, shuffle=True, seed=0).rechunk()
    numbered = frame.with_row_index()
    database = duckdb.connect()
    database.from_arrow(numbered.to_arrow()).create("flights")
    window = f"row_number() OVER (PARTITION BY {group} ORDER BY {score} DESC NULLS LAST)"
    peers: dict[str, Callable[[], Any]] = {
        "Polars, top_k_by": lambda: numbered.group_by(group).agg(pl.col("index").top_k_by(score, k)),
        "Polars, sort and head": lambda: (
            numbered.sort(score, descending=True, nulls_last=True).group_by(group).head(k)
        ),
        "DuckDB, max_by": lambda: database.sql(
            f"SELECT {group}, max_by(index, {score}, {k}) FROM flights GROUP BY ALL"
        ).to_arrow_table(),
        "DuckDB, row_number": lambda: database.sql(
            f"SELECT * FROM flights QUALIFY {window} <= {k}"
        ).to_arrow_table(),
    }

    def ours() -> Any:
        return sortwire.topk(frame, k, by=score, group_by=group)

    expected = peers["Polars, sort and head"]().sort(group, nulls_last=True, maintain_order=True)
    np.testing.assert_array_equal(ours().values[score], expected[score])
    for peer, call in peers.items():
        compare(
            f"top-{k} of {len(ours().offsets) - 1} groups by {group}, {len(frame)} rows", ours, call, peer, 5
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="time tensors on the GPU, in place of a table")
    print(f"{'':48}{'ours':>10}{'peer':>10}{'':9}{'ratio':>7}")
    if not parser.parse_args().gpu:
        print(f"{len(os.sched_getaffinity(0))} cores")
        best_of_groups(3_000_000, "tailnum", "arr_delay", 3)
        best_of_groups(3_000_000, "flight", "arr_delay", 3)
        return
    counted(32768, 256)
    counted(2**24, 2**21)
    unique("int32 below 2^21", torch.randint(2**21, (2**24,), dtype=torch.int32, device="cuda"))
    unique("f32", torch.randn(2**24, device="cuda"))
    ranks(4096, 4096)
    quantiles(2**24)


if __name__ == "__main__":
    main()
