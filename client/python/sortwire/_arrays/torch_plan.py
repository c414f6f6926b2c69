"""Jobs on torch's tensors where they are. This is imported only once the caller has imported torch."""

from typing import Any

import torch

from sortwire import _c_api
from sortwire._arrays import arguments
from sortwire._arrays.device_plan import DeviceOperand, DevicePlan
from sortwire._arrays.job import KEY_TYPES, Job

TENSOR_KEY_TYPES = {
    getattr(torch, name): number for name, number in KEY_TYPES.items() if hasattr(torch, name)
}


class TorchPlan(DevicePlan):
    _library = torch

    def enqueue(self, job: Job) -> None:
        enqueue(_c_api.struct_of(job, torch.Tensor.data_ptr), self._first)

    def _is_beside_the_keys(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.device == self._first.device

    def _empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return self._first.new_empty(shape, dtype=dtype)

    def _contiguous(self, array: Any) -> Any:
        return array.detach().resolve_conj().resolve_neg().contiguous()

    def _counts(self, counts: Any, name: str) -> torch.Tensor:
        """Those on the GPU are checked there."""
        if not self._is_beside_the_keys(counts) or not counts.dtype.is_signed:
            return torch.from_numpy(arguments.counts_of(counts, name)).to(self._first.device)
        arguments.check_counts(counts, DeviceOperand(counts).type_name, name)
        copy: torch.Tensor = counts.to(torch.int64, copy=True, memory_format=torch.contiguous_format)
        return copy

    def _zero_counts(self, length: int) -> Any:
        return self._first.new_zeros(length, dtype=torch.int64)


def enqueue(job: _c_api.Job, keys: torch.Tensor) -> None:
    """On the current stream of the keys' device."""
    device = keys.get_device()
    if device != torch.cuda.current_device():
        with torch.cuda.device(device):
            return enqueue(job, keys)
    size = _c_api.scratch_bytes(job)
    # torch's allocator reuses freed memory only in stream order, so the scratch may go out of scope.
    scratch = keys.new_empty(size, dtype=torch.uint8) if size else None
    # As Triton asks for it. The public way builds a Stream, which takes as long as a small sort.
    stream = torch._C._cuda_getCurrentRawStream(device)
    _c_api.enqueue(job, 0 if scratch is None else scratch.data_ptr(), size, stream)


def sort_rows(
    keys: torch.Tensor,
    k: int | None,
    descends: bool,
    has_nans_greatest: bool,
    wants_keys: bool,
    index_type: torch.dtype | None,
) -> tuple[Any, Any]:
    """The plain call, along the last axis of one tensor, whose arguments need no plan to check them."""
    shape = keys.shape
    length, stride = shape[-1], 0
    if not keys.is_contiguous() or keys.is_neg():
        keys = keys.resolve_neg().reshape(-1, length)
        # Rows that lie apart, such as logits[:, -1], are read in place.
        if keys.stride(1) != 1 or keys.stride(0) == 0:
            keys = keys.contiguous()
        stride = keys.stride(0)
    result_shape = shape if k is None else (*shape[:-1], min(k, length))
    values = keys.new_empty(result_shape) if wants_keys else None
    indices = None if index_type is None else keys.new_empty(result_shape, dtype=index_type)
    if (size := keys.numel()) and k != 0:
        result = 0 if values is None else values.data_ptr()
        column = (keys.data_ptr(), result, TENSOR_KEY_TYPES[keys.dtype], descends, has_nans_greatest)
        places = (0, 0) if indices is None else (indices.data_ptr(), indices.itemsize)
        job = _c_api.plain_struct(column, size // length, length, stride, k and result_shape[-1], *places)
        enqueue(job, keys) if keys.is_cuda else _c_api.run_on_host(job)
    return values, indices
