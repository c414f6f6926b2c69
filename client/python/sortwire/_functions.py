"""The four operations in the caller's process, where the data is. `Client` describes their keywords."""

from typing import Any, cast

import numpy as np

from sortwire import _c_api, _cuda
from sortwire._arrays.call import call
from sortwire._arrays.options import Options, count_of
from sortwire._results import SortedByKey
from sortwire._types import Axis, Columns, Counts, Directions, IndexType, Keys, Names, Nans, Nulls


def sort(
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
) -> Keys:
    """Returns the sorted keys."""
    options = Options("sort", descending, axis, nans, nulls, offsets, lengths)
    return cast(Keys, call(a, (), by, out, options))


def argsort(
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
) -> Any:
    """Returns the indices that sort the keys. They count from the start of their row."""
    options = Options("argsort", descending, axis, nans, nulls, offsets, lengths, index_dtype)
    return call(a, (), by, out, options)


def sort_by_key(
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
) -> SortedByKey:
    """Returns the sorted keys, and the values in the same order.

    `values` is an array of any type, or a tuple of them. Dimensions beyond the keys' own travel whole.
    """
    options = Options("sort_by_key", descending, axis, nans, nulls, offsets, lengths)
    return cast(SortedByKey, call(keys, (values,), None, out, options))


def topk(
    a: Columns,
    k: "int | np.integer[Any] | Counts",
    *,
    by: Names = None,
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
) -> Any:
    """Returns k keys of each sorted row, or as many as it has, and their indices, as a TopK.

    They are those from rank `start` on. With `sorted=False` they come in the order of their indices.
    With `offsets`, or with one k for each row, it is a RaggedTopK. `carry` takes values as `sort_by_key`
    does, and makes it a CarriedTopK or a RaggedCarriedTopK. `out` has no entry for the result's offsets.
    `max_k` caps each row's k and fixes the result's size, so that a k on a GPU is never read.
    """
    options = Options(
        "topk", largest, axis, nans, nulls, offsets, lengths, index_dtype, k, start, sorted, max_k
    )
    return call(a, () if carry is None else (carry,), by, out, options)


def load_kernels(device: int = 0) -> None:
    """Loads every kernel onto the GPU of this number now, so that no later call waits to load one."""
    with _cuda.using(count_of(device, "device")):
        _c_api.load_kernels()
