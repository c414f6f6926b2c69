"""The operations, which the functions run in this process and `Client` runs on a server."""

from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np

from sortwire import _c_api, _cuda
from sortwire._arrays.call import call
from sortwire._arrays.library import Send
from sortwire._arrays.options import Options, count_of
from sortwire._arrays.quantiles import quantiles
from sortwire._results import Groups, SortedByKey
from sortwire._types import (
    Axis,
    Columns,
    Counts,
    Directions,
    IndexType,
    Keys,
    Metadata,
    Method,
    Names,
    Nans,
    Nulls,
    Ties,
    Where,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CallOptions(TypedDict, total=False):
    """Only a client takes these."""

    timeout: float | None
    metadata: Metadata


class Operations:
    """Sorts in this process, where the data is.

    The operations take lists, arrays of NumPy, torch, CuPy and JAX, or columns of Arrow, pandas and Polars,
    and answer in kind. A tuple of them is several key columns, compared first column first. Every sort is
    stable. These keywords are common to them:

    by: For a table: the name of its key column, or a list of names. Only those columns travel.
    descending, largest: The direction; or one for each key column.
    axis: The axis to sort along. With one, a table that has no `by` is a 2-D array.
    offsets: For 1-D keys that hold ragged rows: rows + 1 entries, from 0 to the number of keys.
    lengths: For padded rows: how many of each one's first keys count. Unused slots get index -1, and zeros.
    nans: NaN and NaT come "last" in both directions, or count as "greatest", as in torch.
    nulls: Nulls come "last" in both directions, after NaNs, or "first".
    index_dtype: int64, int32 or uint32. By default that of `out`, or else int64.
    out: Where to put the result; or a tuple like the result, with None for any part to allocate.
    """

    def sort(
        self,
        a: Keys,
        *,
        by: Names = None,
        descending: Directions = False,
        axis: Axis = "last",
        offsets: "Counts | None" = None,
        lengths: "Counts | None" = None,
        nans: Nans = "last",
        nulls: Nulls = "last",
        out: "Keys | None" = None,
        **call_options: "Unpack[CallOptions]",
    ) -> Keys:
        """Returns the sorted keys."""
        options = Options("sort", descending, axis, nans, nulls, offsets, lengths)
        return cast(Keys, call(a, (), by, out, options, self._sender(**call_options)))

    def argsort(
        self,
        a: Columns,
        *,
        by: Names = None,
        descending: Directions = False,
        axis: Axis = "last",
        offsets: "Counts | None" = None,
        lengths: "Counts | None" = None,
        nans: Nans = "last",
        nulls: Nulls = "last",
        index_dtype: IndexType = None,
        out: Any = None,
        **call_options: "Unpack[CallOptions]",
    ) -> Any:
        """Returns the indices that sort the keys. They count from the start of their row."""
        options = Options("argsort", descending, axis, nans, nulls, offsets, lengths, index_dtype)
        return call(a, (), by, out, options, self._sender(**call_options))

    def sort_by_key(
        self,
        keys: Columns,
        values: Columns,
        *,
        descending: Directions = False,
        axis: Axis = "last",
        offsets: "Counts | None" = None,
        lengths: "Counts | None" = None,
        nans: Nans = "last",
        nulls: Nulls = "last",
        out: tuple[Any, Any] | None = None,
        **call_options: "Unpack[CallOptions]",
    ) -> SortedByKey:
        """Returns the sorted keys, and the values in the same order.

        `values` is an array of any type, or a tuple of them. Dimensions beyond the keys' own travel whole.
        """
        options = Options("sort_by_key", descending, axis, nans, nulls, offsets, lengths)
        return cast(SortedByKey, call(keys, (values,), None, out, options, self._sender(**call_options)))

    def topk(
        self,
        a: Columns,
        k: "int | np.integer[Any] | Counts",
        *,
        by: Names = None,
        where: Where = None,
        group_by: "Columns | Names" = None,
        largest: Directions = True,
        sorted: bool = True,
        start: int = 0,
        max_k: int | None = None,
        axis: Axis = "last",
        offsets: "Counts | None" = None,
        lengths: "Counts | None" = None,
        nans: Nans = "last",
        nulls: Nulls = "last",
        index_dtype: IndexType = None,
        carry: "Columns | None" = None,
        out: tuple[Any, ...] | None = None,
        **call_options: "Unpack[CallOptions]",
    ) -> Any:
        """Returns k keys of each sorted row, or as many as it has, and their indices, as a TopK.

        They are those from rank `start` on. With `sorted=False` they come in the order of their indices.
        With `offsets`, or with one k for each row, it is a RaggedTopK. `carry` takes values as `sort_by_key`
        does, and makes it a CarriedTopK or a RaggedCarriedTopK. `out` has no entry for the result's offsets.
        `max_k` caps each row's k and fixes the result's size, so that a k on a GPU is never read.

        Only the keys that meet all the conditions of `where` count. Each has a table's column by name, or an
        array; then ==, !=, <, <=, >, >=, in or not in; and then a constant, or a list of them. If too few
        keys are left, an array's result has unused slots, and a table's has fewer rows.

        `group_by` has a table's columns by name, or else key columns of its own. Each group of keys that tie
        in those then gives k, and is a row of a RaggedTopK. Groups ascend. Indices count through them all.
        """
        options = Options(
            "topk",
            largest,
            axis,
            nans,
            nulls,
            offsets,
            lengths,
            index_dtype,
            k,
            start,
            sorted,
            max_k,
            False,
            where,
            0,
            group_by,
        )
        return call(a, () if carry is None else (carry,), by, out, options, self._sender(**call_options))

    def group(
        self,
        a: Columns,
        *,
        by: Names = None,
        count: int | None = None,
        descending: Directions = False,
        nans: Nans = "last",
        nulls: Nulls = "last",
        index_dtype: IndexType = None,
        **call_options: "Unpack[CallOptions]",
    ) -> Groups:
        """Returns the distinct keys of one row in order, where each one's entries start, and the argsort.

        With `count`, the keys are integers and the groups are 0 to count - 1, empty ones too. Other keys
        follow `offsets[count]`, in the order of their indices. The shapes are then known without the keys.
        """
        options = Options(
            "group", descending, "last", nans, nulls, index_dtype=index_dtype, group_count=count
        )
        return cast(Groups, call(a, (), by, None, options, self._sender(**call_options)))

    def rank(
        self,
        a: Columns,
        ties: Ties = "average",
        *,
        by: Names = None,
        descending: Directions = False,
        axis: Axis = "last",
        offsets: "Counts | None" = None,
        lengths: "Counts | None" = None,
        nans: Nans = "last",
        nulls: Nulls = "last",
        **call_options: "Unpack[CallOptions]",
    ) -> Any:
        """Returns each key's rank in its row, from 1: as float64 for "average", and otherwise as int64.

        Keys that tie get the "average", "min" or "max" of their places; or one "dense" rank, with no gap
        after it; or each its own "ordinal" place. A key that `lengths` leaves out gets NaN, or -1.
        """
        options = Options("rank", descending, axis, nans, nulls, offsets, lengths, ties=ties)
        return call(a, (), by, None, options, self._sender(**call_options))

    def quantile(
        self,
        a: Columns,
        q: Any,
        method: Method = "linear",
        *,
        by: Names = None,
        axis: Axis = "last",
        offsets: "Counts | None" = None,
        lengths: "Counts | None" = None,
        **call_options: "Unpack[CallOptions]",
    ) -> Any:
        """Returns each row's quantiles, as NumPy's `nanquantile` does. It skips nulls as well as NaNs.

        `q` is a fraction from 0 to 1, or an array of them, whose dimensions come first in the result.
        """
        options = Options("sort", False, axis, "last", "last", offsets, lengths)
        return quantiles(a, by, q, method, options, self._sender(**call_options))

    def _sender(self, **unknown: Any) -> Send | None:
        if unknown:
            raise TypeError(f"unexpected keyword argument {next(iter(unknown))!r}")
        return None


_here = Operations()
sort, argsort, sort_by_key, topk = _here.sort, _here.argsort, _here.sort_by_key, _here.topk
group, rank, quantile = _here.group, _here.rank, _here.quantile


def load_kernels(device: int = 0) -> None:
    """Loads every kernel onto the GPU of this number now, so that no later call waits to load one."""
    with _cuda.using(count_of(device, "device")):
        _c_api.load_kernels()
