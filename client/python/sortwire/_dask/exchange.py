"""Sorts one row of many chunks, with one exchange between them.

Each chunk is sorted into a run, and every so many of its keys are samples. Their stable order, which is that
of (key, position), bounds where each chunk of the result begins and ends in each run. A chunk of the result
is sent all that lies within its bounds, sorts that, and drops the margins, whose sizes it can count. So it
holds exactly its own ranks, whatever the keys are.
"""

import functools
import itertools
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from sortwire._arrays.job import Array
from sortwire._dask.sorter import Sorter, joined

# Sorted keys, and their indices in their chunk if the result needs them.
_Run: TypeAlias = tuple[Array, Array | None]

# Margins add at most this part to what is exchanged.
_MARGIN = 1 / 8
# So many samples cost next to nothing, and make the margins smaller still.
_CHEAP_SAMPLE_COUNT = 1 << 18


class _Piece(NamedTuple):
    # How many keys of its run come before it.
    skipped: int
    keys: Array
    indices: Array | None


class _Pieces(np.ndarray[Any, np.dtype[Any]]):
    """Dask spills by this size, and limits its buffers by it."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for piece in self.flat for array in piece[1:] if array is not None)


def even_chunks(length: int, count: int) -> tuple[int, ...]:
    return tuple(length * (i + 1) // count - length * i // count for i in range(count))


def check_length(chunk: Array, length: int) -> None:
    """Ranks and indices come from the lengths that Dask was told, and Dask does not check those."""
    if chunk.shape[-1] != length:
        raise ValueError(
            f"a chunk has {chunk.shape[-1]} keys along the axis, where x.chunks says {length}; "
            "call x.compute_chunk_sizes() first"
        )


def sort_row(row: da.Array, count: int, sorter: Sorter) -> da.Array:
    """The result for the first `count` of a 1-D array."""
    starts = [0, *itertools.accumulate(row.chunks[0])]
    filled = [i for i, length in enumerate(row.chunks[0]) if length]
    run_lengths = np.minimum([row.chunks[0][i] for i in filled], count)
    chunks = even_chunks(count, -(-count * len(filled) // row.size))
    ranks = np.cumsum([0, *chunks])
    widest_stride = int(_MARGIN * chunks[0] / (2 * len(filled)))
    stride = max(1, min(widest_stride, int(run_lengths.sum()) // _CHEAP_SAMPLE_COUNT))

    token = tokenize(row, count, sorter)
    run, sample, bounds, cut = (f"sortwire-{step}-{token}" for step in ("run", "sample", "bounds", "cut"))
    find = functools.partial(_find_bounds, sorter, stride, run_lengths, ranks)
    tasks: dict[Any, Any] = {bounds: (find, [(sample, i) for i in range(len(filled))])}
    for i, chunk in enumerate(filled):
        tasks[run, i] = (
            functools.partial(_sort_chunk, sorter, row.chunks[0][chunk], count),
            (row.name, chunk),
        )
        tasks[sample, i] = (functools.partial(_sample, stride), (run, i))
        tasks[cut, i, 0] = (functools.partial(_cut, i), (run, i), bounds)
    by_run = _array_of(cut, tasks, row, ((1,) * len(filled), (len(chunks),)), np.dtype(object))
    # Without a limit, Dask would take the pieces for pointers, and join them all in one place.
    by_chunk = by_run.rechunk((-1, 1), block_size_limit=1)

    name = f"sortwire-{sorter.output.value}-{token}"
    merge = functools.partial(_merge, sorter, np.take(starts, filled))
    merges = {
        (name, j): (functools.partial(merge, int(ranks[j]), length), (by_chunk.name, 0, j))
        for j, length in enumerate(chunks)
    }
    return _array_of(name, merges, by_chunk, (chunks,), sorter.result_type(row.dtype))


def _array_of(name: str, tasks: Any, source: Any, chunks: tuple[Any, ...], dtype: np.dtype[Any]) -> da.Array:
    graph = HighLevelGraph.from_collections(name, tasks, [source])
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def _sort_chunk(sorter: Sorter, length: int, count: int, chunk: Array) -> _Run:
    check_length(chunk, length)
    return sorter.first(chunk, count)


def _sample(stride: int, run: _Run) -> Array:
    return run[0][stride - 1 :: stride].copy()


def _find_bounds(
    sorter: Sorter, stride: int, run_lengths: Array, ranks: Array, samples: list[Array]
) -> tuple[Array, Array]:
    """For each run and each chunk of the result: a place no later than its start, and one past its end."""
    run_count = len(samples)
    owners = np.repeat(np.arange(run_count, dtype=np.int32), [len(some) for some in samples])
    owners = owners[sorter.argsort(joined(samples))]

    def keys_sampled_by(first_counts: Array) -> Array:
        groups = np.split(owners, first_counts)[:-1]
        return stride * np.cumsum([np.bincount(group, minlength=run_count) for group in groups], axis=0).T

    # Up to any sample, a run has the keys that its samples so far stand for, and less than a stride more.
    surely_before = np.maximum(ranks[:-1] - run_count * (stride - 1), 0) // stride
    surely_enough = -(-ranks[1:] // stride)
    ends = np.minimum(keys_sampled_by(surely_enough) + stride - 1, run_lengths[:, None])
    return keys_sampled_by(surely_before), ends


def _cut(number: int, run: _Run, bounds: tuple[Array, Array]) -> _Pieces:
    keys, indices = run
    pieces = _Pieces((1, bounds[0].shape[1]), object)
    for j, (begin, end) in enumerate(
        zip(bounds[0][number].tolist(), bounds[1][number].tolist(), strict=True)
    ):
        # A view would keep the whole run in memory.
        pieces[0, j] = _Piece(
            begin, keys[begin:end].copy(), None if indices is None else indices[begin:end].copy()
        )
    return pieces


def _merge(sorter: Sorter, run_starts: Array, rank: int, length: int, column: Array) -> Array:
    pieces: list[_Piece] = list(column.flat)
    keys = joined([piece.keys for piece in pieces])
    margin = rank - sum(piece.skipped for piece in pieces)
    own = slice(margin, margin + length)
    if pieces[0].indices is None:
        return sorter.first(keys, len(keys))[0][own]
    indices = np.repeat(run_starts, [len(piece.keys) for piece in pieces])
    indices += np.concatenate([piece.indices for piece in pieces])
    keys, indices = sorter.sort_by_key(keys, indices)
    return sorter.result_of(keys[own], indices[own])
