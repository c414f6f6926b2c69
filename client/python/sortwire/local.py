"""Sorts CUDA tensors where they are, on torch's current stream, with no server.

Every sort is stable. NaNs come last in both directions, or with `nans="greatest"` where torch puts them.
With `offsets`, a 1-D tensor holds ragged rows, and indices count from the start of their row. Results have no
gradient.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import torch

from sortwire import _c_api
from sortwire._arrays.arguments import directions_of
from sortwire._c_api import JobFlag
from sortwire._results import RaggedTopK, TopK

__all__ = ["RaggedTopK", "TopK", "argsort", "sort", "topk"]

_Nans = Literal["last", "greatest"]
_Counts: TypeAlias = torch.Tensor | Sequence[int]
_KEY_TYPES = {getattr(torch, name): number for name, number in _c_api.KEY_TYPES.items()}
_KEY_TYPES[torch.bool] = _KEY_TYPES[torch.uint8]
_INDEX_FLAGS = {
    torch.int64: JobFlag.RETURN_I64_INDICES,
    torch.int32: JobFlag.RETURN_U32_INDICES,
    torch.uint32: JobFlag.RETURN_U32_INDICES,
}


def sort(
    a: torch.Tensor,
    *,
    descending: bool = False,
    axis: int = -1,
    offsets: _Counts | None = None,
    nans: _Nans = "last",
) -> torch.Tensor:
    """Returns the sorted keys."""
    call = _Call.of(a, descending, axis, offsets, nans)
    values = call.add_values()
    call.enqueue()
    return values


def argsort(
    a: torch.Tensor,
    *,
    descending: bool = False,
    axis: int = -1,
    offsets: _Counts | None = None,
    nans: _Nans = "last",
    index_dtype: torch.dtype = torch.int64,
) -> torch.Tensor:
    """Returns the indices that sort the keys."""
    call = _Call.of(a, descending, axis, offsets, nans)
    indices = call.add_indices(index_dtype)
    call.enqueue()
    return indices


def topk(
    a: torch.Tensor,
    k: int | _Counts,
    *,
    largest: bool = True,
    axis: int = -1,
    offsets: _Counts | None = None,
    nans: _Nans = "last",
    index_dtype: torch.dtype = torch.int64,
) -> TopK | RaggedTopK:
    """Returns the first min(k, row length) keys of each sorted row, and their indices.

    With `offsets`, or with one k for each row, the result is a RaggedTopK.
    """
    call = _Call.of(a, largest, axis, offsets, nans)
    result_offsets = call.limit(k)
    values, indices = call.add_values(), call.add_indices(index_dtype)
    call.enqueue()
    return TopK(values, indices) if result_offsets is None else RaggedTopK(values, indices, result_offsets)


def _counts(counts: _Counts, name: str, device: torch.device) -> torch.Tensor:
    tensor = torch.as_tensor(counts, device=device)
    if tensor.is_floating_point() and tensor.numel() > 0:
        raise TypeError(f"{name} has dtype {tensor.dtype}; expected integers")
    return tensor.to(torch.int64).contiguous()


@dataclass
class _Call:
    """A job for the C API, and the tensors that it points into."""

    job: _c_api.Job
    # One row along the last dimension, or all the ragged rows.
    keys: torch.Tensor
    axis: int
    result_shape: tuple[int, ...]
    is_scalar: bool
    offsets: torch.Tensor | None = None
    row_k: torch.Tensor | None = None

    @classmethod
    def of(
        cls, a: torch.Tensor, descending: bool, axis: int, offsets: _Counts | None, nans: _Nans
    ) -> "_Call":
        if not isinstance(a, torch.Tensor) or not a.is_cuda:
            raise TypeError("sortwire.local takes a torch tensor on a CUDA device")
        if a.dtype not in _KEY_TYPES:
            raise TypeError(
                f"cannot sort {a.dtype}; expected bool, an integer type, or a float of 16 to 64 bits"
            )
        if nans not in ("last", "greatest"):
            raise ValueError(f'nans is {nans!r}; expected "last" or "greatest"')
        job = _c_api.new_job(
            _KEY_TYPES[a.dtype],
            descending=bool(directions_of(descending, 1)[0]),
            nans_greatest=nans == "greatest",
        )
        # Each call into torch takes microseconds, as long as a small sort, so the usual case makes few.
        keys = a if a.dim() > 0 and not a.is_neg() else torch.atleast_1d(a.resolve_neg())
        if axis != -1:
            keys = keys.movedim(axis, -1)
        call = cls(job, keys, axis, tuple(keys.shape), is_scalar=a.dim() == 0)
        if offsets is None:
            call._use_equal_rows()
        else:
            call._use_ragged_rows(_counts(offsets, "offsets", a.device))
        job.keys[0].input = call.keys.data_ptr()
        return call

    def _use_equal_rows(self) -> None:
        self.job.row_count, self.job.row_length = math.prod(self.keys.shape[:-1]), self.keys.shape[-1]
        # Rows that lie apart, such as logits[:, -1], are read in place.
        rows = self.keys.reshape(self.job.row_count, self.job.row_length)
        self.keys = rows if rows.stride(1) == 1 and rows.stride(0) > 0 else rows.contiguous()
        self.job.row_stride = self.keys.stride(0)

    def _use_ragged_rows(self, offsets: torch.Tensor) -> None:
        if self.keys.dim() != 1 or offsets.dim() != 1 or len(offsets) == 0:
            raise ValueError(
                "ragged rows need 1-D keys, and 1-D offsets with one entry more than there are rows"
            )
        lengths = offsets.diff(prepend=offsets[:1])
        first, last, shortest, longest = torch.stack((offsets[0], offsets[-1], *lengths.aminmax())).tolist()
        if first != 0 or last != len(self.keys) or shortest < 0:
            raise ValueError(f"offsets must rise from 0 to the number of keys, {len(self.keys)}")
        self.keys, self.offsets = self.keys.contiguous(), offsets
        self.job.flags |= JobFlag.RAGGED_ROWS
        self.job.row_count, self.job.row_length, self.job.element_count = len(offsets) - 1, longest, last
        self.job.row_offsets = offsets.data_ptr()

    def limit(self, k: int | _Counts) -> torch.Tensor | None:
        """Makes this a top-k. Returns where a ragged result's offsets will be."""
        job = self.job
        job.flags |= JobFlag.TOP_K
        if isinstance(k, Sequence) or getattr(k, "ndim", 0) > 0:
            self.row_k = _counts(k, "k", self.keys.device).flatten()
            if len(self.row_k) != job.row_count:
                raise ValueError(
                    f"k has {len(self.row_k)} entries; expected one for each of the {job.row_count} rows"
                )
            least, most = torch.stack(self.row_k.aminmax()).tolist() if job.row_count else (0, 0)
            job.row_k = self.row_k.data_ptr()
        else:
            least = most = operator.index(k)
        if least < 0:
            raise ValueError(f"k is {least}; expected 0 or more")
        job.k = min(most, job.row_length)
        if self.row_k is not None:
            job.flags |= JobFlag.K_PER_ROW
            job.k = max(job.k, 1)  # Here 0 would mean no cap.
        if self.offsets is None and self.row_k is None:
            self.result_shape = (*self.result_shape[:-1], job.k)
            return None

        kept = torch.full((job.row_count,), job.k, device=self.keys.device)
        if self.offsets is not None:
            kept = kept.minimum(self.offsets.diff())
        if self.row_k is not None:
            kept = kept.minimum(self.row_k)
        self.result_shape = (int(kept.sum()),)
        result_offsets = self.keys.new_empty(job.row_count + 1, dtype=torch.int64)
        job.result_offsets = result_offsets.data_ptr()
        return result_offsets

    def _new_result(self, dtype: torch.dtype) -> torch.Tensor:
        if not self.job.result_offsets:
            result = self.keys.new_empty(self.result_shape, dtype=dtype)
            if self.is_scalar:
                return result.squeeze()
            return result if self.axis == -1 else result.movedim(-1, self.axis)
        # The C API wants room for the most that the rows could yield.
        room = min(self.keys.numel(), self.job.row_count * self.job.k)
        return self.keys.new_empty(room, dtype=dtype)[: self.result_shape[0]]

    def add_values(self) -> torch.Tensor:
        values = self._new_result(self.keys.dtype)
        self.job.flags |= JobFlag.RETURN_KEYS
        self.job.keys[0].result = values.untyped_storage().data_ptr()
        return values

    def add_indices(self, dtype: torch.dtype) -> torch.Tensor:
        if dtype not in _INDEX_FLAGS:
            raise TypeError(f"index_dtype is {dtype}; expected torch.int64, torch.int32 or torch.uint32")
        if self.job.row_length - 1 > torch.iinfo(dtype).max:
            raise ValueError(f"a row of {self.job.row_length} keys is too long for {dtype} indices")
        indices = self._new_result(dtype)
        self.job.flags |= _INDEX_FLAGS[dtype]
        self.job.indices = indices.untyped_storage().data_ptr()
        return indices

    def enqueue(self) -> None:
        with torch.cuda.device(self.keys.device):
            # torch's allocator reuses freed memory only in stream order, so the scratch may go out of scope.
            scratch = self.keys.new_empty(_c_api.scratch_bytes(self.job), dtype=torch.uint8)
            _c_api.enqueue(
                self.job, scratch.data_ptr(), scratch.numel(), torch.cuda.current_stream().cuda_stream
            )
