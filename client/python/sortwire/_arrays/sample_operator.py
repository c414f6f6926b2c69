"""torch.ops.sortwire.sample, which `sortwire.sample` goes through when anything watches its tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_NAME = "sortwire::sample"
# Each setting has a tensor, or else its number counts.
torch.library.define(
    _NAME,
    "(Tensor logits, Tensor? uniform, Tensor? temperature, Tensor? top_k, Tensor? top_p, Tensor? min_p, "
    "float[] numbers) -> (Tensor, Tensor, Tensor)",
    tags=(torch.Tag.pt2_compliant_tag,),
)


def call(logits: Tensor, settings: Sequence[Any]) -> Any:
    are_numbers = [isinstance(x, (int, float, torch.SymInt, torch.SymFloat)) for x in settings]
    numbers = [float(x) if is_number else 0.0 for x, is_number in zip(settings, are_numbers, strict=True)]
    tensors = [
        None
        if is_number
        else x.detach()
        if isinstance(x, Tensor)
        else torch.as_tensor(x, dtype=torch.float64)
        for x, is_number in zip(settings, are_numbers, strict=True)
    ]
    return torch.ops.sortwire.sample.default(logits.detach(), *tensors, numbers)


def implement(draw: Callable[[Tensor, list[Any]], tuple[Any, ...]]) -> None:
    def run(logits: Tensor, *given: Any) -> tuple[Any, ...]:
        *tensors, numbers = given
        return draw(logits, [number if x is None else x for x, number in zip(tensors, numbers, strict=True)])

    torch.library.impl(_NAME, ("cpu", "cuda"), run)


@torch.library.register_fake(_NAME)  # type: ignore[untyped-decorator]
def _shapes(logits: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return tuple(
        logits.new_empty(logits.shape[:-1], dtype=kind) for kind in (torch.int64, torch.float32, torch.int64)
    )


def _batched(info: Any, dims: tuple[Any, ...], logits: Tensor, *given: Any) -> tuple[Any, tuple[int, ...]]:
    def batch_first(x: Tensor, dim: int | None) -> Tensor:
        return x.expand(info.batch_size, *x.shape) if dim is None else x.movedim(dim, 0)

    *tensors, numbers = given
    logits = batch_first(logits, dims[0])
    rows = logits.shape[1:-1].numel()
    settings = [
        None if x is None else batch_first(x, dim).reshape(info.batch_size, -1).expand(-1, rows).reshape(-1)
        for x, dim in zip(tensors, dims[1:-1], strict=True)
    ]
    return torch.ops.sortwire.sample.default(logits, *settings, numbers), (0, 0, 0)


torch.library.register_vmap(_NAME, _batched)
