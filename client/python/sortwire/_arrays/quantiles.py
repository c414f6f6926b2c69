"""Quantiles: the keys at a few ranks of each row, and what lies between them.

Ranks count from 0 here. They are worked out on the host, in arrays of a line for each fraction and an entry
for each row.
"""

import math
import sys
from typing import Any

import numpy as np

from sortwire import _arrays
from sortwire._arrays import operands
from sortwire._arrays.call import argsort_by, with_counts_for
from sortwire._arrays.job import Array
from sortwire._arrays.library import NUMPY, Library, Send
from sortwire._arrays.operands import Operand, array_of, is_tensor
from sortwire._arrays.options import Options
from sortwire._arrays.plan import Plan
from sortwire._arrays.positions import Positions
from sortwire._columns.keys import KeyData

METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
# One sort takes about as long as this many selections.
MOST_SELECTIONS = 2


def quantiles(keys: Any, by: Any, q: Any, method: Any, options: Options, send: Send | None) -> Any:
    if (torch := sys.modules.get("torch")) and torch.compiler.is_dynamo_compiling():
        return torch.compiler.disable(quantiles)(keys, by, q, method, options, send)
    fractions = _fractions_of(q)
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method is {method!r}; expected one of {', '.join(map(repr, METHODS))}")
    (column, *others), _ = operands.of_keys(keys, by, options)
    if others or not column.shape:
        raise TypeError("quantile takes one column of keys, of one or more dimensions")
    rows = _Rows(column, options, send, fractions.size)
    places = fractions.reshape(-1, 1) * (rows.counts - 1).clip(min=0)
    if method in ("linear", "midpoint"):
        low, high = np.floor(places), np.ceil(places)
        weights = places - low if method == "linear" else (high - low) / 2
        below, above = rows.at(low, high)
        found = _between(below, above, weights)
    else:
        found = rows.at({"lower": np.floor, "higher": np.ceil, "nearest": np.rint}[method](places))[0]
    return rows.answer(found, (*fractions.shape, *rows.batch))


def _fractions_of(q: Any) -> Array:
    fractions = array_of(q, "q") if hasattr(q, "__len__") else np.asarray(q)
    if fractions.dtype.kind not in "iuf":
        raise TypeError(f"q is {q!r}; expected a fraction from 0 to 1, or an array of them")
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"q is {q!r}; expected fractions from 0 to 1, and not percentages")
    return fractions.astype(np.float64)


class _Rows:
    """They are read by rank. Keys come out as NumPy's, unless they have a gradient."""

    def __init__(self, column: Operand, options: Options, send: Send | None, rank_count: int) -> None:
        self._column, self._send = column, send
        self._axis = options.axis_in(column.shape)
        self._keys: Any = self._converted() if column.needs_converting() else column.array
        self._library: Library = NUMPY if isinstance(self._keys, KeyData) else column.library
        self._options = with_counts_for(self._library, options)
        missing = self._missing()
        # A GPU sorts while the host works out the ranks.
        self._ordered = self._in_order(self._options) if rank_count > MOST_SELECTIONS else None
        plan = Plan(self._library, [self._keys], [], self._options, (False, False))
        job = plan.job.with_small_arrays(self._library.to_numpy)
        self._starts = (
            np.arange(job.rows.count + 1) * job.rows.length if job.rows.offsets is None else job.rows.offsets
        )
        shape = column.shape
        self.batch = (
            shape[: self._axis] + shape[self._axis + 1 :] if job.rows.offsets is None else (job.rows.count,)
        )
        starts, lengths = self._starts[:-1], job.selection.lengths
        ends = self._starts[1:] if lengths is None else starts + lengths.clip(0, job.rows.length)
        # It has the number of each row's keys that are neither NaN nor null.
        self.counts = ends - starts
        if len(missing):
            self.counts -= missing.searchsorted(ends) - missing.searchsorted(starts)

    def at(self, *ranks: Array) -> list[Any]:
        """The last ranks are the first, or one more. A row with no keys gives any."""
        low = ranks[0].astype(np.int64)
        if not low.size or not self.counts.any():
            nothing = (
                self._small(self._keys.new_zeros(low.shape))
                if is_tensor(self._keys)
                else np.zeros(low.shape, self._dtype)
            )
            return [nothing] * len(ranks)
        is_uniform = self._options.offsets is None and self.counts.min() == self.counts.max()
        if self._ordered is not None or not is_uniform:
            ordered = (self._in_order(self._options) if self._ordered is None else self._ordered).reshape(-1)
            index = self._starts[:-1] + np.array(ranks, np.int64)
            return list(self._taken(ordered, index.clip(max=len(ordered) - 1)))
        found = []
        for start, end in zip(low[:, 0].tolist(), ranks[-1][:, 0].tolist(), strict=True):
            found.append(
                self._in_order(self._options.changed(operation="topk", k=int(end) + 1 - start, start=start))
            )
        return [self._small(self._library.module.stack([each[:, i] for each in found])) for i in (0, -1)]

    def answer(self, found: Any, shape: tuple[int, ...]) -> Any:
        """Floats get the keys' own type. A row with no keys gets NaN."""
        is_float = "float" in self._library.type_name(self._dtype)
        if (is_empty := self.counts == 0).any():
            name = str(found.dtype)
            if name.startswith(("int", "uint", "bool")):
                raise ValueError(
                    f'row {is_empty.argmax()} has no keys, and {name} has no NaN; use method="linear"'
                )
            if is_tensor(found):
                found = found.masked_fill(_beside(found, is_empty), math.nan)
            else:
                found[:, is_empty] = "NaT" if found.dtype.kind in "mM" else math.nan
        found = found.reshape(shape)
        if is_tensor(self._keys):
            found = found if is_tensor(found) else sys.modules["torch"].from_numpy(found)
            return found.to(self._dtype if is_float else found.dtype).to(self._keys.device)
        found = self._column.counts_from(found.astype(self._dtype) if is_float else found)
        return self._column.answer(found) if shape or self._column.library is not NUMPY else found[()]

    @property
    def _dtype(self) -> Any:
        return (self._keys.values if isinstance(self._keys, KeyData) else self._keys).dtype

    def _converted(self) -> KeyData:
        keys, *others = self._column.keys(self._axis, argsort_by(self._send))
        if others or not (keys.holds_numbers() or (keys.values.dtype.kind in "mM" and keys.scale is None)):
            raise TypeError(
                "quantile takes numbers, or NumPy's times; for other keys at a rank, use topk(start=...)"
            )
        if keys.values.dtype.kind in "mM":
            keys.only_where(~np.isnat(keys.values))
        keys.values = keys.values.astype(keys.values.dtype.newbyteorder("="), copy=False)
        keys.shape = self._column.shape
        return keys

    def _missing(self) -> Array:
        """The positions of the NaNs and the nulls, with the rows end to end."""
        keys, library = self._keys, self._library
        if isinstance(keys, KeyData):
            is_missing = keys.values != keys.values
            if (validity := keys.packed_validity()) is not None:
                is_missing |= np.unpackbits(validity, count=len(keys), bitorder="little") == 0
            return np.flatnonzero(is_missing)
        if "float" not in library.type_name(keys.dtype) or 0 in keys.shape:
            return np.empty(0, np.int64)
        # The greatest key is quick to find, and is NaN if any is.
        if keys.itemsize > 1 and not library.to_numpy(library.module.isnan(keys.max())):
            return np.empty(0, np.int64)
        return np.flatnonzero(np.moveaxis(library.to_numpy(library.module.isnan(keys)), self._axis, -1))

    def _in_order(self, options: Options) -> Any:
        """The sorted or selected keys, with a line for each row unless those are ragged."""
        keys, library = self._keys, self._library
        is_converted = isinstance(keys, KeyData)
        (found,), _ = library.sort([keys], [], options, (not is_converted, is_converted), self._send)
        is_ragged = options.offsets is not None
        if not is_ragged:
            found = library.module.moveaxis(found, self._axis, -1)
            found = found.reshape(math.prod(found.shape[:-1]), found.shape[-1])
        if not is_converted:
            return found
        if not is_ragged:
            return np.take_along_axis(keys.values.reshape(len(found), keys.shape[self._axis]), found, 1)
        starts = np.asarray(options.offsets, np.int64)
        return keys.values[found + starts[:-1].repeat(np.diff(starts))]

    def _taken(self, keys: Any, index: Array) -> Any:
        if not is_tensor(keys):
            return self._small(keys[index])
        positions = Positions(np, index.reshape(-1), None, None, keys.shape, Options("sort"))
        return self._small(self._library.take(keys, positions)).reshape(index.shape)

    def _small(self, keys: Any) -> Any:
        if is_tensor(keys) and _arrays.tensors.has_gradient(keys):
            return keys
        # NumPy lacks some of torch's narrow floats.
        is_narrow = is_tensor(keys) and keys.is_floating_point() and keys.itemsize < 4
        return np.array(self._library.to_numpy(keys.float() if is_narrow else keys))


def _cast(keys: Any, dtype: Any) -> Any:
    return keys.to(dtype) if is_tensor(keys) else keys.astype(dtype)


def _beside(keys: Any, array: Array) -> Any:
    return (
        sys.modules["torch"].from_numpy(array).to(keys.device, non_blocking=True)
        if is_tensor(keys)
        else array
    )


def _between(low: Any, high: Any, weights: Array) -> Any:
    """It rounds as NumPy does. Where NumPy would subtract infinities and give NaN, it gives the limit."""
    module = sys.modules["torch"] if is_tensor(low) else np
    if module is np and low.dtype.kind in "mM":
        return low + (high - low) * weights
    low, high, weight = _cast(low, module.float64), _cast(high, module.float64), _beside(low, weights)
    with np.errstate(invalid="ignore", over="ignore"):
        gap, rest = high - low, 1 - weight
        near = module.where(weight < 0.5, low + gap * weight, high - gap * rest)
        return module.where(
            module.isfinite(gap), near, module.where(low == high, low, low * rest + high * weight)
        )
