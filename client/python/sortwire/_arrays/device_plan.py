"""Jobs on a GPU. A subclass for each array library allocates, and enqueues on that library's stream."""

import abc
import math
from typing import Any

from sortwire._arrays.job import Column, Job
from sortwire._arrays.plan import Answer, Plan


class DeviceOperand:
    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape = tuple(array.shape)
        self.type_name = str(array.dtype).removeprefix("torch.")
        self.column = Column(None, array.itemsize)
        self.trailing: tuple[int, ...] = ()


class DevicePlan(Plan[DeviceOperand]):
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
        self._first = keys[0] if isinstance(keys, tuple) else keys
        self._outs: list[Any] = []
        super().__init__(keys, descending, axis, offsets, lengths, nans, nulls)

    @abc.abstractmethod
    def enqueue(self, job: Job) -> None: ...

    @property
    @abc.abstractmethod
    def _library(self) -> Any:
        """The module that has `moveaxis` and the types."""

    @abc.abstractmethod
    def _is_beside_the_keys(self, value: Any) -> bool:
        """Whether it is of their library, and on their device."""

    @abc.abstractmethod
    def _empty(self, shape: tuple[int, ...], dtype: Any) -> Any: ...

    @abc.abstractmethod
    def _contiguous(self, array: Any) -> Any: ...

    def _operand(self, value: Any, name: str, *, is_key: bool) -> DeviceOperand:
        if not self._is_beside_the_keys(value):
            raise TypeError(f"{name} must be an array of the same library as the keys, on their CUDA device")
        return DeviceOperand(value)

    def _add_key(self, key: DeviceOperand, descends: bool) -> None:
        key.column.order = self._order(key.type_name, descends)
        self._add_value(key, ())

    def _add_value(self, value: DeviceOperand, trailing: tuple[int, ...]) -> None:
        value.trailing = trailing
        value.column.width *= math.prod(trailing)
        value.column.data = self._contiguous(self._moved(value.array, self._axis, self._last_axis))
        if value.column.width:
            self._job.columns.append(value.column)

    def _want(self, column: DeviceOperand, out: Any) -> Answer:
        column.column.result, answer = self._new_result(column.array.dtype, column.trailing, out)
        return answer

    def _want_indices(self, out: Any, type_name: str) -> Answer:
        self._job.indices, answer = self._new_result(getattr(self._library, type_name), (), out)
        return answer

    def _new_result(self, dtype: Any, trailing: tuple[int, ...], out: Any) -> tuple[Any, Answer]:
        rows, shape = self._job.result_rows, self._result_shape()
        # Of ragged results, the C API wants room for the most that the rows could yield.
        room = min(math.prod(self._shape), rows.count * max(rows.length, 1))
        memory = self._empty((*(shape if rows.offsets is None else (room,)), *trailing), dtype)

        def result() -> Any:
            if rows.offsets is not None:
                return memory[: shape[0]]
            is_scalar = not self._keys[0].shape and rows.length == 1
            return memory[0] if is_scalar else self._moved(memory, self._last_axis, self._axis)

        if out is None:
            return memory, result
        self._check_out(self._operand(out, "out", is_key=False), DeviceOperand(result()))

        def answer() -> Any:
            out[...] = result()
            return out

        return memory, answer

    def _check_out(self, out: DeviceOperand, model: DeviceOperand) -> None:
        if out.type_name != model.type_name:
            raise TypeError(f"out has dtype {out.type_name}; expected {model.type_name}")
        if out.shape != model.shape:
            raise ValueError(f"out has shape {out.shape}; expected {model.shape}")
        if getattr(out.array, "requires_grad", False):
            raise ValueError("out requires a gradient, and results have none; pass out.detach()")
        if any(out.array is other for other in self._outs):
            raise ValueError("two arrays in out overlap; each result needs memory of its own")
        self._outs.append(out.array)

    def _moved(self, array: Any, source: int, destination: int) -> Any:
        return array if source == destination else self._library.moveaxis(array, source, destination)
