"""Gradients for any call. Each key's position is carried through the sort, and torch then does the gather."""

import math
from typing import Any

import numpy as np
import torch

from sortwire._arrays import arguments
from sortwire._arrays.operand import has_gradient


def positions_for(keys: Any, out: Any) -> Any:
    """A column of values for these keys. They count from 1, since an unused slot gets 0."""
    if out is not None:
        raise ValueError(
            "out cannot be used with a tensor that requires a gradient; leave it out, or detach the tensor"
        )
    first = keys[0] if isinstance(keys, tuple) and keys else keys
    if isinstance(first, torch.Tensor):
        return torch.arange(1, first.numel() + 1, device=first.device).reshape(first.shape)
    shape = arguments.operand_of(first, "keys", is_key=True).shape
    return torch.from_numpy(np.arange(1, math.prod(shape) + 1).reshape(shape))


def reattached(given: Any, result: Any, positions: torch.Tensor, sorted_positions: torch.Tensor) -> Any:
    """The result of a column, or of a tuple of them, as a function of what was given."""
    if isinstance(given, tuple):
        return tuple(
            reattached(*pair, positions, sorted_positions) for pair in zip(given, result, strict=True)
        )
    if not has_gradient(given):
        return result
    flat = given.reshape(positions.numel(), *given.shape[positions.dim() :])
    places = sorted_positions.to(given.device)
    is_used = (places != 0).reshape(places.shape + (1,) * (flat.dim() - 1))
    return flat[places - 1].where(is_used, flat.new_zeros(()))
