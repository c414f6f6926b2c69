"""Jobs on torch's tensors where they are. This is imported only once the caller has imported torch."""

from typing import Any

import torch

from sortwire import _c_api
from sortwire._arrays import arguments
from sortwire._arrays.device_plan import DeviceOperand, DevicePlan
from sortwire._arrays.job import KEY_TYPES, Job, Top

TENSOR_KEY_TYPES = {
    getattr(torch, name): number for name, number in KEY_TYPES.items() if hasattr(torch, name)
}

# What torch.compile's own code calls. The public functions each take as long as a small sort.
_guards: Any = torch._C._dynamo.guards
_empty_on_cpu, _empty_on_gpu = _guards._empty_strided_cpu, _guards._empty_strided_cuda


class TorchPlan(DevicePlan):
    _library = torch

    def enqueue(self, job: Job) -> None:
        struct = _c_api.struct_of(job, torch.Tensor.data_ptr)
        with torch.cuda.device(device := self._first.get_device()):
            _enqueue(struct, _c_api.scratch_bytes(struct), device)

    def _is_beside_the_keys(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.device == self._first.device

    def _empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return self._first.new_empty(shape, dtype=dtype)

    def _contiguous(self, array: Any) -> Any:
        return array.detach().resolve_conj().resolve_neg().contiguous()

    def _counts(self, counts: Any, name: str) -> torch.Tensor:
        copy = self._integers(counts, name, copy=True)
        arguments.check_not_negative(copy, name)
        return copy

    def _lengths(self, lengths: Any) -> torch.Tensor:
        return self._integers(lengths, "lengths", copy=False)

    def _integers(self, value: Any, name: str, *, copy: bool) -> torch.Tensor:
        # Those of uint64 may be too large for int64, and torch cannot clamp them.
        if not self._is_beside_the_keys(value) or value.dtype == torch.uint64:
            return torch.from_numpy(arguments.integers_of(value, name)).to(self._first.device)
        arguments.check_integers(value, DeviceOperand(value).type_name, name)
        integers: torch.Tensor = self._contiguous(value.to(torch.int64, copy=copy))
        return integers

    def _zero_counts(self, length: int) -> Any:
        return self._first.new_zeros(length, dtype=torch.int64)


def _enqueue(job: _c_api.Job, scratch_bytes: int, current_device: int) -> None:
    # torch's allocator reuses freed memory only in stream order, so the scratch may go out of scope.
    scratch = _empty_on_gpu((scratch_bytes,), (1,), torch.uint8)
    _c_api.enqueue(job, scratch.data_ptr(), scratch_bytes, torch._C._cuda_getCurrentRawStream(current_device))


def sort_rows(
    keys: torch.Tensor,
    top: Top | None,
    descends: bool,
    has_nans_greatest: bool,
    wants_keys: bool,
    wants_indices: bool,
) -> tuple[Any, Any]:
    """The plain call, along the last axis of one tensor, whose arguments need no plan to check them."""
    device = keys.get_device()
    if device >= 0 and device != torch._C._cuda_getDevice():
        with torch.cuda.device(device):
            return sort_rows(keys, top, descends, has_nans_greatest, wants_keys, wants_indices)
    shape, dtype, stride = keys.shape, keys.dtype, 0
    # A view of the caller's bytes may start anywhere.
    if device < 0 and keys.data_ptr() % keys.itemsize:
        keys = keys.clone()
    if not keys.is_contiguous() or keys.is_neg():
        keys = keys.resolve_neg().reshape(shape[:-1].numel(), shape[-1])
        # Rows that lie apart, such as logits[:, -1], are read in place.
        if keys.stride(1) != 1 or keys.stride(0) == 0:
            keys = keys.contiguous()
        stride = keys.stride(0)
    order = TENSOR_KEY_TYPES[dtype], descends, has_nans_greatest
    prepared = _c_api.PreparedJob(shape, stride, top, order, wants_keys, wants_indices, device)
    empty = _empty_on_cpu if device < 0 else _empty_on_gpu
    values: Any = empty(prepared.result_shape, prepared.result_strides, dtype) if wants_keys else None
    indices: Any = (
        empty(prepared.result_shape, prepared.result_strides, torch.int64) if wants_indices else None
    )
    if not prepared.is_empty:
        job = prepared.at(
            keys.data_ptr(), wants_keys and values.data_ptr(), wants_indices and indices.data_ptr()
        )
        _c_api.run_on_host(job) if device < 0 else _enqueue(job, prepared.scratch_bytes, device)
    return values, indices
