"""sortwire's own sort, argsort and topk, for torch's CUDA tensors alone, and with no gradient."""

from typing import cast

import torch

from sortwire import _functions
from sortwire._results import RaggedTopK, TopK
from sortwire._types import Counts, Nans

__all__ = ["RaggedTopK", "TopK", "argsort", "sort", "topk"]


def sort(
    a: torch.Tensor,
    *,
    descending: bool = False,
    axis: int = -1,
    offsets: "Counts | None" = None,
    nans: Nans = "last",
) -> torch.Tensor:
    """Returns the sorted keys."""
    return _functions.sort(_keys(a), descending=descending, axis=axis, offsets=offsets, nans=nans)


def argsort(
    a: torch.Tensor,
    *,
    descending: bool = False,
    axis: int = -1,
    offsets: "Counts | None" = None,
    nans: Nans = "last",
    index_dtype: torch.dtype = torch.int64,
) -> torch.Tensor:
    """Returns the indices that sort the keys."""
    wanted = None if index_dtype is torch.int64 else index_dtype
    order = _functions.argsort(
        _keys(a), descending=descending, axis=axis, offsets=offsets, nans=nans, index_dtype=wanted
    )
    return cast(torch.Tensor, order)


def topk(
    a: torch.Tensor,
    k: "int | Counts",
    *,
    largest: bool = True,
    axis: int = -1,
    offsets: "Counts | None" = None,
    nans: Nans = "last",
    index_dtype: torch.dtype = torch.int64,
) -> TopK | RaggedTopK:
    """Returns the first min(k, row length) keys of each sorted row, and their indices.

    With `offsets`, or with one k for each row, the result is a RaggedTopK.
    """
    wanted = None if index_dtype is torch.int64 else index_dtype
    best = _functions.topk(
        _keys(a), k, largest=largest, axis=axis, offsets=offsets, nans=nans, index_dtype=wanted
    )
    return cast(TopK | RaggedTopK, best)


def _keys(a: torch.Tensor) -> torch.Tensor:
    if not isinstance(a, torch.Tensor) or not a.is_cuda:
        raise TypeError("sortwire.local takes a torch tensor on a CUDA device")
    return a.detach() if a.requires_grad else a
