"""Replacements for torch's sort, argsort and topk, on CPU and CUDA tensors.

They have torch's signatures and results, and NaN is the greatest key. Equal keys always keep their order.
As torch.ops.sortwire, they work with autograd, torch.compile, export, vmap and CUDA graphs.
"""

import contextlib
import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sortwire._arrays.torch_plan import TENSOR_KEY_TYPES, sort_rows

__all__ = ["argsort", "sort", "topk"]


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
    """Returns the k best keys and their indices, best first even if `sorted` is false."""
    _check(input, dim, largest, "largest")
    if type(k) is not int and not isinstance(k, torch.SymInt):
        k = _integer(k, "k")
    length = input.shape[dim] if input.dim() else 1
    if torch.compiler.is_compiling():
        # Either may depend on the data, and then be unknown until the graph runs.
        torch._check(k >= 0)
        torch._check(k <= length)
    elif k < 0 or k > length:
        raise ValueError(f"k is {k}; expected 0 to the length of the dimension, {length}")
    return torch.return_types.topk(_into(out, _ranked(input, k, dim, largest, True)))


def _integer(value: Any, name: str) -> int:
    if not isinstance(value, bool):
        with contextlib.suppress(TypeError):
            return operator.index(value)
    raise TypeError(f"{name} is {value!r}; expected an integer")


def _check(input: Any, dim: Any, direction: Any, direction_name: str) -> None:
    if not isinstance(input, Tensor):
        raise TypeError(f"input is a {type(input).__name__}; expected a tensor")
    if not _is_sortable(input):
        raise TypeError(
            f"input is a {input.layout} tensor of {input.dtype} on {input.device}; expected a dense one of "
            "bool, integers or floats, on the CPU or a CUDA device"
        )
    if not isinstance(direction, bool):
        raise TypeError(f"{direction_name} is {direction!r}; expected a bool")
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
    k: int | None,
    dim: int,
    descends: bool,
    has_nans_greatest: bool,
    wants_keys: bool,
    wants_indices: bool,
) -> Any:
    """For the package's own functions, which leave every other call and every error to a plan."""
    if not _is_sortable(x) or not -x.dim() <= dim < x.dim():
        return None
    return _ranked(x, k, dim, descends, has_nans_greatest, wants_keys=wants_keys, wants_indices=wants_indices)


def _ranked(
    x: Tensor,
    k: int | None,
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
        indices = _through_operator(x.detach(), k, dim, descends, has_nans_greatest, wants_keys=False)[1]
        return x.gather(dim, indices) if wants_keys else None, indices
    if not torch.compiler.is_compiling():
        # The dispatcher takes longer than a small sort, so it is skipped where nothing listens to it.
        is_watched = torch._C._len_torch_dispatch_stack() or torch._C._is_tracing() or x.is_meta
        if type(x) is Tensor and not is_watched and not (wants_keys and x.requires_grad):
            return _run(x, k, dim, descends, has_nans_greatest, wants_keys, wants_indices)
    return _through_operator(x, k, dim, descends, has_nans_greatest, wants_keys=wants_keys)


def _through_operator(
    x: Tensor, k: int | None, dim: int, descends: bool, has_nans_greatest: bool, *, wants_keys: bool
) -> Any:
    if k is not None:
        return _topk(x, k, dim, descends, has_nans_greatest)
    return (
        _sort(x, dim, descends, has_nans_greatest)
        if wants_keys
        else (None, _argsort(x, dim, descends, has_nans_greatest))
    )


def _run(
    x: Tensor,
    k: int | None,
    dim: int,
    descends: bool,
    has_nans_greatest: bool,
    wants_keys: bool,
    wants_indices: bool,
) -> Any:
    rank = x.dim()
    if rank and dim in (-1, rank - 1):
        return sort_rows(x, k, descends, has_nans_greatest, wants_keys, wants_indices)
    rows = x.movedim(dim, -1) if rank else x.reshape(1)
    results = sort_rows(rows, k if rank else None, descends, has_nans_greatest, wants_keys, wants_indices)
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
def _topk(x: Tensor, k: int, dim: int, largest: bool, nans_greatest: bool) -> tuple[Tensor, Tensor]:
    _check(x, dim, largest, "largest")
    if k < 0:
        raise ValueError(f"k is {k}; expected 0 or more")
    return _run(x, k, dim, largest, nans_greatest, True, True)  # type: ignore[no-any-return]


def _fake_results(x: Tensor, k: Any, dim: int) -> tuple[Tensor, Tensor]:
    shape = list(x.shape)
    if shape and k is not None:
        shape[dim] = torch.sym_min(k, shape[dim])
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
        *k, dim, descends, has_nans_greatest = arguments
        rows = x.movedim(dims[0], 0)
        is_scalar = rows.dim() == 1
        rows = rows[:, None] if is_scalar else rows
        results = operator(rows, *k, dim % (rows.dim() - 1) + 1, descends, has_nans_greatest)
        if isinstance(results, Tensor):
            return results.squeeze(1) if is_scalar else results, 0
        return tuple(result.squeeze(1) if is_scalar else result for result in results), (0, 0)

    operator.register_vmap(batched)


_sort.register_fake(lambda x, dim, *_: _fake_results(x, None, dim))
_argsort.register_fake(lambda x, dim, *_: _fake_results(x, None, dim)[1])
_topk.register_fake(lambda x, k, dim, *_: _fake_results(x, k, dim))
for _operator in (_sort, _topk):
    _operator.register_autograd(_backward, setup_context=_remember)
if hasattr(_sort, "register_vmap"):  # From torch 2.5.
    for _operator in (_sort, _argsort, _topk):
        _register_batching(_operator)
