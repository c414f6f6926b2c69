"""Turns the caller's arrays into a job, and the job's results into arrays like the caller's."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sortwire._arrays import arguments, lists
from sortwire._arrays.job import Column, Job, Order, Rows
from sortwire._arrays.operand import Operand, is_tensor, name_of
from sortwire._arrays.overlap import Footprint, any_overlap
from sortwire._errors import TooLargeError
from sortwire._transport.array_slice import Array, bytes_of
from sortwire.v1 import data_pb2

# Gives a result, once the job has run.
Answer: TypeAlias = Callable[[], Any]

_KEY_TYPES = {
    "bool": data_pb2.KEY_TYPE_U8,
    "int8": data_pb2.KEY_TYPE_I8,
    "uint8": data_pb2.KEY_TYPE_U8,
    "int16": data_pb2.KEY_TYPE_I16,
    "uint16": data_pb2.KEY_TYPE_U16,
    "int32": data_pb2.KEY_TYPE_I32,
    "uint32": data_pb2.KEY_TYPE_U32,
    "int64": data_pb2.KEY_TYPE_I64,
    "uint64": data_pb2.KEY_TYPE_U64,
    "float16": data_pb2.KEY_TYPE_F16,
    "bfloat16": data_pb2.KEY_TYPE_BF16,
    "float32": data_pb2.KEY_TYPE_F32,
    "float64": data_pb2.KEY_TYPE_F64,
    "datetime64": data_pb2.KEY_TYPE_I64,
    "timedelta64": data_pb2.KEY_TYPE_I64,
}
_NAN_ORDERS = {"last": data_pb2.NAN_ORDER_LAST, "greatest": data_pb2.NAN_ORDER_GREATEST}
_INT64 = np.dtype(np.int64)
# The most that a server's --max-columns can be.
_MOST_COLUMNS = 16_384


class Plan:
    """Give it the keys, then any values and k; ask for results; check it; run `job`; and call the answers."""

    def __init__(self, keys: Any, descending: Any, axis: int, offsets: Any, nans: str) -> None:
        if nans not in _NAN_ORDERS:
            raise ValueError(f'nans is {nans!r}; expected "last" or "greatest"')
        self._has_key_tuple = isinstance(keys, tuple)
        self._has_value_tuple = False
        _check_column_count(len(keys) if self._has_key_tuple else 1)
        # As in torch. NumPy's own answer for such an array has one dimension.
        self._is_scalar = is_tensor(keys) and keys.dim() == 0
        operands = _key_operands(keys)
        self._first = operands[0]
        self._shape = self._first.array.shape
        self._last_axis = len(self._shape) - 1
        if not -len(self._shape) <= arguments.integer_of(axis, "axis") <= self._last_axis:
            raise ValueError(f"axis is {axis}, but the keys have shape {self._shape}")
        self._axis = axis % len(self._shape)
        self._batch_shape = self._shape[: self._axis] + self._shape[self._axis + 1 :]
        if offsets is None:
            rows = Rows(math.prod(self._batch_shape), self._shape[self._axis])
        else:
            rows = arguments.ragged_rows(offsets, self._shape)

        self.job = Job([], rows, rows)
        self._outs: list[Array] = []
        # What each column's result is made from. Nothing here may refer to the plan: a cycle would keep the
        # caller's arrays until the next garbage collection.
        self._keys: list[tuple[Operand, Column, bool]] = []
        self._values: list[tuple[Operand, Column, Array | None]] = []
        for operand, descends in zip(
            operands, arguments.directions_of(descending, len(operands)), strict=True
        ):
            self._add_key(operand, descends, nans)

    def carry(self, values: Any) -> None:
        self._has_value_tuple = isinstance(values, tuple)
        columns = values if self._has_value_tuple else (values,)
        _check_column_count(len(self._keys) + len(columns))
        for column in columns:
            if isinstance(column, list):
                self._add_value(lists.objects_of(column, self._shape, "a list of values"))
            else:
                self._add_value(arguments.operand_of(column, "values"))

    def limit(self, k: Any) -> None:
        self.job.k, self.job.result_rows = arguments.limited_rows(self.job.rows, k)

    def want_keys(self, out: Any) -> Answer:
        return _want_each(self._want_key, self._keys, out, is_tuple=self._has_key_tuple)

    def want_values(self, out: Any) -> Answer:
        return _want_each(self._want_value, self._values, out, is_tuple=self._has_value_tuple)

    def want_indices(self, out: Any, dtype: Any) -> Answer:
        if dtype is None:
            dtype = getattr(out, "dtype", _INT64)
        dtype = arguments.index_type_of(dtype, self.job.rows.length)
        memory, answer = self._new_result(out, dtype, name_of(dtype), (), self._first.answer_counts)
        self.job.indices = memory.reshape(-1).view(_INT64 if dtype.itemsize == 8 else np.uint32)
        return answer

    def check(self) -> None:
        if len(self._outs) > 1 and any_overlap(self._outs):
            raise ValueError("two arrays in out overlap; each result needs memory of its own")

    def result_offsets(self) -> Any:
        """None unless the result is ragged."""
        offsets = self.job.result_rows.offsets
        return None if offsets is None else self._first.answer_counts(offsets)

    def _add_key(self, operand: Operand, descends: bool, nans: str) -> None:
        key_type = _KEY_TYPES.get(operand.type_name.partition("[")[0])
        if key_type is None:
            raise TypeError(
                f"cannot sort {operand.type_name}; expected bool, integers, floats of 16 to 64 bits, "
                "datetime64 or timedelta64"
            )
        dtype = operand.array.dtype
        data = np.ascontiguousarray(self._rows_last(operand.array), _native(dtype))
        # NaT is the least int64. Where it must count as the greatest, taking 1 from every key wraps it round.
        is_shifted = dtype.kind in "mM" and (nans == "greatest" or not descends) and np.isnat(data).any()
        if is_shifted:
            data = data.view(_INT64) - 1
        direction = data_pb2.DIRECTION_DESCENDING if descends else data_pb2.DIRECTION_ASCENDING
        column = Column(bytes_of(data), dtype.itemsize, Order(key_type, direction, _NAN_ORDERS[nans]))
        self.job.columns.append(column)
        self._keys.append((operand, column, bool(is_shifted)))

    def _want_key(self, operand: Operand, column: Column, is_shifted: bool, out: Any) -> Answer:
        dtype = operand.array.dtype
        memory, answer = self._new_result(out, dtype, operand.type_name, (), operand.answer, _native(dtype))
        column.result = bytes_of(memory)

        def shift_back() -> Any:
            memory.view(_INT64)[...] += 1
            return answer()

        return shift_back if is_shifted else answer

    def _add_value(self, operand: Operand) -> None:
        if self._is_scalar and operand.array.ndim == 0:
            operand.array = operand.array.reshape(1)
        array = operand.array
        if array.shape[: len(self._shape)] != self._shape:
            raise ValueError(
                f"values have shape {array.shape}; expected it to begin with that of the keys, {self._shape}"
            )
        trailing = array.shape[len(self._shape) :]
        count = math.prod(self._shape)
        if array.dtype.hasobject:
            # Objects stay here, and their positions travel.
            objects = self._rows_last(array).flatten().reshape(count, *trailing)
            column = Column(bytes_of(np.arange(count, dtype=_INT64)), _INT64.itemsize)
        else:
            objects = None
            data = np.ascontiguousarray(self._rows_last(array))
            column = Column(bytes_of(data), array.itemsize * math.prod(trailing))
        if column.width:
            self.job.columns.append(column)
        self._values.append((operand, column, objects))

    def _want_value(self, operand: Operand, column: Column, objects: Array | None, out: Any) -> Answer:
        trailing = operand.array.shape[len(self._shape) :]
        memory, answer = self._new_result(
            out, operand.array.dtype, operand.type_name, trailing, operand.answer
        )
        if objects is None:
            column.result = bytes_of(memory)
            return answer
        positions = np.empty(self._result_shape(), _INT64)
        column.result = bytes_of(positions)

        def look_up() -> Any:
            memory[...] = objects[positions]
            return answer()

        return look_up

    def _new_result(
        self,
        out: Any,
        dtype: np.dtype[Any],
        type_name: str,
        trailing: tuple[int, ...],
        in_kind: Callable[[Array], Any],
        job_type: np.dtype[Any] | None = None,
    ) -> tuple[Array, Answer]:
        """Returns contiguous memory for the job to fill, which is the result itself where it can be."""
        shape = self._result_shape() + trailing
        job_type = dtype if job_type is None else job_type
        axis = self._axis if self.job.result_rows.offsets is None else self._last_axis
        if out is None:
            target = None
            result = np.empty(shape, dtype)
            if axis != self._last_axis:
                result = np.empty_like(np.moveaxis(result, self._last_axis, axis))
        else:
            target = arguments.out_operand_of(out)
            result = target.array = np.atleast_1d(target.array) if self._is_scalar else target.array
            self._check_out(target, dtype, type_name, _moved(shape, self._last_axis, axis))
        view = result if axis == self._last_axis else np.moveaxis(result, axis, self._last_axis)
        is_direct = view.flags.c_contiguous and view.flags.aligned and view.dtype == job_type
        # A part that is retried needs its input as it was.
        if target and self._inputs.may_overlap(result):
            is_direct = False
        memory = view if is_direct else np.empty(shape, job_type)
        if self._is_scalar and shape[0] == 1 and self.job.result_rows.offsets is None:
            result = result.reshape(trailing)

        def answer() -> Any:
            if not is_direct:
                _copy_bits(view, memory)
            if target is None:
                return in_kind(result)
            target.write_back()
            return out

        return memory, answer

    def _check_out(self, out: Operand, dtype: np.dtype[Any], type_name: str, shape: tuple[int, ...]) -> None:
        # Records of one size have one name.
        if out.type_name != type_name or (dtype.names and out.array.dtype != dtype):
            raise TypeError(f"out has dtype {out.type_name}; expected {dtype if dtype.names else type_name}")
        if out.array.shape != shape:
            raise ValueError(f"out has shape {out.array.shape}; expected {shape}")
        self._outs.append(out.array)

    @functools.cached_property
    def _inputs(self) -> Footprint:
        return Footprint([column.data for column in self.job.columns])

    def _result_shape(self) -> tuple[int, ...]:
        """With its rows last, as the job has it."""
        rows = self.job.result_rows
        return (*self._batch_shape, rows.length) if rows.offsets is None else (rows.start(rows.count),)

    def _rows_last(self, array: Array) -> Array:
        return array if self._axis == self._last_axis else np.moveaxis(array, self._axis, self._last_axis)


def _check_column_count(count: int) -> None:
    if count > _MOST_COLUMNS:
        raise TooLargeError(
            f"keys and values have {count} columns; no server takes more than {_MOST_COLUMNS}"
        )


def _key_operands(keys: Any) -> list[Operand]:
    if not isinstance(keys, tuple):
        operand = arguments.operand_of(keys, "keys", is_key=True)
        if operand.array.ndim == 0:
            operand.array = operand.array.reshape(1)
        return [operand]
    operands = [arguments.operand_of(column, f"keys[{i}]", is_key=True) for i, column in enumerate(keys)]
    shapes = [operand.array.shape for operand in operands]
    if not shapes or () in shapes:
        raise TypeError("a tuple stands for several key columns, each an array; pass plain numbers in a list")
    if len(set(shapes)) > 1:
        raise ValueError(f"the key columns have shapes {shapes}; expected them all to be the same")
    return operands


def _want_each(want: Callable[..., Answer], columns: list[Any], out: Any, *, is_tuple: bool) -> Answer:
    if not is_tuple:
        return want(*columns[0], out)
    outs = arguments.entries_of(out, len(columns))
    answers = [want(*column, entry) for column, entry in zip(columns, outs, strict=True)]
    return lambda: tuple(answer() for answer in answers)


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder()


def _moved(shape: tuple[int, ...], source: int, destination: int) -> tuple[int, ...]:
    """The shape after np.moveaxis, to a place no later than its own."""
    if source == destination:
        return shape
    return (*shape[:destination], shape[source], *shape[destination:source], *shape[source + 1 :])


def _copy_bits(destination: Array, source: Array) -> None:
    """One side may hold a tensor's bfloat16 as integers, and the other as NumPy's own."""
    is_disguised = name_of(destination.dtype) != name_of(source.dtype)
    np.copyto(destination, source.view(destination.dtype) if is_disguised else source)
