"""Times the whole CLI process beside GNU sort on the same cores."""

import argparse
import contextlib
import filecmp
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.programs import PROGRAMS

COUNT = 10_000_000
RANDOM = np.random.default_rng(0)


def memory_of(process_id: int) -> int:
    """Bytes of a process and its children, with what they share counted once."""
    with contextlib.suppress(OSError, StopIteration):
        folder = Path(f"/proc/{process_id}")
        lines = (folder / "smaps_rollup").read_text().splitlines()
        own = next(1024 * int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        children = (folder / f"task/{process_id}/children").read_text().split()
        return own + sum(memory_of(int(child)) for child in children)
    return 0


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, env={**os.environ, "LC_ALL": "C"})
    return time.perf_counter() - start


def peak_bytes(*command: str | Path) -> int:
    peak = 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, memory_of(process.pid))
            time.sleep(0.005)
    return peak


def compare(name: str, table: Path, ours: str, *theirs: str) -> None:
    command: list[str | Path] = [PROGRAMS / "sortwire", *ours.split(), table, "-o", table.with_name("ours")]
    time_taken = min(seconds(*command) for _ in range(3))
    size, peak = table.stat().st_size, peak_bytes(*command)
    line = f"{name:34}{size / 1e6:7.0f} MB{time_taken:8.3f} s{peak / 1e6:7.0f} MB ({peak / size:.1f}x)"
    for flags in theirs:
        peer = seconds("sort", "-s", *flags.split(), table, "-o", table.with_name("theirs"))
        if not filecmp.cmp(table.with_name("ours"), table.with_name("theirs"), shallow=False):
            raise AssertionError(f"{name}: the results differ")
        line += f"   sort {flags}: {peer:.2f} s ({peer / time_taken:.1f}x)"
    print(line, flush=True)


def write(table: Path, millions: int, draw_rows: Callable[[int], list[str]]) -> None:
    with table.open("w") as file:
        for _ in range(millions):
            file.write("\n".join(draw_rows(1_000_000)) + "\n")


def orders(count: int) -> list[str]:
    names = RANDOM.integers(ord("a"), ord("z") + 1, (count, 12), np.uint8).view("S12").ravel().astype(str)
    prices = RANDOM.integers(0, 10**6, count).tolist()
    note = "shipped from the central warehouse by road with the usual terms of sale"
    return [
        f"{i},{name},{price / 100:.2f},{note}"
        for i, (name, price) in enumerate(zip(names, prices, strict=True))
    ]


def duckdb_seconds(table: Path, column: int, threads: int) -> float:
    """It runs out of memory with less than 200 MiB for each thread, or with its usual buffers.

    Its sort is not stable, so its output is not compared.
    """
    import duckdb

    start = time.perf_counter()
    settings = {"threads": threads, "memory_limit": f"{200 * threads}MiB", "preserve_insertion_order": False}
    with duckdb.connect(config=settings | {"temp_directory": str(table.with_name("spilled"))}) as database:
        database.sql("SET enable_progress_bar = false")
        rows = database.read_csv(str(table), header=False, buffer_size=4_000_000)
        rows.order(f"column{column - 1}").write_csv(str(table.with_name("theirs")), header=False)
    return time.perf_counter() - start


def compare_past_memory(table: Path) -> None:
    write(table, 20, orders)
    for name, column, letter in (("text", 2, ""), ("a number", 3, "n")):
        compare(
            f"CSV in 200 MiB, by {name}",
            table,
            f"sort -S 200M -k{column}",
            f"-S 200M -t, -k{column},{column}{letter}",
        )
        for threads in (1, 2):
            print(
                f"    DuckDB, threads={threads}: {duckdb_seconds(table, column, threads):.2f} s", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="sort 2 GB in 200 MiB, beside DuckDB too")
    is_large = parser.parse_args().large
    numbers: dict[str, Callable[[int], list[str]]] = {
        "integers below 10^9": lambda count: list(map(str, RANDOM.integers(0, 10**9, count).tolist())),
        "decimals, 6 places": lambda count: [f"{x:.6f}" for x in RANDOM.normal(0, 100, count).tolist()],
        "floats, 17 digits": lambda count: [f"{x:.16f}" for x in RANDOM.normal(0, 1, count).tolist()],
    }
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table")
        if is_large:
            return compare_past_memory(table)
        table.write_text("".join(f"{7 * i % 10}\n" for i in range(10)))
        shortest = min(seconds(PROGRAMS / "sortwire", "sort", table, "-o", table) for _ in range(9))
        print(f"ten lines: {shortest:.3f} s")
        for name, draw_rows in numbers.items():
            write(table, COUNT // 1_000_000, draw_rows)
            compare(name, table, "sort", "-n", "-g")
        write(table, 10, orders)
        compare("CSV, by a text key", table, "sort -k2", "-t, -k2,2")
        compare("CSV, top 10 by a number", table, "topk 10 -k3")


if __name__ == "__main__":
    main()
