"""Replacements for torch's sort, argsort, topk, kthvalue and median, on CPU and CUDA tensors.

They have torch's signatures and results, and NaN is the greatest key. Equal keys always keep their order.
As torch.ops.sortwire, they work with autograd, torch.compile, export, vmap and CUDA graphs.
"""

import contextlib
import math
import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortwire._arrays.job import Top
from sortwire._arrays.torch_plan import TENSOR_KEY_TYPES, sort_rows

__all__ = ["argsort", "kthvalue", "median", "sort", "topk"]


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False, out: Any = None
) -> torch.return_types.sort:
    """Returns the sorted keys and their indices. `stable` has no effect."""
    _check(input, dim, descending, "descending")
    return torch.return_types.sort(_into(out, _ranked(input, None, dim, descending, True)))


def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False) -> Tensor:
    """Returns the indices that sort the keys. `stable` has no effect."""
    _check(input, dim, descending, "descending")
    indices: Tensor = _ranked(input, None, dim, descending, True, wants_keys=False)[1]
    return indices


def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, *, out: Any = None
) -> torch.return_types.topk:
    """Returns the k best keys and their indices: best first, or if not `sorted`, in their input order."""
    _check(input, dim, largest, "largest")
    if not isinstance(sorted, bool):
        raise TypeError(f"sorted is {sorted!r}; expected a bool")
    top = _checked_k(input, k, dim, least=0), 0, sorted
    return torch.return_types.topk(_into(out, _ranked(input, top, dim, largest, True)))


def kthvalue(
    input: Tensor, k: int, dim: int = -1, keepdim: bool = False, *, out: Any = None
) -> torch.return_types.kthvalue:
    """Returns the k-th smallest key, counting from 1, and its index."""
    _check(input, dim, keepdim, "keepdim")
    found = _ranked(input, (1, _checked_k(input, k, dim, least=1) - 1, True), dim, False, True)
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
        torch._check(length > 0)
    elif length == 0:
        raise np.exceptions.AxisError(f"dim {dim} has length 0, so it has no median")
    found = _ranked(input, (1, (length - 1) // 2, True), dim, False, True)
    if input.is_floating_point():
        greatest = _ranked(input, (1, 0, True), dim, True, True)
        is_nan = greatest[0].isnan()
        found = greatest[0].where(is_nan, found[0]), greatest[1].where(is_nan, found[1])
    return torch.return_types.median(_into(out, _reduced(found, dim, keepdim)))


def _length(x: Tensor, dim: int) -> int:
    return x.shape[dim] if x.dim() else 1


def _checked_k(x: Tensor, k: Any, dim: int, *, least: int) -> Any:
    if type(k) is not int and not isinstance(k, torch.SymInt):
        k = _integer(k, "k")
    length = _length(x, dim)
    if torch.compiler.is_compiling():
        # Either may depend on the data, and then be unknown until the graph runs.
        torch._check(k >= least)
        torch._check(k <= length)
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
    return is_dense and x.dtype in TENSOR_KEY_TYPES and (x.is_cuda or x.is_cpu or x.is_meta)


def _into(out: Any, results: tuple[Tensor, Tensor]) -> Any:
    if out is None:
        return results
    if not isinstance(out, (tuple, list)) or [getattr(t, "dtype", None) for t in out] != [
        r.dtype for r in results
    ]:
        raise TypeError(f"out must be two tensors, of {results[0].dtype} and torch.int64")
    if results[0].requires_grad:
        raise ValueError("out cannot be used with an input that requires a gradient")
    for target, result in zip(out, results, strict=True):
        (target if target.shape == result.shape else target.resize_(result.shape)).copy_(result)
    return tuple(out)


def _plain_call(
    x: Tensor,
    top: Top | None,
    dim: int,
    descends: bool,
    has_nans_greatest: bool,
    wants_keys: bool,
    wants_indices: bool,
) -> Any:
    """For the package's own functions, which leave every other call and every error to a plan."""
    if not _is_sortable(x) or not -x.dim() <= dim < x.dim():
        return None
    if top:
        lesser: Any = torch.sym_min if torch.compiler.is_compiling() else min
        length = x.shape[dim]
        start = lesser(top[1], length)
        top = lesser(top[0], length - start), start, top[2]
    return _ranked(
        x, top, dim, descends, has_nans_greatest, wants_keys=wants_keys, wants_indices=wants_indices
    )


def _ranked(
    x: Tensor,
    top: Top | None,
    dim: int,
    descends: bool,
    has_nans_greatest: bool,
    *,
    wants_keys: bool = True,
    wants_indices: bool = True,
) -> Any:
    """A result that is not wanted may be None."""
    if torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        # These cannot differentiate a registered operator, but know what to do with a gather.
        indices = _through_operator(x.detach(), top, dim, descends, has_nans_greatest, wants_keys=False)[1]
        return x.gather(dim, indices) if wants_keys else None, indices
    if not torch.compiler.is_compiling():
        # The dispatcher takes longer than a small sort, so it is skipped where nothing listens to it.
        is_watched = torch._C._len_torch_dispatch_stack() or torch._C._is_tracing() or x.is_meta
        if type(x) is Tensor and not is_watched and not (wants_keys and x.requires_grad):
            return _run(x, top, dim, descends, has_nans_greatest, wants_keys, wants_indices)
    return _through_operator(x, top, dim, descends, has_nans_greatest, wants_keys=wants_keys)


def _through_operator(
    x: Tensor, top: Top | None, dim: int, descends: bool, has_nans_greatest: bool, *, wants_keys: bool
) -> Any:
    if top is not None:
        return _topk(x, *top, dim, descends, has_nans_greatest)
    return (
        _sort(x, dim, descends, has_nans_greatest)
        if wants_keys
        else (None, _argsort(x, dim, descends, has_nans_greatest))
    )


def _run(
    x: Tensor,
    top: Top | None,
    dim: int,
    descends: bool,
    has_nans_greatest: bool,
    wants_keys: bool,
    wants_indices: bool,
) -> Any:
    rank = x.dim()
    if rank and dim in (-1, rank - 1):
        return sort_rows(x, top, descends, has_nans_greatest, wants_keys, wants_indices)
    rows = x.movedim(dim, -1) if rank else x.reshape(1)
    results = sort_rows(rows, top if rank else None, descends, has_nans_greatest, wants_keys, wants_indices)
    views = (r if r is None else r.movedim(-1, dim) if rank else r.reshape(()) for r in results)
    # Autograd would not let the caller change a view in place.
    return tuple(v if v is None else v.clone(memory_format=torch.contiguous_format) for v in views)


@torch.library.custom_op("sortwire::sort", mutates_args=(), device_types=("cpu", "cuda"))
def _sort(x: Tensor, dim: int, descending: bool, nans_greatest: bool) -> tuple[Tensor, Tensor]:
    _check(x, dim, descending, "descending")
    return _run(x, None, dim, descending, nans_greatest, True, True)  # type: ignore[no-any-return]


@torch.library.custom_op("sortwire::argsort", mutates_args=(), device_types=("cpu", "cuda"))
def _argsort(x: Tensor, dim: int, descending: bool, nans_greatest: bool) -> Tensor:
    _check(x, dim, descending, "descending")
    return _run(x, None, dim, descending, nans_greatest, False, True)[1]  # type: ignore[no-any-return]


@torch.library.custom_op("sortwire::topk", mutates_args=(), device_types=("cpu", "cuda"))
def _topk(
    x: Tensor, k: int, start: int, sorted: bool, dim: int, largest: bool, nans_greatest: bool
) -> tuple[Tensor, Tensor]:
    _check(x, dim, largest, "largest")
    if k < 0 or start < 0 or start + k > _length(x, dim):
        raise ValueError(
            f"k is {k} and start is {start}; expected ranks within a length of {_length(x, dim)}"
        )
    return _run(x, (k, start, sorted), dim, largest, nans_greatest, True, True)  # type: ignore[no-any-return]


def _fake_results(x: Tensor, k: Any, dim: int) -> tuple[Tensor, Tensor]:
    shape = list(x.shape)
    if shape and k is not None:
        shape[dim] = k
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)


# Every operator's last three arguments are the dimension and the order.
def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])
    ctx.shape, ctx.dim, ctx.argument_count = inputs[0].shape, inputs[-3], len(inputs)


def _backward(ctx: Any, gradient: Tensor, _: Any) -> tuple[Tensor | None, ...]:
    spread = gradient.new_zeros(ctx.shape).scatter(ctx.dim, ctx.saved_tensors[0], gradient)
    return spread, *[None] * (ctx.argument_count - 1)


def _register_batching(operator: Any) -> None:
    def batched(_: Any, dims: tuple[Any, ...], x: Tensor, *arguments: Any) -> tuple[Any, Any]:
        *top, dim, descends, has_nans_greatest = arguments
        rows = x.movedim(dims[0], 0)
        is_scalar = rows.dim() == 1
        rows = rows[:, None] if is_scalar else rows
        results = operator(rows, *top, dim % (rows.dim() - 1) + 1, descends, has_nans_greatest)
        if isinstance(results, Tensor):
            return results.squeeze(1) if is_scalar else results, 0
        return tuple(result.squeeze(1) if is_scalar else result for result in results), (0, 0)

    operator.register_vmap(batched)


_sort.register_fake(lambda x, dim, *_: _fake_results(x, None, dim))
_argsort.register_fake(lambda x, dim, *_: _fake_results(x, None, dim)[1])
_topk.register_fake(lambda x, k, _start, _sorted, dim, *_: _fake_results(x, k, dim))
for _operator in (_sort, _topk):
    _operator.register_autograd(_backward, setup_context=_remember)
if hasattr(_sort, "register_vmap"):  # From torch 2.5.
    for _operator in (_sort, _argsort, _topk):
        _register_batching(_operator)
