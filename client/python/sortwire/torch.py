"""Replacements for torch's sort, argsort, topk, kthvalue, median, quantile and unique, on the CPU and CUDA.

They have torch's signatures and results, and NaN is the greatest key. Equal keys always keep their order.
They work with autograd, torch.compile, export, vmap and CUDA graphs.
"""

import contextlib
import math
import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortwire._arrays.job import KEY_TYPES
from sortwire._arrays.options import Options
from sortwire._arrays.quantiles import METHODS, MOST_SELECTIONS
from sortwire._arrays.tensors import TORCH, has_gradient, is_tracing, is_watched, private

__all__ = ["argsort", "kthvalue", "median", "quantile", "sort", "topk", "unique"]

_KEY_TYPES = {getattr(torch, name) for name in KEY_TYPES if hasattr(torch, name)}
# It tells a compiler what it may assume.
_assume = private("_check", torch.sym_not)


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False, out: Any = None
) -> torch.return_types.sort:
    """Returns the sorted keys and their indices. `stable` has no effect."""
    _check(input, dim, descending, "descending")
    return torch.return_types.sort(_into(out, _ranked(input, dim, descending)))


def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False) -> Tensor:
    """Returns the indices that sort the keys. `stable` has no effect."""
    _check(input, dim, descending, "descending")
    indices: Tensor = _ranked(input, dim, descending, wants_keys=False)[0]
    return indices


def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, *, out: Any = None
) -> torch.return_types.topk:
    """Returns the k best keys and their indices: best first, or if not `sorted`, in their input order."""
    _check(input, dim, largest, "largest")
    if not isinstance(sorted, bool):
        raise TypeError(f"sorted is {sorted!r}; expected a bool")
    found = _ranked(input, dim, largest, _checked_k(input, k, dim, least=0), 0, sorted)
    return torch.return_types.topk(_into(out, found))


def kthvalue(
    input: Tensor, k: int, dim: int = -1, keepdim: bool = False, *, out: Any = None
) -> torch.return_types.kthvalue:
    """Returns the k-th smallest key, counting from 1, and its index."""
    _check(input, dim, keepdim, "keepdim")
    found = _ranked(input, dim, False, 1, _checked_k(input, k, dim, least=1) - 1)
    return torch.return_types.kthvalue(_into(out, _reduced(found, dim, keepdim)))


def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """Returns the middle key, or the lesser of two, or the first NaN; and with `dim`, its index too."""
    _check(input, -1 if dim is None else dim, keepdim, "keepdim")
    if dim is None:
        if out is not None:
            raise TypeError("out is for the median along a dimension; pass dim too")
        if not torch.compiler.is_compiling() and input.numel() == 0 and input.is_floating_point():
            return input.sum() + math.nan
        return median(input.reshape(-1), 0).values
    length = _length(input, dim)
    if torch.compiler.is_compiling():
        _assume(length > 0)
    elif length == 0:
        raise np.exceptions.AxisError(f"dim {dim} has length 0, so it has no median")
    found = _ranked(input, dim, False, 1, (length - 1) // 2)
    if input.is_floating_point():
        greatest = _ranked(input, dim, True, 1)
        is_nan = greatest[0].isnan()
        found = greatest[0].where(is_nan, found[0]), greatest[1].where(is_nan, found[1])
    return torch.return_types.median(_into(out, _reduced(found, dim, keepdim)))


def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
) -> Tensor:
    """Returns the quantiles, which are NaN if any key is."""
    _check(input, -1 if dim is None else dim, keepdim, "keepdim")
    fractions = _checked_fractions(input, q)
    if interpolation not in METHODS:
        raise ValueError(
            f"interpolation is {interpolation!r}; expected one of {', '.join(map(repr, METHODS))}"
        )
    rows = input.reshape(-1) if dim is None or not input.dim() else input.movedim(dim, -1)
    selects = fractions.is_cpu and 0 < fractions.numel() <= MOST_SELECTIONS and not is_watched([fractions])
    # A GPU sorts while the host works out the ranks.
    ordered = None if selects else TORCH.sort([rows], [], Options("sort"), (True, False))[0][0]
    places = fractions.reshape(-1).to(input.dtype).double() * (rows.shape[-1] - 1)
    low = {"higher": torch.ceil, "nearest": torch.round}.get(interpolation, torch.floor)(places)
    is_between = interpolation in ("linear", "midpoint")
    ranks = torch.stack((low, places.ceil() if is_between else low)).long()
    if ordered is None:
        each = [_ranked(rows, -1, False, last - first + 1, first)[0] for first, last in ranks.T.tolist()]
        found, high = (torch.stack([keys[..., end] for keys in each], -1) for end in (0, -1))
    else:
        found, high = (ordered.index_select(-1, each) for each in ranks.to(input.device, non_blocking=True))
    if is_between:
        weights = (places - low).to(input.device, input.dtype, non_blocking=True)
        found = found.lerp(high, weights) if interpolation == "linear" else found.lerp(high, 0.5)
    greatest = rows.amax(-1, keepdim=True) if ordered is None else ordered[..., -1:]
    found = greatest.where(greatest.isnan(), found).movedim(-1, 0)
    if keepdim and input.dim():
        found = (
            found.reshape(-1, *[1] * input.dim()) if dim is None else found.unsqueeze(dim % input.dim() + 1)
        )
    found = found if fractions.dim() else found[0]
    if out is not None and (getattr(out, "dtype", None) != input.dtype or has_gradient(found)):
        raise TypeError(f"out must be a tensor of {input.dtype}, and cannot have a gradient")
    return found if out is None else out.resize_(found.shape).copy_(found)


def _checked_fractions(x: Tensor, q: Any) -> Tensor:
    if x.dtype not in (torch.float32, torch.float64) or x.numel() == 0:
        raise ValueError(
            f"input has {x.numel()} keys of {x.dtype}; expected one or more, of float32 or float64"
        )
    fractions = q if isinstance(q, Tensor) else torch.tensor(q, dtype=torch.float64)
    if fractions.dim() > 1:
        raise ValueError(f"q has shape {tuple(fractions.shape)}; expected a scalar, or one dimension")
    # As in torch, those on a GPU are not checked, since that would wait for it.
    if fractions.is_cpu and not is_watched([fractions]) and not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"q is {q}; expected fractions from 0 to 1")
    return fractions


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Returns the distinct keys or slices, always sorted. As in torch, no NaN equals another."""
    _check(input, -1 if dim is None else dim, sorted, "sorted")
    x = input.detach()
    slices = x.reshape(-1) if dim is None else torch.atleast_1d(x).movedim(dim, 0)
    if 0 in slices.shape[1:]:
        raise ValueError(f"input has shape {tuple(x.shape)}, so its slices along dim {dim} are empty")
    columns = [slices] if slices.dim() == 1 else list(slices.flatten(1).T.contiguous())
    is_seen = is_watched([x])
    if not is_seen:
        keys, inverse, offsets = _grouped(columns, return_inverse)
    if x.is_floating_point() and (is_seen or _has_nan(keys)):
        # Each slice that has a NaN gets a number of its own.
        has_nan = slices.isnan() if slices.dim() == 1 else slices.isnan().flatten(1).any(1)
        keys, inverse, offsets = _grouped([*columns, has_nan.cumsum(0) * has_nan], return_inverse)
    elif is_seen:
        keys, inverse, offsets = _grouped(columns, return_inverse)
    found = (
        keys[0] if slices.dim() == 1 else torch.stack(keys[: len(columns)], 1).unflatten(1, slices.shape[1:])
    )
    results = [found if dim is None else found.movedim(0, dim)]
    results += [inverse.reshape(x.shape) if dim is None else inverse] if return_inverse else []
    results += [offsets.diff()] if return_counts else []
    return results[0] if len(results) == 1 else tuple(results)


def _has_nan(keys: list[Tensor]) -> bool:
    """A single column has them last."""
    return any(bool((column[-1:] if len(keys) == 1 else column).isnan().any()) for column in keys)


def _grouped(columns: list[Tensor], wants_inverse: bool) -> tuple[list[Tensor], Any, Tensor]:
    """Returns the distinct keys, each key's place among them if that is wanted, and the groups' offsets."""
    if not is_watched(columns):
        results, offsets = TORCH.sort(
            columns, [], Options("group", ties="dense" if wants_inverse else None), (True, wants_inverse)
        )
        return results[: len(columns)], results[-1], offsets
    results, offsets = TORCH.sort(columns, [], Options("group"), (True, False))
    ranks = (
        TORCH.sort(columns, [], Options("rank", ties="dense"), (False, True))[0][0] - 1
        if wants_inverse
        else None
    )
    return results, ranks, offsets


def _length(x: Tensor, dim: int) -> int:
    return x.shape[dim] if x.dim() else 1


def _checked_k(x: Tensor, k: Any, dim: int, *, least: int) -> Any:
    # torch.jit.trace makes a tensor of whatever comes from a shape.
    if (
        type(k) is not int
        and not isinstance(k, torch.SymInt)
        and not (isinstance(k, Tensor) and is_tracing())
    ):
        k = _integer(k, "k")
    length = _length(x, dim)
    if torch.compiler.is_compiling():
        # Either may depend on the data, and then be unknown until the graph runs.
        _assume(k >= least)
        _assume(k <= length)
    elif k < least or k > length:
        raise ValueError(f"k is {k}; expected {least} to the length of the dimension, {length}")
    return k


def _reduced(results: tuple[Tensor, Tensor], dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return results if keepdim or results[0].dim() == 0 else (results[0].squeeze(dim), results[1].squeeze(dim))


def _integer(value: Any, name: str) -> int:
    if not isinstance(value, bool):
        with contextlib.suppress(TypeError):
            return operator.index(value)
    raise TypeError(f"{name} is {value!r}; expected an integer")


def _check(input: Any, dim: Any, flag: Any, flag_name: str) -> None:
    if not isinstance(input, Tensor):
        raise TypeError(f"input is a {type(input).__name__}; expected a tensor")
    if not _is_sortable(input):
        raise TypeError(
            f"input is a {input.layout} tensor of {input.dtype} on {input.device}; expected a dense one of "
            "bool, integers or floats, on the CPU or a CUDA device"
        )
    if not isinstance(flag, bool):
        raise TypeError(f"{flag_name} is {flag!r}; expected a bool")
    rank = input.dim() or 1
    if not -rank <= (dim if type(dim) is int else _integer(dim, "dim")) < rank:
        raise np.exceptions.AxisError(f"dim is {dim}, but input has shape {tuple(input.shape)}")


def _is_sortable(x: Tensor) -> bool:
    is_dense = x.layout is torch.strided and not x.is_nested
    return is_dense and x.dtype in _KEY_TYPES and (x.is_cuda or x.is_cpu or x.is_meta)


def _into(out: Any, results: tuple[Tensor, Tensor]) -> Any:
    if out is None:
        return results
    if not isinstance(out, (tuple, list)) or [getattr(t, "dtype", None) for t in out] != [
        r.dtype for r in results
    ]:
        raise TypeError(f"out must be two tensors, of {results[0].dtype} and torch.int64")
    if has_gradient(results[0]):
        raise ValueError("out cannot be used with an input that requires a gradient")
    for target, result in zip(out, results, strict=True):
        (target if target.shape == result.shape else target.resize_(result.shape)).copy_(result)
    return tuple(out)


def _ranked(
    x: Tensor,
    dim: int,
    descends: bool,
    k: Any = None,
    start: Any = 0,
    is_sorted: bool = True,
    wants_keys: bool = True,
    nans: str = "greatest",
) -> Any:
    """Returns the keys if they are wanted, and the indices."""
    if not x.dim():
        return [result[0] for result in _ranked(x[None], 0, descends, wants_keys=wants_keys, nans=nans)]
    operation = "sort" if k is None else "topk"
    options = Options(
        operation, descends, dim, nans, "last", None, None, None, k, start, is_sorted, None, k is not None
    )
    return TORCH.sort([x], [], options, (wants_keys, True))[0]


def _define_saved_operator(name: str, top: str, results: str) -> None:
    """A program that was exported and saved with release 0.2.0 names these operators."""

    def run(x: Tensor, *arguments: Any) -> Any:
        *k_start_and_sorted, dim, descends, nans_greatest = arguments
        nans = "greatest" if nans_greatest else "last"
        found = _ranked(x, dim, descends, *k_start_and_sorted, wants_keys=name != "argsort", nans=nans)  # type: ignore[misc]
        return found[0] if name == "argsort" else tuple(found)

    direction = "largest" if top else "descending"
    schema = f"(Tensor x, {top}SymInt dim, bool {direction}, bool nans_greatest) -> {results}"
    torch.library.define(f"sortwire::{name}", schema)
    torch.library.impl(f"sortwire::{name}", "CompositeImplicitAutograd", run)


_define_saved_operator("sort", "", "(Tensor, Tensor)")
_define_saved_operator("argsort", "", "Tensor")
_define_saved_operator("topk", "SymInt k, SymInt start, bool sorted, ", "(Tensor, Tensor)")
