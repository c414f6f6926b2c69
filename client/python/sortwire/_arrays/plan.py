"""The one layer between a call's arguments and a job. What depends on where arrays live is in subclasses."""

import abc
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from sortwire._arrays import arguments
from sortwire._arrays.job import KEY_TYPES, Job, Order, Rows
from sortwire._errors import TooLargeError
from sortwire._results import CarriedTopK, RaggedCarriedTopK, RaggedTopK, SortedByKey, TopK

# Gives a result, once the job has run.
Answer: TypeAlias = Callable[[], Any]
Runner: TypeAlias = Callable[[Job], None]
_Operand = TypeVar("_Operand", bound="Typed")
# The most that a server's --max-columns can be.
_MOST_COLUMNS = 16_384


class Typed(Protocol):
    """One of the caller's arrays. Its type is named as NumPy would."""

    shape: tuple[int, ...]
    type_name: str


class Plan(abc.ABC, Generic[_Operand]):
    """Make one, and call one operation. A job has its rows along the last axis, with no gaps."""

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
        if not isinstance(nans, str) or nans not in ("last", "greatest"):
            raise ValueError(f'nans is {nans!r}; expected "last" or "greatest"')
        if not isinstance(nulls, str) or nulls not in ("last", "first"):
            raise ValueError(f'nulls is {nulls!r}; expected "last" or "first"')
        self._has_nans_greatest, self._has_nulls_first = nans == "greatest", nulls == "first"
        self._keys_given = keys
        self._keys = self._key_operands(keys)
        self._values: list[_Operand] = []
        shape = self._shape = self._keys[0].shape or (1,)
        self._last_axis = len(shape) - 1
        if not -len(shape) <= arguments.integer_of(axis, "axis") < len(shape):
            raise np.exceptions.AxisError(f"axis is {axis}, but the keys have shape {shape}")
        self._axis = axis % len(shape)
        self._batch_shape = shape[: self._axis] + shape[self._axis + 1 :]
        rows = (
            Rows(math.prod(self._batch_shape), shape[self._axis])
            if offsets is None
            else self._ragged(offsets)
        )
        self._job = Job([], rows, rows)
        if lengths is not None:
            self._pad(lengths)
        for key, descends in zip(
            self._keys, arguments.directions_of(descending, len(self._keys)), strict=True
        ):
            self._add_key(key, bool(descends))

    def sort(self, run: Runner, out: Any = None) -> Any:
        return self._finish(run, self._want_keys(out))[0]

    def argsort(self, run: Runner, index_dtype: Any, out: Any = None) -> Any:
        return self._finish(run, self._want_indices(out, self._index_type(index_dtype, out)))[0]

    def sort_by_key(self, run: Runner, values: Any, out: Any = None) -> SortedByKey:
        self._carry(values)
        keys_out, values_out = arguments.entries_of(out, 2)
        keys = self._want_keys(keys_out)
        return SortedByKey(*self._finish(run, keys, self._want_all(self._values, values, values_out)))

    def topk(
        self, run: Runner, top: tuple[Any, Any, Any], index_dtype: Any, carry: Any = None, out: Any = None
    ) -> Any:
        """`top` is the caller's k, start and sorted."""
        self._limit(*top)
        if carry is not None:
            self._carry(carry)
        outs = arguments.entries_of(out, 2 if carry is None else 3)
        answers = [
            self._want_keys(outs[0]),
            self._want_indices(outs[1], self._index_type(index_dtype, outs[1])),
        ]
        if carry is not None:
            answers.append(self._want_all(self._values, carry, outs[2]))
        results = self._finish(run, *answers)
        if (offsets := self._job.result_rows.offsets) is None:
            return (TopK if carry is None else CarriedTopK)._make(results)
        return (RaggedTopK if carry is None else RaggedCarriedTopK)._make([*results, self._in_kind(offsets)])

    @abc.abstractmethod
    def _operand(self, value: Any, name: str, *, is_key: bool) -> _Operand: ...

    @abc.abstractmethod
    def _add_key(self, key: _Operand, descends: bool) -> None: ...

    @abc.abstractmethod
    def _add_value(self, value: _Operand, trailing: tuple[int, ...]) -> None:
        """`trailing` are its dimensions beyond those of the keys."""

    @abc.abstractmethod
    def _want(self, column: _Operand, out: Any) -> Answer:
        """Gives the job a place for the column's result."""

    @abc.abstractmethod
    def _want_indices(self, out: Any, type_name: str) -> Answer: ...

    def _order(self, type_name: str, descends: bool) -> Order:
        if not (key_type := KEY_TYPES.get(type_name.partition("[")[0])):
            raise TypeError(
                f"cannot sort {type_name}; expected bool, integers, floats of 8 to 64 bits, "
                "datetime64, timedelta64 or text"
            )
        return Order(key_type, descends, self._has_nans_greatest, self._has_nulls_first)

    def _want_keys(self, out: Any) -> Answer:
        return self._want_all(self._keys, self._keys_given, out)

    def _counts(self, counts: Any, name: str) -> Any:
        """Offsets or each row's k, as int64."""
        return arguments.counts_of(counts, name)

    def _lengths(self, lengths: Any) -> Any:
        """As int64. Those on the keys' device stay there, unread."""
        return arguments.integers_of(lengths, "lengths")

    def _zero_counts(self, length: int) -> Any:
        return np.zeros(length, np.int64)

    def _in_kind(self, counts: Any) -> Any:
        """As the caller's kind of array."""
        return counts

    def _finish(self, run: Runner, *answers: Answer) -> list[Any]:
        if self._job.result_count:
            run(self._job)
        return [answer() for answer in answers]

    def _result_shape(self) -> tuple[int, ...]:
        """With its rows last, as the job has it."""
        rows = self._job.result_rows
        return (*self._batch_shape, rows.length) if rows.offsets is None else (rows.start(rows.count),)

    def _key_operands(self, keys: Any) -> list[_Operand]:
        if not isinstance(keys, tuple):
            return [self._operand(keys, "keys", is_key=True)]
        _check_column_count(len(keys))
        operands = [self._operand(column, f"keys[{i}]", is_key=True) for i, column in enumerate(keys)]
        shapes = [operand.shape for operand in operands]
        if not shapes or () in shapes:
            raise TypeError(
                "a tuple stands for several key columns, each an array; pass plain numbers in a list"
            )
        if len(set(shapes)) > 1:
            raise ValueError(f"the key columns have shapes {shapes}; expected them all to be the same")
        return operands

    def _carry(self, values: Any) -> None:
        columns = values if isinstance(values, tuple) else (values,)
        _check_column_count(len(self._keys) + len(columns))
        for column in columns:
            value = self._operand(column, "values", is_key=False)
            shape = value.shape or (() if self._keys[0].shape else (1,))
            if shape[: len(self._shape)] != self._shape:
                raise ValueError(
                    f"values have shape {shape}; expected it to begin with that of the keys, {self._shape}"
                )
            self._values.append(value)
            self._add_value(value, shape[len(self._shape) :])

    def _want_all(self, columns: list[_Operand], given: Any, out: Any) -> Answer:
        if not isinstance(given, tuple):
            return self._want(columns[0], out)
        answers = list(map(self._want, columns, arguments.entries_of(out, len(columns))))
        return lambda: tuple(answer() for answer in answers)

    def _index_type(self, dtype: Any, out: Any) -> str:
        return arguments.index_type_of(
            getattr(out, "dtype", None) if dtype is None else dtype, self._job.rows.length
        )

    def _ragged(self, offsets: Any) -> Rows:
        starts = self._counts(offsets, "offsets")
        if len(self._shape) != 1 or starts.ndim != 1 or len(starts) == 0:
            raise ValueError(
                "ragged rows need 1-D keys, and 1-D offsets with one entry more than there are rows"
            )
        if (ends := (int(starts[0]), int(starts[-1]))) != (0, self._shape[0]):
            raise ValueError(
                f"offsets run from {ends[0]} to {ends[1]}; expected 0 to the number of keys, {self._shape[0]}"
            )
        lengths = starts[1:] - starts[:-1]
        if len(lengths) and lengths.min() < 0:
            i = int((lengths < 0).cumsum(0).clip(max=1).argmax())
            raise ValueError(
                f"offsets[{i + 1}] is {starts[i + 1]}, less than offsets[{i}] = {starts[i]}; "
                "offsets must not decrease"
            )
        return Rows(len(lengths), int(lengths.max()) if len(lengths) else 0, starts)

    def _pad(self, lengths: Any) -> None:
        if self._job.rows.offsets is not None:
            raise ValueError("lengths is for rows of equal length; leave it out, or leave out offsets")
        counts = self._lengths(lengths)
        if tuple(counts.shape) not in (self._batch_shape, (self._job.rows.count,)):
            raise ValueError(
                f"lengths has shape {tuple(counts.shape)}; expected {self._batch_shape}, one for each row"
            )
        self._job.lengths = counts.reshape(-1)

    def _limit(self, k: Any, start: Any, is_sorted: Any) -> None:
        job, rows = self._job, self._job.rows
        if arguments.integer_of(start, "start") < 0:
            raise ValueError(f"start is {start}; expected 0 or more")
        if not isinstance(is_sorted, bool | np.bool_):
            raise TypeError(f"sorted is {is_sorted!r}; expected a bool")
        job.start, job.is_unsorted = min(operator.index(start), rows.length), not is_sorted
        if type(k) is not int and (isinstance(k, Sequence) or getattr(k, "ndim", 0) > 0):
            job.k = self._counts(k, "k").reshape(-1)
            if len(job.k) != rows.count:
                raise ValueError(
                    f"k has {len(job.k)} entries; expected one for each of the {rows.count} rows"
                )
        else:
            try:
                job.k = min(operator.index(k), rows.length - job.start)
            except TypeError:
                raise TypeError(f"k is {k!r}; expected an integer, or one for each row") from None
            if job.k < 0:
                raise ValueError(f"k is {k}; expected 0 or more")
            if rows.offsets is None:
                job.result_rows = Rows(rows.count, job.k)
                return
        if rows.offsets is None:
            kept = job.k.clip(max=rows.length - job.start)
        else:
            kept = (rows.offsets[1:] - rows.offsets[:-1] - job.start).clip(min=0).clip(max=job.k)
        offsets = self._zero_counts(rows.count + 1)
        offsets[1:] = kept.cumsum(0)
        job.result_rows = Rows(rows.count, int(kept.max()) if rows.count else 0, offsets)


def _check_column_count(count: int) -> None:
    if count > _MOST_COLUMNS:
        raise TooLargeError(f"keys and values have {count} columns; sortwire takes at most {_MOST_COLUMNS}")
