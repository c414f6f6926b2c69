"""Times the stable order of a table, beside Polars, DuckDB and Arrow."""

import argparse
import contextlib
import datetime
import functools
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import sortwire

from bench import flights

KEYS = {
    "One number with nulls": ["arr_delay"],
    "Two integers": ["distance", "flight"],
    "Two short texts and a time": ["carrier", "dest", "time_hour"],
}


def years_of_flights(rows: int) -> pl.DataFrame:
    """Repeats the one real year, and shuffles the rows so that they are in no column's order."""
    year = pl.from_pandas(flights.read()).select(sorted({name for by in KEYS.values() for name in by}))
    later = (pl.col("time_hour") + datetime.timedelta(days=365 * i) for i in range(-(-rows // len(year))))
    return pl.concat(map(year.with_columns, later)).sample(fraction=1, shuffle=True, seed=0).rechunk()


def milliseconds(call: Callable[[], Any], right: Any) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < 4:
        start = time.perf_counter()
        order = call()
        times.append(time.perf_counter() - start)
        if not np.array_equal(order, right):
            raise AssertionError(f"{call} gave another order than Polars")
    return 1000 * statistics.median(times)


def polars_order(frame: pl.DataFrame, by: list[str]) -> pl.Series:
    return frame.select(pl.arg_sort_by(by, nulls_last=True, maintain_order=True)).to_series()


def duckdb_order(table: pa.Table, by: list[str]) -> Callable[[], Any]:
    import duckdb

    database = duckdb.connect()
    database.from_arrow(table.select(by)).create("keys")
    return lambda: database.sql(f"SELECT rowid FROM keys ORDER BY {', '.join(by)}, rowid").fetchnumpy()[
        "rowid"
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--server", action="store_true", help="sort through a private server")
    parser.add_argument("--polars-only", action="store_true", help="leave out the slower peers")
    arguments = parser.parse_args()
    frame = years_of_flights(arguments.rows)
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    os.environ["PATH"] = f"{os.environ['SORTWIRE_BUILD_DIR']}/bin:{os.environ['PATH']}"
    print(f"{len(frame)} rows, {pl.thread_pool_size()} threads, Polars {pl.__version__}; ms (speed-up)")
    with contextlib.ExitStack() as stack:
        sorter: Any = stack.enter_context(sortwire.Client()) if arguments.server else sortwire
        for label, by in KEYS.items():
            calls: dict[str, Callable[[], Any]] = {
                "Polars": functools.partial(polars_order, frame, by),
                "ours on Polars' table": functools.partial(sorter.argsort, frame, by=by),
                "ours on Arrow's": functools.partial(sorter.argsort, table, by=by),
            }
            if not arguments.polars_only:
                calls["Arrow"] = functools.partial(
                    pc.sort_indices, table, [(name, "ascending") for name in by]
                )
                calls["DuckDB"] = duckdb_order(table, by)
            right = polars_order(frame, by).to_numpy()
            times = {name: milliseconds(call, right) for name, call in calls.items()}
            figures = (f"{name} {ms:.0f} ({times['Polars'] / ms:.2f})" for name, ms in times.items())
            print(f"{label}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
