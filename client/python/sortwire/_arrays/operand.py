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
