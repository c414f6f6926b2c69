"""Sort, argsort and top-k for Dask arrays of any size, however they are chunked.

Results are lazy, have known chunk sizes, and equal those of one server. Indices are int64. A tuple of arrays
is several key columns. `descending`, `largest`, `axis` and `nans` are as for `Client`. These keywords say who
sorts:

servers: Addresses that every worker can reach. By default each worker uses its own SORTWIRE_SERVER, or else
    starts a private server.
credentials: For those servers, with paths as the workers see them.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar, cast

import dask.array as da
import numpy as np

from sortwire._arrays.call import call
from sortwire._arrays.options import Options, count_of, integer_of
from sortwire._credentials import Credentials
from sortwire._dask.exchange import check_length, even_chunks, sort_row
from sortwire._dask.sorter import Output, Sorter, columns_of, empty_beside, records_of
from sortwire._results import TopK
from sortwire._types import Directions, Nans

__all__ = ["argsort", "sort", "topk"]

_Keys = TypeVar("_Keys", da.Array, tuple[da.Array, ...])
_Servers: TypeAlias = str | Sequence[str] | None
# How many chunks' best are merged at once.
_FAN_IN = 16


def sort(
    x: _Keys,
    *,
    descending: Directions = False,
    axis: int = -1,
    nans: Nans = "last",
    servers: _Servers = None,
    credentials: Credentials | None = None,
) -> _Keys:
    """Returns the sorted keys."""
    ordered = _run(x, axis, None, Sorter.of(Output.VALUES, descending, nans, servers, credentials))
    return cast(_Keys, columns_of(ordered))


def argsort(
    x: da.Array | tuple[da.Array, ...],
    *,
    descending: Directions = False,
    axis: int = -1,
    nans: Nans = "last",
    servers: _Servers = None,
    credentials: Credentials | None = None,
) -> da.Array:
    """Returns the indices that sort the keys."""
    return _run(x, axis, None, Sorter.of(Output.INDICES, descending, nans, servers, credentials))


def topk(
    x: da.Array | tuple[da.Array, ...],
    k: int,
    *,
    largest: Directions = True,
    axis: int = -1,
    nans: Nans = "last",
    servers: _Servers = None,
    credentials: Credentials | None = None,
) -> TopK:
    """Returns the first min(k, row length) keys of each sorted row, and their indices.

    Give both to one `dask.compute`, and the work is done once.
    """
    both = _run(x, axis, count_of(k, "k"), Sorter.of(Output.BOTH, largest, nans, servers, credentials))
    return TopK(columns_of(both["values"]), both["indices"])


def _run(keys: Any, axis: int, k: int | None, sorter: Sorter) -> da.Array:
    columns = keys if isinstance(keys, tuple) and keys else (keys,)
    for column in columns:
        _check_column(column, columns[0], axis)
    # It finds the other mistakes now, and not on a worker.
    models = tuple(np.empty((0,) * column.ndim, column.dtype) for column in columns)
    call(models, (), None, None, Options("argsort", sorter.descending, axis, sorter.nans))
    x = keys
    if isinstance(keys, tuple):
        alike = (column.rechunk(keys[0].chunks) for column in keys)
        x = da.map_blocks(lambda *chunks: records_of(chunks), *alike, meta=records_of(models))
    is_last = axis % x.ndim == x.ndim - 1
    rows = x if is_last else da.moveaxis(x, axis, -1)
    count = rows.shape[-1] if k is None else min(k, rows.shape[-1])
    if rows.size == 0 or count == 0:
        result = da.from_array(np.empty((*rows.shape[:-1], count), sorter.result_type(x.dtype)), chunks=-1)
    elif k is not None and _FAN_IN * count * math.prod(rows.chunksize[:-1]) <= max(
        math.prod(rows.chunksize), 4096
    ):
        result = _best_by_levels(rows, count, sorter)
    else:
        result = _sort_rows(rows, count, sorter)
    moved: da.Array = result if is_last else da.moveaxis(result, -1, axis)
    return moved


def _check_column(x: Any, first: da.Array, axis: int) -> None:
    if not isinstance(x, da.Array):
        raise TypeError(f"x is a {type(x).__name__}; expected a Dask array, such as da.from_array(x)")
    if math.isnan(x.size):
        raise ValueError("x has chunks of unknown size; call x.compute_chunk_sizes() first")
    if not -x.ndim <= integer_of(axis, "axis") < x.ndim:
        raise ValueError(f"axis is {axis}, but the keys have shape {x.shape}")
    if x.shape != first.shape:
        raise ValueError(
            f"the key columns have shapes {first.shape} and {x.shape}; expected them to be the same"
        )
    if x.dtype.hasobject:
        raise TypeError(
            f"cannot sort {x.dtype} across chunks; expected numbers, or text of a fixed width such as U20"
        )


def _sort_rows(rows: da.Array, count: int, sorter: Sorter) -> da.Array:
    """Makes chunks as long as their size allows, so that each has whole rows or a part of just one."""
    *batch, length = rows.shape
    chunk_size = math.prod(rows.chunksize)
    if length <= chunk_size:
        if rows.numblocks[-1] > 1:
            rows = rows.rechunk((*["auto"] * len(batch), -1), block_size_limit=chunk_size * rows.itemsize)
        return _first_of_each_chunk(rows, count, sorter)
    if not batch:
        return sort_row(rows, count, sorter)
    rows = rows.rechunk((*[1] * len(batch), even_chunks(length, -(-length // chunk_size))))
    each = [sort_row(rows[place], count, sorter) for place in np.ndindex(*batch)]
    stacked: da.Array = da.stack(each).reshape((*batch, count)).astype(each[0].dtype)
    return stacked


def _first_of_each_chunk(rows: da.Array, count: int, sorter: Sorter) -> da.Array:
    def first_of(chunk: Any, block_id: tuple[int, ...]) -> Any:
        start, end = starts[block_id[-1] :][:2]
        check_length(chunk, end - start)
        return sorter.sort_whole_rows(chunk, count, first_index=start)

    starts = np.cumsum([0, *rows.chunks[-1]])
    return _map(first_of, rows, count, sorter.result_type(rows.dtype))


def _best_by_levels(rows: da.Array, k: int, sorter: Sorter) -> da.Array:
    best = _first_of_each_chunk(rows, k, sorter)
    while len(lengths := best.chunks[-1]) > 1:
        ends = [*range(0, len(lengths), _FAN_IN), None]
        joined = tuple(sum(lengths[begin:end]) for begin, end in itertools.pairwise(ends))
        best = best.rechunk({best.ndim - 1: joined}, method="tasks")
        best = _map(functools.partial(sorter.best_of, k=k), best, k, best.dtype)
    return best


def _map(function: Any, rows: da.Array, count: int, dtype: np.dtype[Any]) -> da.Array:
    """For a function that keeps the first `count` of each row of a chunk."""
    chunks = (*rows.chunks[:-1], tuple(min(count, length) for length in rows.chunks[-1]))
    result: da.Array = rows.map_blocks(
        function, chunks=chunks, meta=empty_beside([rows._meta], (0,) * rows.ndim, dtype)
    )
    return result
