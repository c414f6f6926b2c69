"""Jobs on a GPU, from torch's tensors."""

import math
from typing import Any

import torch

from sortwire import _c_api
from sortwire._arrays import arguments
from sortwire._arrays.job import Column, Job, Order
from sortwire._arrays.plan import Answer, Plan


class _Source:
    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor.resolve_neg() if tensor.is_neg() else tensor
        self.shape = tuple(tensor.shape)
        self.type_name = str(tensor.dtype).removeprefix("torch.")
        self.column = Column(None, tensor.itemsize)
        self.trailing: tuple[int, ...] = ()


class DevicePlan(Plan[_Source]):
    """Each call into torch takes microseconds, as long as a small sort, so the usual case makes few."""

    def _operand(self, value: Any, name: str, *, is_key: bool) -> _Source:
        if not isinstance(value, torch.Tensor) or not value.is_cuda:
            raise TypeError(f"{name} must be a torch tensor on a CUDA device")
        return _Source(value)

    def _counts(self, counts: Any, name: str) -> torch.Tensor:
        tensor = torch.as_tensor(counts, device=self._keys[0].tensor.device)
        arguments.check_counts(tensor, _Source(tensor).type_name, name)
        return tensor.to(torch.int64, copy=True, memory_format=torch.contiguous_format)

    def _zero_counts(self, length: int) -> torch.Tensor:
        return self._keys[0].tensor.new_zeros(length, dtype=torch.int64)

    def _add_key(self, key: _Source, order: Order) -> None:
        key.column.order = order
        self._add_value(key, ())

    def _add_value(self, value: _Source, trailing: tuple[int, ...]) -> None:
        value.trailing = trailing
        value.column.width *= math.prod(trailing)
        tensor = value.tensor
        value.column.data = (
            tensor if self._axis == self._last_axis else tensor.movedim(self._axis, self._last_axis)
        )
        self._job.columns.append(value.column)

    def _want(self, column: _Source, out: Any) -> Answer:
        column.column.result, answer = self._new_result(column.tensor.dtype, column.trailing)
        return answer

    def _want_indices(self, out: Any, type_name: str) -> Answer:
        self._job.indices, answer = self._new_result(getattr(torch, type_name), ())
        return answer

    def _new_result(self, dtype: torch.dtype, trailing: tuple[int, ...]) -> tuple[torch.Tensor, Answer]:
        keys, rows, shape = self._keys[0].tensor, self._job.result_rows, self._result_shape()
        if rows.offsets is not None:
            # The C API wants room for the most that the rows could yield.
            room = min(keys.numel(), rows.count * max(rows.length, 1))
            memory = keys.new_empty((room, *trailing), dtype=dtype)
            return memory, lambda: memory[: shape[0]]
        result = memory = keys.new_empty(shape + trailing, dtype=dtype)
        if self._axis != self._last_axis:
            result = memory.movedim(self._last_axis, self._axis)
        elif keys.dim() == 0:
            result = memory.squeeze(0)
        return memory, lambda: result


def enqueue(job: Job) -> None:
    """On torch's current stream."""
    for column in job.columns:
        if not column.data.is_contiguous():
            # Rows that lie apart, such as logits[:, -1], are read in place.
            if len(job.columns) == 1 and job.rows.offsets is None:
                rows = column.data.reshape(job.rows.count, job.rows.length)
                if rows.stride(1) == 1 and rows.stride(0) > 0:
                    column.data, job.rows.stride = rows, rows.stride(0)
                    continue
            column.data = column.data.contiguous()
    keys = job.columns[0].data
    struct = _c_api.struct_of(job, torch.Tensor.data_ptr)
    with torch.cuda.device(keys.device):
        # torch's allocator reuses freed memory only in stream order, so the scratch may go out of scope.
        scratch = keys.new_empty(_c_api.scratch_bytes(struct), dtype=torch.uint8)
        _c_api.enqueue(struct, scratch.data_ptr(), scratch.numel(), torch.cuda.current_stream().cuda_stream)
