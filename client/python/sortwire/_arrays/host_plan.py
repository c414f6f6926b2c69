"""Jobs in host memory, from NumPy arrays, lists and whatever converts to those."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwire._arrays import arguments, lists
from sortwire._arrays.job import Array, Column, Job, Order, bytes_of
from sortwire._arrays.operand import Operand, is_tensor, name_of
from sortwire._arrays.overlap import Footprint, any_overlap
from sortwire._arrays.plan import Answer, Plan, Runner

_INT64 = np.dtype(np.int64)


@dataclass(slots=True)
class _Source:
    """What a column's result is made from.

    Nothing here may refer to the plan: a cycle would keep the caller's arrays until the next collection.
    """

    column: Column
    # What the job's elements are.
    dtype: np.dtype[Any]
    trailing: tuple[int, ...] = ()
    is_shifted: bool = False
    objects: Array | None = None


class HostPlan(Plan[Operand]):
    def __init__(self, keys: Any, descending: Any, axis: int, offsets: Any, lengths: Any, nans: str) -> None:
        # As in torch. NumPy's own answer for such an array has one dimension.
        self._is_scalar = is_tensor(keys) and keys.dim() == 0
        self._sources: dict[Operand, _Source] = {}
        self._outs: list[Array] = []
        self._inputs: Footprint | None = None
        super().__init__(keys, descending, axis, offsets, lengths, nans)

    def _operand(self, value: Any, name: str, *, is_key: bool) -> Operand:
        if isinstance(value, list) and not is_key:
            return lists.objects_of(value, self._shape, "a list of values")
        return arguments.operand_of(value, name, is_key=is_key)

    def _in_kind(self, counts: Array) -> Any:
        return self._keys[0].answer_counts(counts)

    def _add_key(self, key: Operand, order: Order) -> None:
        dtype = key.array.dtype if key.array.dtype.isnative else key.array.dtype.newbyteorder()
        data = np.ascontiguousarray(self._rows_last(key.array), dtype)
        # NaT is the least int64. Where it must count as the greatest, taking 1 from every key wraps it round.
        is_shifted = (
            dtype.kind in "mM" and (order.has_nans_greatest or not order.descends) and np.isnat(data).any()
        )
        column = Column(bytes_of(data.view(_INT64) - 1 if is_shifted else data), dtype.itemsize, order)
        self._job.columns.append(column)
        self._sources[key] = _Source(column, dtype, is_shifted=bool(is_shifted))

    def _add_value(self, value: Operand, trailing: tuple[int, ...]) -> None:
        array, objects = self._rows_last(value.array), None
        if array.dtype.hasobject:
            # Objects stay here, and their positions travel.
            objects = array.flatten().reshape(math.prod(self._shape), *trailing)
            column = Column(bytes_of(np.arange(len(objects), dtype=_INT64)), _INT64.itemsize)
        else:
            column = Column(bytes_of(np.ascontiguousarray(array)), array.itemsize * math.prod(trailing))
        if column.width:
            self._job.columns.append(column)
        self._sources[value] = _Source(column, array.dtype, trailing, objects=objects)

    def _want(self, column: Operand, out: Any) -> Answer:
        source = self._sources[column]
        memory, answer = self._new_result(out, column, column.answer, source.dtype, source.trailing)
        positions = memory if source.objects is None else np.empty(self._result_shape(), _INT64)
        source.column.result = bytes_of(positions)

        def restore() -> Any:
            if source.is_shifted:
                memory.view(_INT64)[...] += 1
            if source.objects is not None:
                memory[...] = source.objects[positions]
            if self._job.lengths is not None and (source.is_shifted or source.objects is not None):
                unused = _unused_slots(self._job).reshape(self._result_shape())
                memory[unused] = None if memory.dtype == object else np.zeros((), memory.dtype)
            return answer()

        return restore

    def _want_indices(self, out: Any, type_name: str) -> Answer:
        model = Operand(np.empty(0, type_name))
        memory, answer = self._new_result(out, model, self._keys[0].answer_counts, model.array.dtype, ())
        self._job.indices = memory.reshape(-1).view(_INT64 if memory.itemsize == 8 else np.uint32)
        return answer

    def _finish(self, run: Runner, *answers: Answer) -> list[Any]:
        if len(self._outs) > 1 and any_overlap(self._outs):
            raise ValueError("two arrays in out overlap; each result needs memory of its own")
        return super()._finish(run, *answers)

    def _new_result(
        self,
        out: Any,
        model: Operand,
        in_kind: Callable[[Array], Any],
        job_type: np.dtype[Any],
        trailing: tuple[int, ...],
    ) -> tuple[Array, Answer]:
        """Returns contiguous memory for the job to fill, which is the result itself where it can be."""
        shape = self._result_shape() + trailing
        is_ragged = self._job.result_rows.offsets is not None
        axis = self._last_axis if is_ragged else self._axis
        if out is None:
            target = None
            result = np.empty(shape, model.array.dtype)
            if axis != self._last_axis:
                result = np.empty_like(np.moveaxis(result, self._last_axis, axis))
        else:
            target = arguments.out_operand_of(out)
            result = target.array = np.atleast_1d(target.array) if self._is_scalar else target.array
            _check_out(target, model, _moved(shape, self._last_axis, axis))
            self._outs.append(result)
        view = result if axis == self._last_axis else np.moveaxis(result, axis, self._last_axis)
        is_direct = view.flags.c_contiguous and view.flags.aligned and view.dtype == job_type
        # A part that is retried needs its input as it was.
        if target and self._may_overlap_an_input(result):
            is_direct = False
        memory = view if is_direct else np.empty(shape, job_type)
        if self._is_scalar and shape[0] == 1 and not is_ragged:
            result = result.reshape(trailing)

        def answer() -> Any:
            if not is_direct:
                _copy_bits(view, memory)
            if target is None:
                return in_kind(result)
            target.write_back()
            return out

        return memory, answer

    def _may_overlap_an_input(self, array: Array) -> bool:
        # Before Python 3.12, functools.cached_property takes a lock that a fork could leave held.
        if self._inputs is None:
            self._inputs = Footprint([column.data for column in self._job.columns])
        return self._inputs.may_overlap(array)

    def _rows_last(self, array: Array) -> Array:
        return array if self._axis == self._last_axis else np.moveaxis(array, self._axis, self._last_axis)


def _unused_slots(job: Job) -> Array:
    """Whether each slot of the result lies past what its row's length yields."""
    rows = job.result_rows
    starts = np.arange(rows.count + 1) * rows.length if rows.offsets is None else rows.offsets
    ends: Array = starts[:-1] + job.lengths.clip(0, job.rows.length) - job.start
    return np.arange(starts[-1]) >= ends.repeat(np.diff(starts))


def _check_out(out: Operand, model: Operand, shape: tuple[int, ...]) -> None:
    dtype = model.array.dtype
    # Records of one size have one name.
    if out.type_name != model.type_name or (dtype.names and out.array.dtype != dtype):
        raise TypeError(
            f"out has dtype {out.type_name}; expected {dtype if dtype.names else model.type_name}"
        )
    if out.array.shape != shape:
        raise ValueError(f"out has shape {out.array.shape}; expected {shape}")
    if out.array.nbytes and any(n > 1 and not step for n, step in zip(shape, out.array.strides, strict=True)):
        raise ValueError("out repeats one place in memory, as a broadcast does; each result needs its own")


def _moved(shape: tuple[int, ...], source: int, destination: int) -> tuple[int, ...]:
    """The shape after np.moveaxis, to a place no later than its own."""
    if source == destination:
        return shape
    return (*shape[:destination], shape[source], *shape[destination:source], *shape[source + 1 :])


def _copy_bits(destination: Array, source: Array) -> None:
    """One side may hold a tensor's bfloat16 as integers, and the other as NumPy's own."""
    is_disguised = name_of(destination.dtype) != name_of(source.dtype)
    np.copyto(destination, source.view(destination.dtype) if is_disguised else source)
