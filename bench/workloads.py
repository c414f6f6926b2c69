"""The cases of the GPU benchmarks, their data, and their right answers."""

import csv
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from bench import real_keys

DTYPES = {
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
    "u32": torch.uint32,
    "u64": torch.uint64,
}
BATCH_KEYS = 2**24
LONGEST_RAGGED_ROW = 100_000
PATTERNS = (
    "normal",
    "sorted",
    "reversed",
    "all_equal",
    "few_distinct",
    "mostly_minus_inf",
    "clustered",
    "rounded",
    "half_zeros",
    "prices",
    "widened_bf16",
)


@dataclass(frozen=True)
class Case:
    op: str
    dtype: str
    rows: int
    # It is none for ragged rows.
    cols: int | None
    k: int | None = None
    keys: str = "normal"

    @property
    def is_top_k(self) -> bool:
        return self.op in ("topk", "topk_unsorted")


def headline_cases() -> dict[Case, float]:
    """Each comes with the ratio to the fastest peer that we aim for."""
    with Path(__file__).with_name("cases.csv").open() as file:
        return {
            Case(
                row["op"],
                row["dtype"],
                int(row["rows"]),
                None if row["cols"] == "ragged" else int(row["cols"]),
                int(row["k"]) if row["k"] else None,
                row["keys"],
            ): float(row["target_ratio"])
            for row in csv.DictReader(file)
        }


def top_k_cases() -> Iterator[Case]:
    """Each is both sorted and unsorted. A median and a sort of the same keys follow."""
    with Path(__file__).with_name("top_k_cases.csv").open() as file:
        for row in csv.DictReader(file):
            if row["keys"] != "normal" and not real_keys.path().exists():
                print(f"Left out: {row['keys']}. `scripts/bench real_keys` makes them.")
                continue
            for op in ("topk", "topk_unsorted"):
                yield Case(op, row["dtype"], int(row["rows"]), int(row["cols"]), int(row["k"]), row["keys"])
    yield from (Case(op, "f32", 1, 2**26) for op in ("median", "sort"))


def sweep_cases() -> Iterator[Case]:
    """Each power of two, the length just past it, and one between."""
    powers = [2**exponent for exponent in range(1, 23)]
    lengths = {*powers, *(n + 1 for n in powers[:16]), *(n * 3 // 2 for n in powers[:-1]), 100, 1000}
    for cols in sorted(lengths):
        yield Case("argsort", "f32", BATCH_KEYS // cols, cols)
        for k in sorted({1, 50, 1024, cols // 2}):
            if k <= cols:
                yield Case("topk", "f32", BATCH_KEYS // cols, cols, k)


def pattern_cases() -> Iterator[Case]:
    """A shape for each kernel, with each pattern of keys."""
    sorts = [(65536, 256, None), (2048, 8000, None), (64, 128256, None), (1, 2**24, None)]
    selections = [
        (65536, 256, 8),
        (8192, 2048, 50),
        (2048, 8000, 50),
        (1024, 16384, 1),
        (1024, 32000, 256),
        (256, 128256, 50),
        (256, 128256, 1024),
        (2048, 16384, 2048),
        (4, 10**7, 20000),
    ]
    for rows, cols, k in [*sorts, *selections, (1, 128256, 50), (1, 2**26, 1000), (128, 2**17, 8192)]:
        for pattern in PATTERNS:
            yield Case("argsort" if k is None else "topk", "f32", rows, cols, k, pattern)


def row_offsets(case: Case) -> torch.Tensor:
    if case.cols is not None:
        return torch.arange(case.rows + 1, device="cuda") * case.cols

    # The lengths follow a power law on [1, LONGEST_RAGGED_ROW], whose exponent is bisected to give about
    # BATCH_KEYS in all.
    quantiles = torch.rand(case.rows, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    low, high = 0.01, 4.0
    for _ in range(30):
        exponent = (low + high) / 2
        lengths = ((1 - quantiles * (1 - LONGEST_RAGGED_ROW**-exponent)) ** (-1 / exponent)).long()
        low, high = (exponent, high) if lengths.sum() > BATCH_KEYS else (low, exponent)
    return torch.cat((lengths.new_zeros(1), lengths.cumsum(0))).cuda()


def make_keys(case: Case, count: int) -> torch.Tensor:
    """Fresh random keys, shaped as rows unless those are ragged."""
    dtype = DTYPES[case.dtype]
    shape = (count,) if case.cols is None else (case.rows, case.cols)

    def integers(low: int, high: int) -> torch.Tensor:
        return torch.randint(low, high, shape, device="cuda")

    def normal() -> torch.Tensor:
        return torch.randn(shape, dtype=dtype, device="cuda")

    def real(name: str) -> torch.Tensor:
        keys: torch.Tensor = torch.load(real_keys.path())[name].cuda().to(dtype)
        return keys

    def some_rows(rows: torch.Tensor) -> torch.Tensor:
        return rows[torch.randperm(max(len(rows), case.rows))[: case.rows] % len(rows)]

    makers: dict[str, Callable[[], torch.Tensor]] = {
        "normal": normal,
        "uniform": lambda: (
            torch.randint(256, (count * dtype.itemsize,), dtype=torch.uint8, device="cuda")
            .view(dtype)
            .view(shape)
        ),
        "below_65536": lambda: integers(0, 65536).int().view(dtype),
        "2M_cells": lambda: integers(0, 2**21).int(),
        "one_day_of_milliseconds": lambda: 1_767_225_600_000 + integers(0, 86_400_000),
        "sorted": lambda: normal().sort().values,
        "reversed": lambda: normal().sort(descending=True).values,
        "all_equal": lambda: normal().fill_(math.pi),
        "few_distinct": lambda: torch.randn(5, dtype=dtype, device="cuda")[integers(0, 5)],
        "mostly_minus_inf": lambda: normal().masked_fill(integers(0, 10_000) != 0, -math.inf),
        "clustered": lambda: 1 + normal() * 1e-5,
        "rounded": lambda: (normal() * 10).round() / 10,
        "half_zeros": lambda: normal().clamp(min=0),
        "prices": lambda: (normal() + 3).exp().round(decimals=2),
        "widened_bf16": lambda: normal().bfloat16().to(dtype),
        "gpt2_logits": lambda: some_rows(real("logits")),
        "gpt2_probabilities": lambda: some_rows(real("logits")).softmax(1),
        "flights": lambda: some_rows(real("flights")),
        "sentence_similarities": lambda: some_rows(embeddings := real("embeddings")) @ embeddings.T,
    }
    return makers[case.keys]()


def comparable(keys: torch.Tensor) -> torch.Tensor:
    """Gives the same order in a type that torch can sort."""
    if keys.dtype == torch.uint32:
        return keys.view(torch.int32) ^ torch.iinfo(torch.int32).min
    if keys.dtype == torch.uint64:
        return keys.view(torch.int64) ^ torch.iinfo(torch.int64).min
    return keys


def row_starts(offsets: torch.Tensor) -> torch.Tensor:
    """Returns where each key's row starts."""
    return offsets[:-1].repeat_interleave(offsets.diff())


def sort_ragged(keys: torch.Tensor, starts: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """What a torch user would write: a stable sort by key, then one by row."""
    by_key = keys.argsort(stable=True)
    order = by_key[starts[by_key].argsort(stable=True)]
    return keys[order], order - starts


def right_answer(case: Case, keys: torch.Tensor, offsets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Comparable keys and indices, flat."""
    if case.cols is None:
        return sort_ragged(keys, row_starts(offsets))
    values, indices = comparable(keys).sort(stable=True, descending=case.is_top_k)
    ranks = slice((case.cols - 1) // 2, (case.cols + 1) // 2) if case.op == "median" else slice(case.k)
    values, indices = values[:, ranks], indices[:, ranks]
    if case.op == "topk_unsorted":
        indices, order = indices.sort()
        values = values.gather(1, order)
    return values.flatten(), indices.flatten()
