"""Which arrays share memory, found in time that is linear in their number."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sortwire._arrays.job import BYTE, Array


class Span(NamedTuple):
    """Where an array's elements lie, on any device. Strides are in bytes."""

    address: int
    shape: Sequence[int]
    strides: Sequence[int]
    width: int

    def bounds(self) -> tuple[int, int]:
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        first, last = (self.address + sum(extreme(reach, 0) for reach in reaches) for extreme in (min, max))
        return (0, 0) if 0 in self.shape else (first, last + self.width)

    def repeats_a_place(self) -> bool:
        return 0 not in self.shape and any(
            n > 1 and not s for n, s in zip(self.shape, self.strides, strict=True)
        )


class Footprint:
    """The addresses that some arrays span."""

    def __init__(self, spans: list[Span]) -> None:
        bounds = sorted(map(Span.bounds, spans))
        self._starts = [start for start, _ in bounds]
        self._furthest = list(itertools.accumulate((end for _, end in bounds), max))

    def may_overlap(self, span: Span) -> bool:
        start, end = span.bounds()
        count = bisect.bisect_left(self._starts, end)
        return count > 0 and self._furthest[count - 1] > start


def any_overlap(spans: list[Span]) -> bool:
    """It is exact. Arrays may interleave without overlapping, as the columns of a matrix do."""
    groups: list[tuple[int, int, list[Span]]] = []
    for span in sorted(spans, key=Span.bounds):
        start, end = span.bounds()
        if groups and start < groups[-1][1]:
            groups[-1][2].append(span)
            groups[-1] = (groups[-1][0], max(groups[-1][1], end), groups[-1][2])
        else:
            groups.append((start, end, [span]))
    return any(_paint(*group) for group in groups if len(group[2]) > 1)


def _paint(start: int, end: int, spans: list[Span]) -> bool:
    """Marks each array's bytes on a map of their memory, and returns whether any was marked already."""
    marks = np.zeros(end - start, BYTE)
    for span in spans:
        own: Array = np.ndarray(
            (*span.shape, span.width), BYTE, marks, span.address - start, (*span.strides, 1)
        )
        if own.any():
            return True
        own[...] = 1
    return False
