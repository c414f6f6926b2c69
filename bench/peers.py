"""sortwire and its peers, each set up to answer one case."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_int, c_size_t, c_void_p
from dataclasses import dataclass, replace
from pathlib import Path

import sortwire.torch
import torch
from sortwire import _c_api
from sortwire._arrays.job import KEY_TYPES, Column, Job, Order, Rows, Selection

from bench.workloads import DTYPES, Case, row_starts, sort_ragged

Answer = tuple[torch.Tensor | None, torch.Tensor | None]


@dataclass
class Contender:
    name: str
    # Enqueues the work on the current stream. Only this is timed.
    run: Callable[[torch.Tensor], Answer]
    # Brings an answer into the contract's form, to be checked.
    tidy: Callable[[Answer], Answer] = lambda answer: answer
    # Whether it is timed on the negated keys, which turns its ascending sort into a descending one.
    negates: bool = False
    # Whether its keys may come in any order within a row.
    is_unordered: bool = False


def pair(result: tuple[torch.Tensor, ...]) -> Answer:
    return result[0], result[1]


def empty(count: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(count, dtype=dtype, device="cuda")


def ours(case: Case, offsets: torch.Tensor, count: int) -> Contender:
    if case.op == "median":
        return Contender("sortwire", lambda keys: pair(sortwire.torch.median(keys, 1)))
    dtype = DTYPES[case.dtype]
    results = count if case.k is None else case.rows * case.k
    values = None if case.op == "argsort" else empty(results, dtype)
    indices = None if case.op == "sort" else empty(results, torch.int32)
    order = Order(KEY_TYPES[str(dtype).removeprefix("torch.")], case.is_top_k, has_nans_greatest=False)
    rows = Rows(case.rows, case.cols or 0, offsets if case.cols is None else None)
    column = Column(None, dtype.itemsize, order, values)
    selection = Selection(case.k, is_unsorted=case.op == "topk_unsorted")
    job = Job([column], rows, Rows(case.rows, case.k or 0), selection, indices)
    carried = None
    if case.op == "sort_by_key":
        # The values are the keys' own indices, so they can be checked as those are.
        carried = (torch.arange(count, device="cuda") - row_starts(offsets)).int()
        job.columns.append(Column(None, carried.itemsize, result=indices))
        job.indices = None
    prepared = _c_api.PreparedJob(job, count, 0, torch.Tensor.data_ptr)
    scratch = empty(prepared.measure_scratch(), torch.uint8)

    def run(keys: torch.Tensor) -> Answer:
        addresses = [array.data_ptr() for array in (keys, carried, values, indices) if array is not None]
        prepared.enqueue(addresses, scratch.data_ptr(), torch.cuda.current_stream().cuda_stream)
        return values, indices

    return Contender("sortwire", run)


class PeerCall(ctypes.Structure):
    _fields_ = (
        ("scratch", c_void_p),
        ("scratch_bytes", c_size_t),
        *((name, c_void_p) for name in ("keys", "sorted_keys", "indices", "sorted_indices", "offsets")),
        *((name, c_int) for name in ("count", "rows", "k")),
        ("is_sorted", c_bool),
        ("stream", c_void_p),
    )


@functools.cache
def load(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(os.environ["SORTWIRE_BUILD_DIR"], "lib", f"libbench_{name}.so")))


def compiled(
    library: str, algorithm: str, case: Case, offsets: torch.Tensor, count: int
) -> Callable[[torch.Tensor], Answer]:
    """A sort is handed its input indices ready made, outside the time.

    Raises NotImplementedError if the peer refuses the case.
    """
    function = load(library)[f"{algorithm}_{case.dtype}"]
    results = count if library == "cub_sort" else case.rows * (case.k or 0)
    arrays = {
        "sorted_keys": empty(results, DTYPES[case.dtype]),
        "indices": (torch.arange(count, device="cuda") - row_starts(offsets)).int(),
        "sorted_indices": empty(results, torch.int32),
        "offsets": offsets.int(),
    }
    call = PeerCall(
        count=count, rows=case.rows, k=case.k or 0, stream=torch.cuda.current_stream().cuda_stream
    )
    call.is_sorted = case.op == "topk"
    if function(ctypes.byref(call)):
        raise NotImplementedError
    arrays["scratch"] = empty(max(call.scratch_bytes, 1), torch.uint8).zero_()
    for name, array in arrays.items():
        setattr(call, name, array.data_ptr())

    def run(keys: torch.Tensor) -> Answer:
        call.keys = keys.data_ptr()
        if status := function(ctypes.byref(call)):
            raise RuntimeError(f"{algorithm} of {library} failed with CUDA error {status}")
        return arrays["sorted_keys"], None if case.op == "sort" else arrays["sorted_indices"]

    return run


def full_sorts(
    case: Case, offsets: torch.Tensor, count: int
) -> Iterator[tuple[str, Callable[[torch.Tensor], Answer]]]:
    if case.cols is None:
        yield "torch.sort twice", functools.partial(sort_ragged, starts=row_starts(offsets))
    elif not case.dtype.startswith("u"):
        yield "torch.sort", lambda keys: pair(keys.sort(stable=True))
    if case.rows == 1:
        yield (
            "cub::DeviceRadixSort",
            compiled("cub_sort", "radix_keys" if case.op == "sort" else "radix_pairs", case, offsets, count),
        )
    # The segmented sorts give a block to each row, which would take seconds for one long row.
    if case.rows > 1 or (case.op != "sort" and count <= 2**17):
        yield "cub::DeviceSegmentedSort", compiled("cub_sort", "segmented_sort", case, offsets, count)
        yield "cub::DeviceSegmentedRadixSort", compiled("cub_sort", "segmented_radix", case, offsets, count)


def selections(
    case: Case, offsets: torch.Tensor, count: int
) -> Iterator[tuple[str, Callable[[torch.Tensor], Answer]]]:
    """A peer that cannot sort its k keys is followed by torch.sort, as FlashInfer's own Python does."""

    def then_sorted(select: Callable[[torch.Tensor], Answer], keys: torch.Tensor) -> Answer:
        values, indices = (part.view(case.rows, -1) for part in select(keys) if part is not None)
        values, order = values.sort(descending=True)
        return values, indices.gather(1, order)

    yield "torch.topk", lambda keys: pair(keys.topk(case.k or 0, sorted=case.op == "topk"))
    kernels = {
        "cub::DeviceBatchedTopK": ("cub_top_k", "batched_top_k"),
        "FlashInfer": ("flashinfer_top_k", "top_k"),
        **({"cub::DeviceTopK": ("cub_top_k", "top_k")} if case.rows == 1 else {}),
    }
    for name, kernel in kernels.items():
        with contextlib.suppress(NotImplementedError):
            try:
                yield name, compiled(*kernel, case, offsets, count)
            except NotImplementedError:
                select = compiled(*kernel, replace(case, op="topk_unsorted"), offsets, count)
                yield f"{name} + torch.sort", functools.partial(then_sorted, select)


def peers(case: Case, offsets: torch.Tensor, count: int, *, top_k_by_sorting: bool) -> Iterator[Contender]:
    """`top_k_by_sorting` adds the sorts as peers of top-k. On short rows they beat the peers that select."""
    if case.op == "median":
        yield Contender("torch.median", lambda keys: (keys.median(), None))
        return
    if case.k is None:
        yield from (Contender(name, run) for name, run in full_sorts(case, offsets, count))
        return

    def truncate(answer: Answer) -> Answer:
        values, indices = answer
        assert values is not None
        assert indices is not None
        return -values.view(case.rows, -1)[:, : case.k], indices.view(case.rows, -1)[:, : case.k]

    for name, run in selections(case, offsets, count):
        # These break ties as they like, so only their keys are checked.
        yield Contender(name, run, lambda answer: (answer[0], None), is_unordered=case.op == "topk_unsorted")
    for name, run in full_sorts(case, offsets, count) if top_k_by_sorting else ():
        yield Contender(name, run, truncate, negates=True)
