"""torch.ops.sortwire.order: the one operator that reaches the kernels, for every function and keyword."""

import contextvars
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortwire._arrays.library import Send
from sortwire._arrays.options import Options, count_of
from sortwire._arrays.where import Condition

_NAME = "sortwire::order"
# It returns the indices or the ranks, and the offsets of a ragged top-k or of groups.
torch.library.define(
    _NAME,
    "(Tensor[] keys, str operation, int[] descending, int dim, str nans, str index_type, Tensor? offsets, "
    "Tensor? lengths, SymInt? k, Tensor? k_tensor, SymInt start, Tensor? start_tensor, bool sorted, "
    "SymInt? max_k, bool is_k_in_range, int group_columns, SymInt? group_count, str ties, int tested_count, "
    "int[] tested, str comparisons, int[] constant_counts, SymInt[] integers, float[] reals) "
    "-> (Tensor, Tensor)",
    tags=(torch.Tag.pt2_compliant_tag,),
)
# A client's call sets this. A graph that has recorded the operator replays it in its own process.
_send: contextvars.ContextVar[Send | None] = contextvars.ContextVar("send", default=None)


class _Arguments(NamedTuple):
    keys: list[Tensor]
    operation: str
    descending: list[int]
    dim: int
    nans: str
    index_type: str
    offsets: Tensor | None
    lengths: Tensor | None
    k: Any
    k_tensor: Tensor | None
    start: Any
    start_tensor: Tensor | None
    is_sorted: bool
    max_k: Any
    is_k_in_range: bool
    group_columns: int
    group_count: Any
    ties: str
    tested_count: int
    # Each condition has an entry in these: its column, its comparison, and how many integers and then
    # reals its constants are. torch.jit.trace takes no list of both.
    tested: list[int]
    comparisons: str
    constant_counts: list[int]
    integers: list[Any]
    reals: list[Any]

    def options(self) -> Options:
        k = self.k if self.k_tensor is None else self.k_tensor
        start = self.start if self.start_tensor is None else self.start_tensor
        descending = self.descending if len(self.descending) > 1 else bool(self.descending[0])
        rows = self.offsets, self.lengths
        top: tuple[Any, ...] = k, start, self.is_sorted, self.max_k
        kinds, counts = (iter(self.integers), iter(self.reals)), iter(self.constant_counts)
        where = [
            Condition(i, sign, [x for kind in kinds for x in itertools.islice(kind, next(counts))])
            for i, sign in zip(self.tested, self.comparisons.split(","), strict=False)
        ]
        top += False, where or None, self.tested_count
        top += None, self.group_columns, self.group_count, self.ties or None
        return Options(self.operation, descending, self.dim, self.nans, "last", *rows, self.index_type, *top)


def as_tensor(value: Any, beside: Tensor) -> Tensor:
    return (
        value.to(beside.device) if isinstance(value, Tensor) else torch.as_tensor(value, device=beside.device)
    )


def _is_ragged_top_k(options: Options) -> bool:
    return options.operation == "topk" and (options.offsets is not None or options.has_row_k())


def _count(value: Any, name: str) -> Any:
    return value if value is None or isinstance(value, torch.SymInt) else count_of(value, name)


def _number_or_tensor(value: Any, name: str) -> tuple[Any, Tensor | None]:
    """A tracer would record a number that was read from a tensor as a constant."""
    if isinstance(value, Tensor):
        return 0, value
    # torch.compile takes NumPy's integers for arrays.
    if isinstance(value, np.ndarray):
        return 0, torch.as_tensor(value)
    return (value if isinstance(value, torch.SymInt) else min(count_of(value, name), 2**62)), None


def _conditions_of(options: Options) -> tuple[list[int], str, list[int], list[Any], list[Any]]:
    where = options.where or ()
    integers = [[x for x in each.constants if isinstance(x, (int, torch.SymInt))] for each in where]
    reals = [[x for x in each.constants if isinstance(x, (float, torch.SymFloat))] for each in where]
    counts = [len(kind[i]) for i in range(len(where)) for kind in (integers, reals)]
    if sum(counts) != sum([len(each.constants) for each in where]):
        raise TypeError(
            "a trace would record the constants of `where` once and for all; pass ints and floats"
        )
    comparisons = ",".join([each.comparison for each in where])
    columns = [each.column for each in where]
    return (
        columns,
        comparisons,
        counts,
        [x + 0 for xs in integers for x in xs],
        [x for xs in reals for x in xs],
    )


def call(keys: list[Tensor], options: Options, send: Send | None) -> tuple[Tensor, Tensor | None]:
    options.check()
    first = keys[0]
    offsets, lengths = [
        None if x is None else as_tensor(x, first) for x in (options.offsets, options.lengths)
    ]
    k: tuple[Any, Any] = None, None
    if options.operation == "topk":
        k = _number_or_tensor(as_tensor(options.k, first) if options.has_row_k() else options.k, "k")
    arguments = (
        [key.detach() for key in keys],
        options.operation,
        [int(descends) for descends in options.directions(len(keys) - options.tested_count)],
        options.axis_in(first.shape),
        options.nans,
        options.index_type(),
        offsets,
        lengths,
        *k,
        *_number_or_tensor(options.start, "start"),
        bool(options.is_sorted),
        _count(options.max_k, "max_k"),
        options.is_k_in_range,
        options.group_columns,
        _count(options.group_count, "count"),
        options.ties or "",
        options.tested_count,
        *_conditions_of(options),
    )
    token = _send.set(send) if send else None
    try:
        indices, result_offsets = torch.ops.sortwire.order.default(*arguments)
    finally:
        if token:
            _send.reset(token)
    return indices, result_offsets if _is_ragged_top_k(options) or options.has_groups() else None


def implement(argsort: Callable[[list[Tensor], Options, Send | None], tuple[list[Tensor], Any]]) -> None:
    def run(*given: Any) -> tuple[Tensor, Tensor]:
        arguments = _Arguments(*given)
        first, *others = arguments.keys
        if any((key.shape, key.device) != (first.shape, first.device) for key in others):
            raise ValueError("the key columns differ in shape or device; expected them all to be the same")
        (indices,), offsets = argsort(arguments.keys, arguments.options(), _send.get())
        if arguments.is_k_in_range and indices.shape[arguments.dim] != (k := arguments.options().k):
            raise ValueError(f"k is {k}; expected ranks within the length of the dimension")
        return indices, indices.new_empty(0, dtype=torch.int64) if offsets is None else offsets

    torch.library.impl(_NAME, ("cpu", "cuda"), run)


@torch.library.register_fake(_NAME)  # type: ignore[untyped-decorator]
def _shapes(*given: Any) -> tuple[Tensor, Tensor]:
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    arguments = _Arguments(*given)
    first, options = arguments.keys[0], arguments.options()
    shape, offset_count = list(first.shape), 0

    def kept(k: Any) -> Any:
        length = shape[arguments.dim]
        if isinstance(k, Tensor) or arguments.start_tensor is not None:
            return torch.library.get_ctx().new_dynamic_size()
        if arguments.is_k_in_range or statically_known_true(k + arguments.start <= length):
            return k
        return torch.sym_min(k, torch.sym_max(length - arguments.start, 0))

    if options.has_groups():
        offset_count = kept(first) if options.group_count is None else options.group_count + 1
        shape = [kept(first)] if options.operation == "topk" else shape
    elif _is_ragged_top_k(options):
        is_equal = options.offsets is None
        rows = math.prod(shape[: arguments.dim] + shape[arguments.dim + 1 :])
        rows = rows if is_equal else options.offsets.shape[0] - 1
        if options.max_k is None:
            size = kept(first)
        else:
            size = rows * kept(options.max_k) if is_equal else torch.sym_min(shape[0], rows * options.max_k)
        shape, offset_count = [size], rows + 1
    elif options.operation == "topk":
        shape[arguments.dim] = kept(options.k)
    indices = first.new_empty(shape, dtype=getattr(torch, options.result_type(arguments.index_type)))
    return indices, first.new_empty(offset_count, dtype=torch.int64)


def _batched(
    info: Any, dims: tuple[Any, ...], *given: Any
) -> tuple[tuple[Tensor, ...], tuple[int, int | None]]:
    def batch_first(x: Any, dim: Any) -> Any:
        if isinstance(x, list):
            return [batch_first(*pair) for pair in zip(x, dim or [None] * len(x), strict=True)]
        if not isinstance(x, Tensor):
            return x
        return x.expand(info.batch_size, *x.shape) if dim is None else x.movedim(dim, 0)

    def member(x: Any, i: int) -> Any:
        return (
            [member(item, i) for item in x] if isinstance(x, list) else x[i] if isinstance(x, Tensor) else x
        )

    batch = _Arguments(*map(batch_first, given, dims))
    order = torch.ops.sortwire.order.default
    has_counts = batch.offsets is not None or batch.k_tensor is not None or batch.start_tensor is not None
    if not has_counts and not batch.options().has_groups():
        lengths = None if batch.lengths is None else batch.lengths.reshape(-1)
        return order(*batch._replace(dim=batch.dim + 1, lengths=lengths)), (0, None)
    # Stacking fails unless the members' results have one shape.
    each = [order(*member(list(batch), i)) for i in range(info.batch_size)]
    return tuple(torch.stack(parts) for parts in zip(*each, strict=True)), (0, 0)


torch.library.register_vmap(_NAME, _batched)
