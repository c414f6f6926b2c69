"""torch tensors as arrays. This is imported only once the caller has imported torch."""

import contextlib
from typing import Any

import torch

from sortwire._arrays.job import Array
from sortwire._arrays.operand import Operand


class TensorOperand(Operand):
    """`array` is the tensor's own memory if it can be, and otherwise a copy."""

    def __init__(self, tensor: torch.Tensor, *, is_read: bool = True) -> None:
        self._tensor = tensor.detach()
        if is_read or tensor.is_cpu:
            self._host = self._tensor.resolve_conj().resolve_neg().cpu()
        else:
            self._host = torch.empty_like(self._tensor, device="cpu")
        try:
            array = self._host.numpy()
        except TypeError:
            # NumPy lacks bfloat16 and the like, so they pass as integers of their width.
            array = self._host.view(getattr(torch, f"int{8 * tensor.element_size()}")).numpy()
        super().__init__(array)
        self.type_name = str(tensor.dtype).removeprefix("torch.")

    def answer(self, result: Array) -> Any:
        return torch.from_numpy(result).view(self._tensor.dtype).to(self._tensor.device)

    def answer_counts(self, counts: Array) -> Any:
        return torch.from_numpy(counts).to(self._tensor.device)

    def write_back(self) -> None:
        if self._host.data_ptr() != self._tensor.data_ptr():
            self._tensor.copy_(self._host)
        elif not self._tensor.is_inference():
            # So that autograd refuses to use a tensor that it had saved.
            torch.autograd.graph.increment_version(self._tensor)


def check_dense(tensor: torch.Tensor, name: str) -> None:
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError(f"{name} is a sparse, nested or quantized tensor; expected a plain, dense one")


def current_stream() -> contextlib.AbstractContextManager[Any]:
    """A context in which another thread works on this one's CUDA stream, and so in order with it."""
    context: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
    if torch.cuda.is_initialized():
        context = torch.cuda.stream(torch.cuda.current_stream())
    return context
