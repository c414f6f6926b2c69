"""The kinds of array that callers give, each seen as a NumPy array, and how to answer in kind."""

import functools
import sys
from typing import Any

import numpy as np

from sortwire._arrays.job import Array


@functools.lru_cache
def name_of(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to work this out."""
    return dtype.name


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def has_gradient(value: Any) -> bool:
    """Whether it is a tensor that autograd follows, backward or forward."""
    if not is_tensor(value):
        return False
    torch = sys.modules["torch"]
    is_dual = torch.autograd.forward_ad.unpack_dual(value).tangent is not None
    return is_dual or (value.requires_grad and torch.is_grad_enabled())


def columns_in(arguments: tuple[Any, ...]) -> list[Any]:
    """Through any tuples, and without the Nones."""
    columns = []
    for item in arguments:
        if item is not None:
            columns += columns_in(item) if isinstance(item, tuple) else [item]
    return columns


def are_on_one_gpu(arguments: tuple[Any, ...]) -> bool:
    """Whether they are all torch's tensors, on the same CUDA device."""
    devices = {item.device if is_tensor(item) and item.is_cuda else None for item in columns_in(arguments)}
    return len(devices) == 1 and None not in devices


class Operand:
    """A NumPy array. Subclasses stand for the other kinds."""

    def __init__(self, array: Array) -> None:
        self.array, self.shape, self.type_name = array, array.shape, name_of(array.dtype)

    def answer(self, result: Array) -> Any:
        """Turns a rearrangement of `array` into the caller's kind."""
        return result

    def answer_counts(self, counts: Array) -> Any:
        """The same for indices or offsets."""
        return self.answer(counts)

    def write_back(self) -> None:
        """Makes a change to `array` reach the caller's own, if that is elsewhere."""


class MaskedOperand(Operand):
    """Masked entries are nulls."""

    def __init__(self, masked: np.ma.MaskedArray[Any, Any]) -> None:
        super().__init__(np.asarray(masked.data))
        self.mask, self.fill_value = Operand(np.ma.getmaskarray(masked)), masked.fill_value
