"""What sorting needs of an array library. NumPy's adapter is the base of the others."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np

from sortwire import _c_api
from sortwire._arrays.job import Array, bytes_of
from sortwire._arrays.options import Options
from sortwire._arrays.overlap import Footprint, Span
from sortwire._arrays.plan import Plan
from sortwire._arrays.positions import Positions, unused_index
from sortwire._columns.keys import KeyData

# It has a server run a plan on these columns and results.
Send: TypeAlias = Callable[[Plan, list[Any]], None]
# A GPU's number, or None for host memory.
Device: TypeAlias = int | None

# A matrix with a shorter side would leave most of the transposing kernel's threads idle.
_LEAST_TRANSPOSED_SIDE = 16
_MOST_PLANS = 256
# Making a plan takes longer than a small sort.
_plans: dict[tuple[Any, ...], Plan] = {}


def _keep(signature: tuple[Any, ...], plan: Plan) -> Plan:
    if len(_plans) >= _MOST_PLANS:
        _plans.clear()
    _plans[signature] = plan
    return plan


class Runnable(Protocol):
    device: Device

    def prepared(self) -> tuple[_c_api.Prepared, Callable[[], Any] | None]:
        """The work for the C API, and what allocates its scratch if it needs any."""


class Library:
    module: Any = np
    # The library in which a plan works on offsets, lengths and each row's k, as int64.
    integer_module: Any = np
    # Whether its own copy on a GPU reads or writes an axis that it moves in scattered order.
    transposes_slowly = False

    def sort(
        self,
        keys: list[Any],
        values: list[Any],
        options: Options,
        wants: tuple[bool, bool],
        send: Send | None = None,
        outs: Sequence[Any] = (),
    ) -> tuple[list[Any], Any]:
        """Returns the plan's results, and the offsets of a ragged top-k or of groups. Every job starts here.

        The arrays are on one device. A result is its entry of `outs` if the job can fill that directly.
        """
        first, columns = keys[0], keys + values
        if type(first) is KeyData:
            plan = Plan(self, keys, values, options, wants)
            columns = [np.require(key.values, None, ["C", "A"]) for key in keys]
        elif len(columns) > 1 or not options.is_plain():
            plan = Plan(self, keys, values, options, wants)
            columns = [self._rows_last(column, plan, send) for column in columns]
        else:
            is_contiguous = self.is_contiguous(first)
            stride = 0 if is_contiguous or send or outs else self.row_stride(first, options)
            signature = self, self.device_of(first), first.shape, first.dtype, stride, wants, options
            plan = _plans.get(signature) or _keep(signature, Plan(self, keys, [], options, wants, stride))
            if plan.axis != plan.last_axis or not (is_contiguous or stride):
                columns = [self._rows_last(first, plan, send)]
        results = self._results_in(outs, plan, columns) if outs else [make() for make in plan.allocators]
        if plan.has_unused_tail:
            results = [self.module.zeros_like(result) for result in results]
            results[-1] = self.module.full_like(results[-1], unused_index(results[-1]))
        if plan.job.grouping.columns:
            (send or self.run)(plan, columns + results)
            return self._trimmed(results, plan)
        if plan.result_size:
            (send or self.run)(plan, columns + results)
        if not plan.is_flat:
            if plan.axis != plan.last_axis:
                move = self.moved if send else self._transposed
                results = [move(result, plan.last_axis, plan.axis) for result in results]
            return results, None
        if plan.room != plan.result_size:
            results = [result[: plan.result_size] for result in results]
        offsets = plan.job.result_rows.offsets
        return results, self.own(offsets, plan.device) if plan.job.selection.is_top_k else None

    def _trimmed(self, results: list[Any], plan: Plan) -> tuple[list[Any], Any]:
        """Cuts the results of groups to their sizes, and drops a top-k's group columns."""
        job = plan.job
        if job.grouping.group_count is not None:
            return results[:-1], self.counts_in(results[-1])

        def first(array: Any, count: int) -> Any:
            # A short view would keep all of the room alive.
            return array[:count] if 2 * count >= len(array) else self.moved(array[:count], 0, 0)

        *results, offsets, sizes = results
        groups, entries = self.to_numpy(self.counts_in(sizes)).tolist()
        key_count = 0 if job.columns[0].result is None else job.grouping.columns
        kept = [] if job.selection.is_top_k else [first(keys, groups) for keys in results[:key_count]]
        kept += [first(result, entries) for result in results[key_count:]]
        return kept, self.counts_in(first(offsets, groups + 1))

    def _rows_last(self, array: Any, plan: Plan, send: Send | None) -> Any:
        if plan.axis == plan.last_axis and self.is_contiguous(array):
            return array
        return (self.moved if send else self._transposed)(array, plan.axis, plan.last_axis)

    def _transposed(self, array: Any, source: int, destination: int) -> Any:
        """It gives what `moved` does, by sortwire's own kernel where that is faster."""
        device = self.device_of(array)
        if device is None or not self.transposes_slowly or not self.is_contiguous(array):
            return self.moved(array, source, destination)
        # The moved axis trades places with all those that it passes.
        first, end = min(source, destination), max(source, destination) + 1
        middle = source + 1 if source < destination else source
        outer, rows, columns, inner = (array.shape[a:b] for a, b in pairwise((0, first, middle, end, None)))
        matrices = math.prod(outer), math.prod(rows), math.prod(columns)
        width = math.prod(inner) * array.itemsize
        if min(matrices[1:]) < _LEAST_TRANSPOSED_SIDE or width != array.itemsize or width > 8:
            return self.moved(array, source, destination)
        result = self.allocator((*outer, *columns, *rows, *inner), array.dtype, device)()
        addresses = self.address_of(array), self.address_of(result)
        _c_api.enqueue_transpose(*addresses, matrices, width, self.stream(device))
        return result

    def _results_in(self, outs: Sequence[Any], plan: Plan, columns: list[Any]) -> list[Any]:
        # A part that a client retries needs its input as it was.
        inputs = Footprint([self.span_of(column) for column in columns])

        def can_fill(out: Any, result: tuple[tuple[int, ...], Any]) -> bool:
            fits = out is not None and (tuple(out.shape), out.dtype) == result and self.is_contiguous(out)
            return fits and not inputs.may_overlap(self.span_of(out))

        is_in_order = plan.is_flat or plan.axis == plan.last_axis
        each = zip(outs, plan.results, plan.allocators, strict=True)
        return [out if is_in_order and can_fill(out, result) else make() for out, result, make in each]

    def scratch_allocator(self, work: _c_api.Prepared, device: Device) -> Callable[[], Any] | None:
        size = 0 if device is None else work.measure_scratch()
        return self.allocator((size,), self.module.uint8, device) if size else None

    def run(self, plan: Runnable, arrays: list[Any]) -> None:
        job, new_scratch = plan.prepared()
        addresses = map(self.address_of, arrays)
        if plan.device is None:
            return job.run_on_host(addresses)
        # Each library reuses freed memory only in stream order, so the scratch may go out of scope.
        scratch = new_scratch and new_scratch()
        job.enqueue(addresses, self.address_of(scratch) if new_scratch else 0, self.stream(plan.device))

    def take(self, array: Any, positions: Positions) -> Any:
        """What the job would have made of `array`, had it been among the values."""
        taken = positions.take(self.to_numpy(array))
        return self.from_numpy(taken, self.device_of(array), array.dtype)

    # What follows differs between libraries.

    def device_of(self, array: Any) -> Device:
        return None

    def allocator(self, shape: tuple[int, ...], dtype: Any, device: Device) -> Callable[[], Any]:
        return functools.partial(np.empty, shape, dtype)

    def count_allocator(self, shape: tuple[int, ...], device: Device) -> Callable[[], Any]:
        """Its arrays have room for int64 results, which `counts_in` then makes the caller's."""
        return self.allocator(shape, self.module.int64, device)

    def counts_in(self, room: Any) -> Any:
        return room

    def is_contiguous(self, array: Any) -> bool:
        """Whether its elements are aligned, and lie in order with no gaps."""
        flags = array.flags
        return bool(flags.c_contiguous and flags.aligned)

    def moved(self, array: Any, source: int, destination: int) -> Any:
        """A contiguous copy, with one axis moved."""
        return self.module.moveaxis(array, source, destination).copy()

    def row_stride(self, array: Any, options: Options) -> int:
        """The elements from each row to the next if the rows lie apart and can be read there, or else 0."""
        return 0

    def address_of(self, array: Any) -> int:
        return int(array.ctypes.data)

    def bytes_in(self, array: Any) -> Array:
        """A flat view of a contiguous array in host memory."""
        return bytes_of(self.to_numpy(array))

    def span_of(self, array: Any) -> Span:
        return Span(self.address_of(array), array.shape, array.strides, array.itemsize)

    def stream(self, device: int) -> int:
        """The CUDA stream on which the caller's arrays are ready."""
        return 0

    def callers_state(self, array: Any) -> contextlib.AbstractContextManager[Any]:
        """A context in which another thread works on the array as this one would."""
        return contextlib.nullcontext()

    @staticmethod
    @functools.lru_cache
    def type_name(dtype: Any) -> str:
        """It is named as in NumPy, which takes microseconds to work that out."""
        return str(dtype.name)

    def index_type(self, options: Options) -> str:
        return options.index_type()

    def to_numpy(self, array: Any) -> Array:
        """A type that NumPy lacks comes as integers of its width."""
        return np.asarray(array)

    def from_numpy(self, array: Array, device: Device, dtype: Any = None) -> Any:
        """With `dtype`, it takes the same bits as that type."""
        needs_view = dtype is not None and self.type_name(dtype) != array.dtype.name
        return array.view(dtype) if needs_view else array

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype)

    def assign(self, out: Any, result: Any) -> None:
        if out is not result:
            out[...] = result

    def integers(self, value: Any, name: str, device: Device) -> Any:
        """Takes an array of this library or of NumPy's, or a list, to the `integer_module`."""
        given = np.asarray(value)
        check_integers(given, given.dtype.name, name)
        if given.dtype.name == "uint64":
            given = np.asarray(np.minimum(given, np.uint64(2**63 - 1)))
        return given.astype(np.int64, order="C")

    def place(self, integers: Any, device: Device) -> Any:
        """Puts their bytes where the job runs."""
        return integers

    def own(self, integers: Any, device: Device) -> Any:
        """Makes them a result for the caller."""
        return integers


def check_integers(array: Any, type_name: str, name: str) -> None:
    if 0 not in array.shape and not type_name.startswith(("int", "uint")):
        raise TypeError(f"{name} has dtype {type_name}; expected integers")


NUMPY = Library()
