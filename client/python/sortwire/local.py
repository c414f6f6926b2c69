"""Sorts CUDA tensors where they are, on torch's current stream, with no server.

Every sort is stable. NaNs come last in both directions, or with `nans="greatest"` where torch puts them.
With `offsets`, a 1-D tensor holds ragged rows, and indices count from the start of their row. Results have no
gradient.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias, cast

import torch

from sortwire._arrays.device_plan import DevicePlan, enqueue
from sortwire._results import RaggedTopK, TopK

__all__ = ["RaggedTopK", "TopK", "argsort", "sort", "topk"]

_Nans = Literal["last", "greatest"]
_Counts: TypeAlias = torch.Tensor | Sequence[int]


def sort(
    a: torch.Tensor,
    *,
    descending: bool = False,
    axis: int = -1,
    offsets: _Counts | None = None,
    nans: _Nans = "last",
) -> torch.Tensor:
    """Returns the sorted keys."""
    return cast(torch.Tensor, DevicePlan(a, descending, axis, offsets, nans).sort(enqueue))


def argsort(
    a: torch.Tensor,
    *,
    descending: bool = False,
    axis: int = -1,
    offsets: _Counts | None = None,
    nans: _Nans = "last",
    index_dtype: torch.dtype = torch.int64,
) -> torch.Tensor:
    """Returns the indices that sort the keys."""
    return cast(torch.Tensor, DevicePlan(a, descending, axis, offsets, nans).argsort(enqueue, index_dtype))


def topk(
    a: torch.Tensor,
    k: int | _Counts,
    *,
    largest: bool = True,
    axis: int = -1,
    offsets: _Counts | None = None,
    nans: _Nans = "last",
    index_dtype: torch.dtype = torch.int64,
) -> TopK | RaggedTopK:
    """Returns the first min(k, row length) keys of each sorted row, and their indices.

    With `offsets`, or with one k for each row, the result is a RaggedTopK.
    """
    return cast(TopK | RaggedTopK, DevicePlan(a, largest, axis, offsets, nans).topk(enqueue, k, index_dtype))
