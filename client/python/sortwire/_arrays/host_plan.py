"""Jobs in host memory, from NumPy arrays, lists and whatever converts to those.

A job returns plain numbers itself. Text, objects and keys with nulls stay here, and are taken by its indices.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwire._arrays import arguments, columns, lists
from sortwire._arrays.job import Array, Column, Job, Rows, bytes_of
from sortwire._arrays.keys import KeyData, text_of_fixed_width
from sortwire._arrays.operand import MaskedOperand, Operand, is_tensor, name_of
from sortwire._arrays.overlap import Footprint, any_overlap
from sortwire._arrays.plan import Answer, Plan, Runner

_INT64 = np.dtype(np.int64)


@dataclass(slots=True)
class _Source:
    """What the result of a column of the job is made from.

    Nothing here may refer to the plan: a cycle would keep the caller's arrays until the next collection.
    """

    column: Column
    # What the job's elements are.
    dtype: np.dtype[Any]
    is_shifted: bool = False


class HostPlan(Plan[Operand]):
    # Whether another library's column is answered with a NumPy array, if one can hold it exactly.
    _prefers_numpy = False

    def __init__(
        self,
        keys: Any,
        descending: Any,
        axis: int,
        offsets: Any,
        lengths: Any,
        nans: str,
        nulls: str = "last",
    ) -> None:
        # As in torch. NumPy's own answer for such an array has one dimension.
        self._is_scalar = is_tensor(keys) and keys.dim() == 0
        self._sources: dict[Operand, _Source] = {}
        self._outs: list[Array] = []
        self._inputs: Footprint | None = None
        self._takes_any = False
        self._positions: Array | None = None
        super().__init__(keys, descending, axis, offsets, lengths, nans, nulls)
        # A job returns all its keys, or none.
        if len(self._sources) < len(self._keys):
            self._sources.clear()

    def _key_operands(self, keys: Any) -> list[Operand]:
        return list(keys.keys) if isinstance(keys, columns.KeyedTable) else super()._key_operands(keys)

    def _operand(self, value: Any, name: str, *, is_key: bool) -> Operand:
        if type(value) is np.ndarray:
            return Operand(value)
        if isinstance(value, list) and not is_key:
            return lists.objects_of(value, self._shape, "a list of values")
        if isinstance(value, str | bytes) and is_key:
            raise TypeError(f"cannot sort {name}, which is one string; expected a list or an array of them")
        if isinstance(value, np.ma.MaskedArray):
            return MaskedOperand(value)
        if columns.is_column_or_table(value):
            return columns.operand_of(value, name, is_key=is_key, prefers_numpy=self._prefers_numpy)
        return arguments.operand_of(value, name, is_key=is_key)

    def _in_kind(self, counts: Array) -> Any:
        return self._keys[0].answer_counts(counts)

    def _add_key(self, key: Operand, descends: bool) -> None:
        found = key.keys() if isinstance(key, columns.ColumnOperand) else self._rows_last(key.array)
        parts = found if isinstance(found, list) else [_key_data_of(found)]
        for part in parts:
            if isinstance(key, MaskedOperand):
                part.only_where(~self._rows_last(key.mask.array).reshape(-1))
            # A tensor's bfloat16 passes as integers.
            is_plain = _is_array(key) and key.array.dtype.kind not in "OSUT"
            source = self._add_key_data(
                part, key.type_name if is_plain else name_of(part.values.dtype), descends
            )
            if is_plain:
                self._sources[key] = source

    def _add_key_data(self, keys: KeyData, type_name: str, descends: bool) -> _Source:
        order = self._order(type_name if keys.text_offsets is None else "text", descends)
        dtype = keys.values.dtype if keys.values.dtype.isnative else keys.values.dtype.newbyteorder()
        data = np.ascontiguousarray(keys.values, dtype)
        # NaT is the least int64. Where it must count as the greatest, taking 1 from every key wraps it round.
        is_shifted = (
            dtype.kind in "mM" and (order.has_nans_greatest or not order.descends) and np.isnat(data).any()
        )
        validity = (
            None if keys.is_valid is None or not len(keys) else np.packbits(keys.is_valid, bitorder="little")
        )
        bits = bytes_of(data.view(_INT64) - 1 if is_shifted else data)
        self._job.columns.append(
            column := Column(bits, dtype.itemsize, order, None, keys.text_offsets, validity)
        )
        return _Source(column, dtype, bool(is_shifted))

    def _add_value(self, value: Operand, trailing: tuple[int, ...]) -> None:
        if not _is_array(value) or value.array.dtype.hasobject:
            return
        array = self._rows_last(value.array)
        column = Column(bytes_of(np.ascontiguousarray(array)), array.itemsize * math.prod(trailing))
        if column.width:
            self._job.columns.append(column)
        self._sources[value] = _Source(column, array.dtype)

    def _want_keys(self, out: Any) -> Answer:
        given = self._keys_given
        return (
            self._want(given.whole, out) if isinstance(given, columns.KeyedTable) else super()._want_keys(out)
        )

    def _want(self, column: Operand, out: Any) -> Answer:
        if (source := self._sources.get(column)) is None:
            return self._want_taken(column, out)
        memory, answer = self._new_result(
            out, column, column.answer, source.dtype, column.shape[len(self._shape) :]
        )
        source.column.result = bytes_of(memory)

        def restore() -> Any:
            if source.is_shifted:
                memory.view(_INT64)[...] += 1
                self._blank_unused(memory)
            return answer()

        return restore

    def _want_taken(self, column: Operand, out: Any) -> Answer:
        self._takes_any = True
        if not _is_array(column) and out is not None:
            raise TypeError(
                "out is for NumPy arrays and tensors, and this result is a masked array, a column or a table"
            )
        if isinstance(column, columns.ColumnOperand):
            if self._job.lengths is not None:
                raise ValueError("lengths is for padded arrays; slice a column or a table instead")
            return lambda: column.take(self._find_positions())
        if isinstance(column, MaskedOperand):
            data, mask = self._want_taken(Operand(column.array), None), self._want_taken(column.mask, None)
            return lambda: np.ma.MaskedArray(data(), mask(), fill_value=column.fill_value)
        trailing = column.shape[len(self._shape) :]
        memory, answer = self._new_result(out, column, column.answer, column.array.dtype, trailing)
        # A copy, since any result's `out` may lie over it.
        entries = self._rows_last(column.array).flatten().reshape(math.prod(self._shape), *trailing)

        def take() -> Any:
            memory[...] = entries[self._find_positions().reshape(self._result_shape())]
            self._blank_unused(memory)
            return answer()

        return take

    def _find_positions(self) -> Array:
        """In the flat input, for each slot of the result. An unused slot has 0."""
        if self._positions is None:
            job, positions = self._job, self._job.indices.astype(_INT64, copy=False)
            if job.rows.count > 1:
                positions = positions + _starts_of(job.rows)[:-1].repeat(np.diff(_starts_of(job.result_rows)))
            self._positions = positions if job.lengths is None else np.where(_unused_slots(job), 0, positions)
        return self._positions

    def _blank_unused(self, memory: Array) -> None:
        if self._job.lengths is not None:
            unused = _unused_slots(self._job).reshape(self._result_shape())
            memory[unused] = None if memory.dtype == object else np.zeros((), memory.dtype)

    def _want_indices(self, out: Any, type_name: str) -> Answer:
        model = Operand(np.empty(0, type_name))
        memory, answer = self._new_result(out, model, self._keys[0].answer_counts, model.array.dtype, ())
        self._job.indices = memory.reshape(-1).view(_INT64 if memory.itemsize == 8 else np.uint32)
        return answer

    def _finish(self, run: Runner, *answers: Answer) -> list[Any]:
        if len(self._outs) > 1 and any_overlap(self._outs):
            raise ValueError("two arrays in out overlap; each result needs memory of its own")
        if self._takes_any and self._job.indices is None:
            self._job.indices = np.empty(self._job.result_count, _INT64)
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


class ClientPlan(HostPlan):
    """Programs written against 0.1.0's client expect NumPy arrays for the columns that it could sort."""

    _prefers_numpy = True


def _is_array(operand: Operand) -> bool:
    return not isinstance(operand, columns.ColumnOperand | MaskedOperand)


def _key_data_of(array: Array) -> KeyData:
    if array.dtype.kind in "SU":
        return text_of_fixed_width(array)
    flat = array.reshape(-1)
    return lists.keys_of(flat, "keys") if array.dtype.kind in "OT" else KeyData(flat)


def _starts_of(rows: Rows) -> Array:
    return np.arange(rows.count + 1) * rows.length if rows.offsets is None else rows.offsets


def _unused_slots(job: Job) -> Array:
    """Whether each slot of the result lies past what its row's length yields."""
    starts = _starts_of(job.result_rows)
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
