"""The job that a call comes to, for arrays of any library on any device."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sortwire import _c_api
from sortwire._arrays import where
from sortwire._arrays.job import BYTE, KEY_TYPES, Column, Grouping, Job, Order, Rows, Selection
from sortwire._arrays.options import INDEX_TYPES, TIES, Options, count_of
from sortwire._columns import scales
from sortwire._columns.keys import KeyData

if TYPE_CHECKING:
    from sortwire._arrays.library import Library

# It stands in the job for each column and result, whose memory a plan does not know.
_LATER = np.empty(0, BYTE)
_GROUP_NUMBERS = 6
# A float32 holds every average rank of a row this long.
_LONGEST_ROW = INDEX_TYPES | {"float32": 2**23, "float64": 2**52}


class Plan:
    """It reads no key and keeps none, so calls with the same shapes and options can share one.

    The job's rows lie along the last axis. Its results are the keys if they are wanted, then the values,
    then the indices if they are wanted, and then the job's group_results.
    """

    def __init__(
        self,
        library: "Library",
        keys: Sequence[Any],
        values: Sequence[Any],
        options: Options,
        wants: tuple[bool, bool],
        row_stride: int = 0,
    ) -> None:
        """`wants` says whether the keys are wanted, and whether the indices are."""
        options.check()
        self.library, self.device = library, library.device_of(keys[0])
        self._row_stride = row_stride
        self._shape = shape = tuple(keys[0].shape)
        self.axis, self.last_axis = options.axis_in(shape), len(shape) - 1
        batch = shape[: self.axis] + shape[self.axis + 1 :]
        rows = Rows(math.prod(batch), shape[self.axis])
        if options.offsets is not None:
            rows = self._ragged_rows(options.offsets)
        lengths = None if options.lengths is None else self._lengths(options.lengths, batch)
        self.job = job = Job([], rows, rows, Selection(lengths=lengths))
        self.result_size = math.prod(shape)
        if options.operation == "topk":
            self._select(options)
        if options.has_groups():
            self._group(keys, options)
        elif options.ties is not None:
            job.grouping = Grouping(ties=TIES[options.ties])
        self.is_flat = job.result_rows.offsets is not None
        self.has_unused_tail = options.max_k is not None
        # On a GPU, the C API wants room for the most that ragged rows could yield.
        self.room = self.result_size
        if self.is_flat and job.selection.is_top_k and self.device is not None:
            self.room = min(math.prod(shape), rows.count * job.result_rows.length)
        result_shape = (self.room,) if self.is_flat else (*batch, job.result_rows.length)

        # Each result's shape and type.
        self.results: list[tuple[tuple[int, ...], Any]] = []
        directions = [*options.directions(len(keys) - options.tested_count), *[None] * options.tested_count]
        for key, descends in zip(keys, directions, strict=True):
            job.columns.append(column := self._key_column(key, descends, options))
            if wants[0] and descends is not None:
                column.result = _LATER
                count = job.grouping.group_count
                self.results.append((result_shape if count is None else (count,), key.dtype))
        for value in values:
            trailing = tuple(value.shape[len(shape) :])
            job.columns.append(Column(_LATER, value.itemsize * math.prod(trailing), result=_LATER))
            self.results.append((result_shape + trailing, value.dtype))
        if wants[1]:
            self.results.append((result_shape, self._index_type(options)))
        self.allocators = [library.allocator(*result, self.device) for result in self.results]
        if job.grouping.columns:
            count = job.grouping.group_count
            counts = (rows.length + 1, 2) if count is None else (count + 1,)
            self.allocators += [library.count_allocator((each,), self.device) for each in counts]
        self._prepared: tuple[_c_api.PreparedJob, Callable[[], Any] | None] | None = None

    def prepared(self) -> tuple[_c_api.PreparedJob, Callable[[], Any] | None]:
        """The job for the C API, and what allocates its scratch if it needs any."""
        if self._prepared is None:
            library = self.library
            placed = self.job.with_small_arrays(lambda array: library.place(array, self.device))
            job = _c_api.PreparedJob(placed, math.prod(self._shape), self._row_stride, library.address_of)
            self._prepared = job, library.scratch_allocator(job, self.device)
        return self._prepared

    def _index_type(self, options: Options) -> Any:
        name, length = options.result_type(self.library.index_type(options)), self.job.rows.length
        if options.ties is not None and length >= _LONGEST_ROW[name]:
            raise ValueError(f"a row of {length} keys is too long for ranks of {name}; set jax_enable_x64")
        if length > _LONGEST_ROW[name]:
            raise ValueError(f"a row of {length} keys is too long for {name} indices; use int64")
        self.job.indices = np.empty(0, "uint32" if name == "int32" else name)
        return getattr(self.library.module, name)

    def _group(self, keys: Sequence[Any], options: Options) -> None:
        count = None if options.group_count is None else count_of(options.group_count, "count")
        if count is not None:
            check_counted(keys, self.library, count, options)
        ties = 0 if options.ties is None else _GROUP_NUMBERS
        self.job.grouping = Grouping(options.group_columns or len(keys), count, ties)
        self.job.result_rows, self.result_size = self.job.rows, self.job.rows.length

    def _key_column(self, key: Any, descends: bool | None, options: Options) -> Column:
        is_converted = isinstance(key, KeyData)
        name = key.type_name if is_converted else self.library.type_name(key.dtype)
        if not (key_type := KEY_TYPES.get(name.partition("[")[0])):
            raise TypeError(
                f"cannot sort {name}; expected keys that are bool, integers, floats of 8 to 64 bits, "
                "datetime64, timedelta64 or text"
            )
        order = Order(key_type, descends, options.nans == "greatest", options.nulls == "first")
        for i, condition in enumerate(options.where or ()):
            if condition.column == len(self.job.columns):
                scale = (is_converted and key.scale) or scales.of_type(name)
                order.tests += (where.test_of(condition, i, scale, key_type),)
        if not is_converted:
            return Column(_LATER, key.itemsize, order)
        return Column(_LATER, key.values.itemsize, order, None, key.text_offsets, key.packed_validity())

    def _ragged_rows(self, offsets: Any) -> Rows:
        starts = self.library.integers(offsets, "offsets", self.device)
        if len(self._shape) != 1 or starts.ndim != 1 or len(starts) == 0:
            raise ValueError(
                "ragged rows need 1-D keys, and 1-D offsets with one entry more than there are rows"
            )
        if (ends := (int(starts[0]), int(starts[-1]))) != (0, self._shape[0]):
            raise ValueError(
                f"offsets run from {ends[0]} to {ends[1]}; expected 0 to the number of keys, {self._shape[0]}"
            )
        if (falls := starts[1:] < starts[:-1]).any():
            i = int((falls * 1).argmax())
            raise ValueError(
                f"offsets[{i + 1}] is {starts[i + 1]}, less than offsets[{i}] = {starts[i]}; "
                "offsets must not decrease"
            )
        return Rows(len(falls), _greatest(starts[1:] - starts[:-1]), starts)

    def _lengths(self, lengths: Any, batch: tuple[int, ...]) -> Any:
        """Those on the keys' device stay there, unread."""
        counts = self.library.integers(lengths, "lengths", self.device)
        if tuple(counts.shape) not in (batch, (math.prod(batch),)):
            raise ValueError(f"lengths has shape {tuple(counts.shape)}; expected {batch}, one for each row")
        return counts.reshape(-1)

    def _select(self, options: Options) -> None:
        job, rows, size = self.job, self.job.rows, self.result_size
        start = min(count_of(options.start, "start"), rows.length)
        most = rows.length - start
        cap = None if options.max_k is None else min(count_of(options.max_k, "max_k"), size)
        if options.has_row_k():
            k = self.library.integers(options.k, "k", self.device).reshape(-1)
            if len(k) != rows.count:
                raise ValueError(f"k has {len(k)} entries; expected one for each of the {rows.count} rows")
            if cap is None and (k < 0).any():
                raise ValueError(f"k has the entry {int(k.min())}; expected 0 or more")
            k = kept = k.clip(0, most if cap is None else min(cap, most))
        else:
            k = min(count_of(options.k, "k"), most)
        job.selection = Selection(k, start, not options.is_sorted, job.selection.lengths)
        if rows.offsets is not None:
            kept = (rows.offsets[1:] - rows.offsets[:-1] - start).clip(min=0).clip(max=k)
        elif not options.has_row_k():
            job.result_rows, self.result_size = Rows(rows.count, k), rows.count * k
            return
        offsets = self.library.integer_module.concatenate((kept[:0].sum()[None], kept.cumsum(0)))
        if cap is None:
            job.result_rows, self.result_size = Rows(rows.count, _greatest(kept), offsets), int(offsets[-1])
        else:
            # The size must not depend on an array's contents.
            cap = min(cap, most) if rows.offsets is None else cap
            job.result_rows, self.result_size = Rows(rows.count, cap, offsets), min(size, rows.count * cap)


def check_counted(keys: Sequence[Any], library: "Library", count: int, options: Options) -> None:
    first = keys[0]
    name = first.type_name if isinstance(first, KeyData) else library.type_name(first.dtype)
    is_number = not isinstance(first, KeyData) or first.holds_numbers()
    if len(keys) != 1 or not is_number or not name.startswith(("int", "uint")):
        raise TypeError("count is for one column of integers; leave it out, to get the groups that there are")
    if options.directions(1) != [False]:
        raise ValueError("with count the groups ascend; leave out descending")
    if count > (most := min(int(np.iinfo(name).max) + 1, 2**40)):
        raise ValueError(f"count is {count}; with keys of {name} it can be at most {most}")


def _greatest(counts: Any) -> int:
    return int(counts.max()) if len(counts) else 0
