"""Rearranges, by a job's indices, the columns that the job did not move itself."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortwire._arrays.options import Options


def unused_index(indices: Any) -> int:
    return 2**32 - 1 if str(indices.dtype).endswith("uint32") else -1


class Positions:
    """Where each slot of a result comes from. Its arrays are all NumPy's or all torch's.

    For equal rows, `index` counts along `axis`. For a flat result it counts through all the rows.
    """

    def __init__(
        self, module: Any, indices: Any, offsets: Any, starts: Any, shape: Sequence[int], options: Options
    ) -> None:
        """`offsets` are those of the result, and `starts` those of ragged keys, as int64 or None."""
        if options.operation == "group":
            indices = indices[offsets[:-1]]
        offsets = None if options.has_groups() else offsets
        self.axis, self.rank = options.axis_in(shape), len(shape)
        self.is_flat = offsets is not None or starts is not None
        index = indices.astype(np.int64, copy=False) if module is np else indices.long()
        self.unused = index == unused_index(indices) if options.has_unused_slots() else None
        if self.is_flat:
            slots = module.ones_like(index).cumsum(0) - 1
            rows = module.searchsorted(starts if offsets is None else offsets, slots, side="right") - 1
            index = index + (rows * shape[self.axis] if starts is None else starts[rows])
        self.index = index if self.unused is None else module.where(self.unused, 0, index)

    def take(self, array: Any) -> Any:
        """It takes a NumPy array by that array's own indexing, so a subclass keeps its mask or its unit."""
        if self.is_flat or self.rank == 1:
            taken = self.flattened(np.moveaxis, array)[self.index]
        else:
            index = self.index.reshape(self.index.shape + (1,) * (array.ndim - self.rank))
            taken = np.take_along_axis(array, index, self.axis)
        if self.unused is not None:
            np.asarray(taken)[self.unused] = None if array.dtype == object else np.zeros((), array.dtype)
            if hasattr(taken, "mask"):
                taken[self.unused] = np.ma.masked
        return taken

    def flattened(self, move_axis: Any, array: Any) -> Any:
        """Its rows end to end, as a flat `index` counts them."""
        if self.rank == 1:
            return array
        rows = move_axis(array, self.axis, self.rank - 1)
        return rows.reshape(math.prod(rows.shape[: self.rank]), *rows.shape[self.rank :])
