"""The four operations in the caller's process, where the data is. `Client` describes their keywords."""

from typing import Any, cast

import numpy as np

from sortwire import _c_api
from sortwire._arrays import dlpack_plan
from sortwire._arrays.columns import keyed
from sortwire._arrays.host_plan import HostPlan
from sortwire._arrays.job import KEY_TYPES, Job, Top
from sortwire._arrays.operand import columns_in, has_gradient, is_tensor
from sortwire._arrays.plan import Plan, Runner
from sortwire._results import CarriedTopK, RaggedTopK, SortedByKey, TopK
from sortwire._types import Columns, Counts, Directions, IndexType, Keys, Names, Nans, Nulls

_ARRAY_KEY_TYPES = {np.dtype(code): KEY_TYPES[np.dtype(code).name] for code in "?bBhHiIlLefd"}


def sort(
    a: Keys,
    *,
    by: Names = None,
    descending: Directions = False,
    axis: int = -1,
    offsets: "Counts | None" = None,
    lengths: "Counts | None" = None,
    nans: Nans = "last",
    nulls: Nulls = "last",
    out: "Keys | None" = None,
) -> Keys:
    """Returns the sorted keys."""
    if (
        offsets is None is lengths is out is by
        and nulls == "last"
        and (plain := _plain_call(a, None, descending, axis, nans, True, False))
    ):
        return cast(Keys, plain[0])
    if by is None and _need_gradients(a):
        return cast(
            Keys,
            sort_by_key(
                a,
                (),
                descending=descending,
                axis=axis,
                offsets=offsets,
                lengths=lengths,
                nans=nans,
                nulls=nulls,
                out=cast(Any, out),
            ).keys,
        )
    plan, run = _begin(keyed(a, by), descending, axis, offsets, lengths, nans, nulls)
    return cast(Keys, plan.sort(run, out))


def argsort(
    a: Columns,
    *,
    by: Names = None,
    descending: Directions = False,
    axis: int = -1,
    offsets: "Counts | None" = None,
    lengths: "Counts | None" = None,
    nans: Nans = "last",
    nulls: Nulls = "last",
    index_dtype: IndexType = None,
    out: Any = None,
) -> Any:
    """Returns the indices that sort the keys. They count from the start of their row."""
    if (
        offsets is None is lengths is out is index_dtype is by
        and nulls == "last"
        and (plain := _plain_call(a, None, descending, axis, nans, False, True))
    ):
        return plain[1]
    plan, run = _begin(keyed(a, by), descending, axis, offsets, lengths, nans, nulls)
    return plan.argsort(run, index_dtype, out)


def sort_by_key(
    keys: Columns,
    values: Columns,
    *,
    descending: Directions = False,
    axis: int = -1,
    offsets: "Counts | None" = None,
    lengths: "Counts | None" = None,
    nans: Nans = "last",
    nulls: Nulls = "last",
    out: tuple[Any, Any] | None = None,
) -> SortedByKey:
    """Returns the sorted keys, and the values in the same order.

    `values` is an array of any type, or a tuple of them. Dimensions beyond the keys' own travel whole.
    """
    plan, run = _begin(keys, descending, axis, offsets, lengths, nans, nulls)
    if not _need_gradients(keys, values):
        return plan.sort_by_key(run, values, out)
    from sortwire._arrays.gradients import positions_for, reattached

    positions = positions_for(keys, out)
    sorted_keys, (moved, *rest) = plan.sort_by_key(run, (positions, *_as_tuple(values)))
    results = (sorted_keys, tuple(rest) if isinstance(values, tuple) else rest[0])
    return SortedByKey(*reattached((keys, values), results, positions, moved))


def topk(
    a: Columns,
    k: "int | np.integer[Any] | Counts",
    *,
    by: Names = None,
    largest: Directions = True,
    sorted: bool = True,
    start: int = 0,
    axis: int = -1,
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
    """
    top: Any = k, start, sorted
    is_plain = (
        offsets is None is lengths is out is index_dtype is carry is by
        and nulls == "last"
        and type(sorted) is bool
    )
    is_plain = is_plain and type(k) is int is type(start) and 0 <= k | start < 2**63
    if is_plain and (plain := _plain_call(a, top, largest, axis, nans, True, True)):
        return TopK(*plain)
    plan, run = _begin(keyed(a, by), largest, axis, offsets, lengths, nans, nulls)
    if not _need_gradients(a, carry):
        return plan.topk(run, top, index_dtype, carry, out)
    from sortwire._arrays.gradients import positions_for, reattached

    positions = positions_for(a, out)
    best = plan.topk(run, top, index_dtype, (positions, *(() if carry is None else _as_tuple(carry))))
    moved, *rest = best.carried
    values = reattached(a, best.values, positions, moved)
    if carry is None:
        return (
            TopK(values, best.indices)
            if isinstance(best, CarriedTopK)
            else RaggedTopK(values, best.indices, best.offsets)
        )
    carried = reattached(carry, tuple(rest) if isinstance(carry, tuple) else rest[0], positions, moved)
    return best._replace(values=values, carried=carried)


def _plain_call(
    a: Any, top: Top | None, descends: Any, axis: Any, nans: Any, wants_keys: bool, wants_indices: bool
) -> Any:
    """The usual call needs no plan, which would take longer than a small sort. None for any other."""
    if (
        type(descends) is not bool
        or type(axis) is not int
        or type(nans) is not str
        or nans not in ("last", "greatest")
    ):
        return None
    if type(a) is not np.ndarray:
        if not is_tensor(a):
            return None
        import sortwire.torch

        return sortwire.torch._plain_call(
            a, top, axis, descends, nans == "greatest", wants_keys, wants_indices
        )
    key_type = _ARRAY_KEY_TYPES.get(a.dtype)
    if not (key_type and axis == -1 and a.ndim and a.flags.c_contiguous and a.flags.aligned):
        return None
    order = key_type, descends, nans == "greatest"
    prepared = _c_api.PreparedJob(a.shape, 0, top, order, wants_keys, wants_indices)
    values = np.empty(prepared.result_shape, a.dtype) if wants_keys else None
    indices = np.empty(prepared.result_shape, np.int64) if wants_indices else None
    if not prepared.is_empty:
        _c_api.run_on_host(prepared.at(*(0 if x is None else x.ctypes.data for x in (a, values, indices))))
    return values, indices


def _begin(
    keys: Any, descending: Any, axis: int, offsets: Any, lengths: Any, nans: str, nulls: str
) -> tuple[Plan[Any], Runner]:
    first = keys[0] if isinstance(keys, tuple) and keys else keys
    plan_type: Any = dlpack_plan.plan_type_of(first)
    if is_tensor(first) and first.is_cuda:
        from sortwire._arrays.torch_plan import TorchPlan

        plan_type = TorchPlan
    plan: Any = (plan_type or HostPlan)(keys, descending, axis, offsets, lengths, nans, nulls)
    return plan, plan.enqueue if plan_type else _run_on_host


def _run_on_host(job: Job) -> None:
    # A view of the caller's bytes may start anywhere.
    for column in job.columns:
        if column.order and column.data.ctypes.data % column.width:
            column.data = column.data.copy()
    _c_api.run_on_host(_c_api.struct_of(job, lambda array: array.ctypes.data))


def _need_gradients(*arguments: Any) -> bool:
    return any(map(has_gradient, columns_in(arguments)))


def _as_tuple(columns: Any) -> tuple[Any, ...]:
    return columns if isinstance(columns, tuple) else (columns,)
