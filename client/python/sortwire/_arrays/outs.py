"""The arrays that a caller gives for the results."""

from typing import Any

import numpy as np
import numpy.ma  # NumPy would import it during a call, where a fork could find it half done.

from sortwire import _arrays
from sortwire._arrays.gpu_libraries import CUPY, library_of
from sortwire._arrays.library import NUMPY, Library
from sortwire._arrays.operands import Operand, is_tensor
from sortwire._arrays.overlap import any_overlap

_NO_GRADIENT = "out cannot be used with a tensor that requires a gradient; leave it out, or detach the tensor"


def entries_of(out: Any, count: int) -> list[Any]:
    """The `out` for each of several results."""
    if out is None:
        return [None] * count
    if not isinstance(out, tuple) or len(out) != count:
        raise ValueError(
            f"out must be a tuple of {count}, one for each result, with None for any to allocate"
        )
    return list(out)


def entries_like(columns: Any, out: Any) -> list[Any]:
    """The `out` for each of a tuple of columns, or for the one."""
    return entries_of(out, len(columns)) if isinstance(columns, tuple) else [out]


def _library_of(value: Any) -> Library | None:
    if is_tensor(value):
        return _arrays.tensors.library_of(value)
    if isinstance(value, np.ndarray):
        return None if isinstance(value, np.ma.MaskedArray) else NUMPY
    return library_of(value)


def targets_of(outs: list[Any]) -> list[Operand | None]:
    """Checks what it can before the job runs."""
    targets: list[Operand | None] = []
    spans: dict[Any, list[Any]] = {}
    for out in outs:
        if out is None:
            targets.append(None)
            continue
        library = _library_of(out)
        if library is None or not (library is NUMPY or library is CUPY or is_tensor(out)):
            raise TypeError(
                f"out is a {type(out).__name__}; expected an array of NumPy or CuPy, or a dense tensor"
            )
        if library is NUMPY and not out.flags.writeable:
            raise ValueError("out is read-only; expected an array that the result can be written to")
        if is_tensor(out) and out.requires_grad:
            raise ValueError(_NO_GRADIENT)
        targets.append(target := Operand(np.asarray(out) if library is NUMPY else out, library, "out"))
        if not (is_tensor(out) and _arrays.tensors.is_watched([out])):
            spans.setdefault(library.device_of(out), []).append(span := library.span_of(target.array))
            if span.repeats_a_place():
                raise ValueError(
                    "out repeats one place in memory, as a broadcast does; each result needs its own"
                )
    if any(any_overlap(some) for some in spans.values() if len(some) > 1):
        raise ValueError("two arrays in out overlap; each result needs memory of its own")
    return targets


def fill(targets: list[Operand | None], results: list[Any]) -> None:
    """It copies nothing unless every result fits."""
    sources = [
        None if target is None else _fitted(result, target)
        for target, result in zip(targets, results, strict=True)
    ]
    for target, source in zip(targets, sources, strict=True):
        if target is not None:
            target.library.assign(target.array, source)


def _fitted(result: Any, target: Operand) -> Any:
    """The result as an array of the target's library."""
    out, library = target.array, _library_of(result)
    if library is None or (library is NUMPY and type(result) is not np.ndarray):
        raise TypeError(
            "out is for NumPy arrays and tensors, and this result is a masked array, a column or a table"
        )
    if is_tensor(result) and _arrays.tensors.has_gradient(result):
        raise ValueError(_NO_GRADIENT)
    expected, given = library.type_name(result.dtype), target.library.type_name(out.dtype)
    # Records of one size have one name.
    if given != expected or (given.startswith("void") and out.dtype != result.dtype):
        raise TypeError(f"out has dtype {given}; expected {result.dtype if given == expected else expected}")
    if target.shape != tuple(result.shape):
        raise ValueError(f"out has shape {target.shape}; expected {tuple(result.shape)}")
    if library is target.library and (library is not CUPY or out.device == result.device):
        return result
    return target.library.from_numpy(library.to_numpy(result), target.library.device_of(out), out.dtype)
