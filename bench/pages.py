"""Times pages of an uploaded table from the Python client over TCP, beside DuckDB with a table of its own."""

import argparse
import functools
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import sortwire

from bench import flights, programs
from bench.programs import show

PAGE_LENGTH = 100


@dataclass
class Query:
    by: dict[str, bool]
    where: list[tuple[str, str, Any]] = field(default_factory=list)
    start: int = 0

    def ask(self, sorter: Any, table: Any) -> Any:
        order = {"by": list(self.by), "largest": list(self.by.values())}
        return sorter.topk(table, PAGE_LENGTH, where=self.where, start=self.start, **order).indices

    def ask_duckdb(self, database: Any, *, is_stable: bool) -> Any:
        tests = " AND ".join(["true", *(f"{name} {comparison} {x!r}" for name, comparison, x in self.where)])
        order = [f"{name} {'DESC' if descends else 'ASC'}" for name, descends in self.by.items()]
        order += ["rowid"] * is_stable
        page = f"ORDER BY {', '.join(order)} LIMIT {PAGE_LENGTH} OFFSET {self.start}"
        return database.sql(f"SELECT rowid FROM t WHERE {tests} {page}").fetchnumpy()["rowid"]


def priced(least: float, most: float) -> Query:
    return Query({"score": True}, [("price", ">=", least), ("price", "<", most)])


def product_queries(rows: int) -> dict[str, Query]:
    return {
        "By score": Query({"score": True}),
        "Where a tenth meet a price range": priced(20, 30),
        "By shop and then score": Query({"shop": False, "score": True}),
        "From a hundredth of the way down": Query({"score": True}, start=rows // 100),
        "Where one in a million does": priced(0, 2**-13),
        "Where all do": priced(0, 128),
        "Where none does": priced(128, 256),
        "A tenth, by two columns, far down": Query(
            {"shop": False, "score": True}, priced(20, 30).where, rows // 100
        ),
    }


FLIGHT_QUERIES = {
    "The longest delays": Query({"arr_delay": True}),
    "Those to two airports": Query({"arr_delay": True}, [("dest", "in", ["SFO", "LAX"])], start=200),
    "By carrier and delay, if far": Query({"carrier": False, "dep_delay": True}, [("distance", ">", 1000.5)]),
}


def milliseconds(call: Callable[[], Any]) -> float:
    """The median of a second's calls, and of at least three."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def compare(client: sortwire.Client, table: pa.Table, queries: dict[str, Query]) -> None:
    """DuckDB is timed with ties in any order, and checked against with ties in the order of the table."""
    database = duckdb.connect()
    database.from_arrow(table).create("t")
    start = time.perf_counter()
    uploaded = client.upload(table)
    print(f"{len(table)} rows, uploaded in {time.perf_counter() - start:.2f} s; DuckDB {duckdb.__version__}")
    for label, query in queries.items():
        if not np.array_equal(query.ask(client, uploaded), query.ask_duckdb(database, is_stable=True)):
            raise AssertionError(f"{query} gave other rows than DuckDB")
        ours = milliseconds(functools.partial(query.ask, client, uploaded))
        show(
            label,
            ours,
            milliseconds(functools.partial(query.ask_duckdb, database, is_stable=False)),
            "DuckDB",
        )


def time_on_gpu(address: str, columns: dict[str, Any]) -> None:
    import torch

    from bench.gpu import time_each

    def gpu_ms(call: Callable[[], Any]) -> float:
        call()
        return statistics.median(time_each([call] * 21)) / 1000

    score, price, shop = (torch.from_numpy(columns[name]).cuda() for name in ("score", "price", "shop"))
    one = gpu_ms(lambda: sortwire.topk(score, PAGE_LENGTH))
    for label, keys in {"score and price": (score, price), "shop and score": (shop, score)}.items():
        show(
            f"In process, by {label}",
            gpu_ms(functools.partial(sortwire.topk, keys, PAGE_LENGTH)),
            one,
            "by one",
        )
    both = torch.stack((score, price))
    command = [str(programs.PROGRAMS / "sortwire-page-callers"), address, str(len(score)), "32", "2"]
    rate = float(subprocess.check_output(command))
    show(
        "32 C++ callers, where a tenth meet", rate, 1000 / gpu_ms(both.sum), "torch's sum of both", "calls/s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**8)
    rows = parser.parse_args().rows
    random = np.random.default_rng(0)
    columns = {
        "score": random.standard_normal(rows, np.float32),
        "price": 100 * random.random(rows, np.float32),
        "shop": random.integers(0, 1000, rows, np.int32),
    }
    year = pa.Table.from_pandas(flights.read()[["arr_delay", "dep_delay", "carrier", "dest", "distance"]])
    with programs.server() as server, sortwire.Client(server.address) as client:
        compare(client, pa.table(columns), product_queries(rows))
        compare(client, year, FLIGHT_QUERIES)
        compare(client, pa.concat_tables([year] * max(rows // 10 // len(year), 1)), FLIGHT_QUERIES)
        if client.server_info().devices[0].name != "cpu":
            time_on_gpu(server.address, columns)
    first, far = (
        milliseconds(functools.partial(sortwire.topk, columns["score"], PAGE_LENGTH, start=start))
        for start in (0, rows // 100)
    )
    show("On the CPU, a hundredth of the way down", far, first, "the first page")


if __name__ == "__main__":
    main()
