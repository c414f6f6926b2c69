"""Which arrays share memory, found in time that is linear in their number."""

import bisect
import itertools

import numpy as np

from sortwire._arrays.job import BYTE, Array


def _bounds_of(array: Array) -> tuple[int, int]:
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
    start = array.ctypes.data
    return start + sum(min(r, 0) for r in reaches), start + sum(max(r, 0) for r in reaches) + array.itemsize


class Footprint:
    """The addresses that some arrays span."""

    def __init__(self, arrays: list[Array]) -> None:
        bounds = sorted(_bounds_of(array) for array in arrays if array.nbytes)
        self._starts = [start for start, _ in bounds]
        self._furthest = list(itertools.accumulate((end for _, end in bounds), max))

    def may_overlap(self, array: Array) -> bool:
        start, end = _bounds_of(array)
        count = bisect.bisect_left(self._starts, end)
        return count > 0 and self._furthest[count - 1] > start


def any_overlap(arrays: list[Array]) -> bool:
    """Exact. Arrays may interleave without overlapping, as the columns of a matrix do."""
    groups: list[tuple[int, int, list[Array]]] = []
    for array in sorted((array for array in arrays if array.nbytes), key=_bounds_of):
        start, end = _bounds_of(array)
        if groups and start < groups[-1][1]:
            groups[-1][2].append(array)
            groups[-1] = (groups[-1][0], max(groups[-1][1], end), groups[-1][2])
        else:
            groups.append((start, end, [array]))
    return any(_paint(*group) for group in groups if len(group[2]) > 1)


def _paint(start: int, end: int, arrays: list[Array]) -> bool:
    """Marks each array's bytes on a map of their memory, and returns whether any was marked already."""
    marks = np.zeros(end - start, BYTE)
    for array in arrays:
        shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
        own: Array = np.ndarray(shape, BYTE, marks, array.ctypes.data - start, strides)
        if own.any():
            return True
        own[...] = 1
    return False
