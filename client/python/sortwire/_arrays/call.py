"""The one way in for every operation, whether it runs in this process or on a server."""

import copy
import itertools
import sys
from typing import Any

import numpy as np

from sortwire._arrays import operands, outs, where
from sortwire._arrays.job import Array
from sortwire._arrays.library import NUMPY, Library, Send
from sortwire._arrays.operands import Operand, array_of, is_tensor, library_of
from sortwire._arrays.options import Options
from sortwire._arrays.positions import Positions, unused_index
from sortwire._arrays.where import Condition
from sortwire._columns.keys import Argsort, KeyData
from sortwire._results import CarriedTopK, Groups, RaggedCarriedTopK, RaggedTopK, SortedByKey, TopK

# Whether each operation returns the keys, and whether it returns their indices.
_WANTS = {"sort": (True, False), "argsort": (False, True), "sort_by_key": (True, False), "topk": (True, True)}
_WANTS |= {"group": (True, True), "rank": (False, True)}


def call(keys: Any, values: Any, by: Any, out: Any, options: Options, send: Send | None = None) -> Any:
    """`values` is a tuple of one entry, the caller's values, or is empty."""
    torch = sys.modules.get("torch")
    if (
        torch
        and torch.compiler.is_dynamo_compiling()
        and (send or not _are_tensors((keys, values, _other_columns(options))))
    ):
        # torch.compile would otherwise take the NumPy code here for its own.
        return torch.compiler.disable(_call)(keys, values, by, out, options, send)
    is_alone = out is None and by is None and len(values) == 0 and not options.has_arrays()
    if is_alone and (library := library_of(keys)) and keys.ndim:
        # It needs no converting, and its results are of its own kind already.
        results, offsets = library.sort([keys], [], options, _WANTS[options.operation], send)
        if offsets is not None:
            return Groups(results[0], offsets, results[1])
        return TopK(*results) if len(results) == 2 else results[0]
    return _call(keys, values, by, out, options, send)


def _other_columns(options: Options) -> tuple[Any, ...]:
    tested = () if options.where is None else tuple(each.column for each in where.parse(options.where))
    return tested if options.group_by is None else (tested, options.group_by)


def _are_tensors(given: Any) -> bool:
    return all(_are_tensors(item) for item in given) if isinstance(given, tuple) else is_tensor(given)


def _call(keys: Any, values: Any, by: Any, out: Any, options: Options, send: Send | None) -> Any:
    wants = wants_keys, wants_indices = _WANTS[options.operation]
    key_columns, table = operands.of_keys(keys, by, options)
    first = key_columns[0]
    value_columns = operands.of_values(values[0], key_columns) if values else []
    returned = key_columns if table is None else [table.only(by) if options.operation == "group" else table]
    columns = returned * wants_keys + value_columns
    if options.group_by is not None:
        if out is not None:
            raise ValueError("with group_by the result's size depends on the keys; leave out `out`")
        groups = operands.of_group_by(options.group_by, key_columns, table, options)
        directions = [False] * len(groups) + options.directions(len(key_columns))
        options = options.changed(descending=directions, group_by=None, group_columns=len(groups))
        key_columns = groups + key_columns
    if options.where is not None:
        options = options.changed(
            where=_with_operands(where.parse(options.where), key_columns, table) or None
        )

    # The caller has these three parts in this order, and the job has the indices last.
    part_count = wants_keys + wants_indices + len(values)
    part_outs = [out] if part_count == 1 else outs.entries_of(out, part_count)
    given = outs.entries_like(keys, part_outs[0]) if wants_keys else []
    given += outs.entries_like(values[0], part_outs[-1]) if values else []
    given += [part_outs[int(wants_keys)]] if wants_indices else []
    targets = outs.targets_of(given)
    if wants_indices and (target := targets[-1]) and options.index_dtype is None:
        options = options.changed(index_dtype=target.library.type_name(target.array.dtype))

    if is_scalar := len(first.shape) == 0:
        for column in key_columns + value_columns:
            column.array, column.shape = column.array[None], (1, *column.shape)
    results, offsets = _run(key_columns, columns, wants, [] if is_scalar else targets, options, send)
    # A tensor of no dimensions stays one, as in torch. NumPy's own answer has one dimension.
    if is_scalar and is_tensor(first.array) and offsets is None and results[0].shape[0] == 1:
        results = [result[0, ...] for result in results]

    outs.fill(targets, results)
    each = zip(columns + [first] * wants_indices, results, given, strict=True)
    answers = [column.answer(result) if own is None else own for column, result, own in each]
    key_count = len(columns) - len(value_columns)
    parts = [_like(keys, answers[:key_count])] if wants_keys else []
    parts += answers[len(columns) :]
    parts += [_like(values[0], answers[key_count : len(columns)])] if values else []
    if options.operation == "group":
        return Groups(parts[0], first.answer(offsets), parts[1])
    if options.operation != "topk":
        return SortedByKey(*parts) if values else parts[0]
    if offsets is None:
        return CarriedTopK(*parts) if values else TopK(*parts)
    parts.append(first.answer(offsets))
    return RaggedCarriedTopK(*parts) if values else RaggedTopK(*parts)


def _with_operands(
    conditions: list[Condition], keys: list[Operand], table: operands.Table | None
) -> list[Condition]:
    known = list(keys)
    for i, condition in enumerate(conditions):
        known.append(operands.of_condition(condition.column, f"where[{i}]", known, table))
    return [Condition(known[len(keys) + i], c.comparison, c.constants) for i, c in enumerate(conditions)]


def _like(given: Any, answers: list[Any]) -> Any:
    return tuple(answers) if isinstance(given, tuple) else answers[0]


def _run(
    keys: list[Operand],
    columns: list[Operand],
    wants: tuple[bool, bool],
    targets: list[Operand | None],
    options: Options,
    send: Send | None,
) -> tuple[list[Any], Any]:
    """Returns each column's result, then the indices if they are wanted; and any offsets.

    The job moves the columns if they all lie with its keys. Otherwise they are taken by its indices.
    """
    first, key_count = keys[options.group_columns], len(keys) - options.group_columns
    tested = [condition.column for condition in options.where or ()]
    is_converted = any(key.needs_converting() or key.place != first.place for key in keys + tested)
    library, place = (NUMPY, (NUMPY, None)) if is_converted else (first.library, first.place)
    options = with_counts_for(library, options)
    if is_converted:
        arrays, options = _converted(keys, tested, options, argsort_by(send))
    else:
        arrays, options = _with_tested([k.array for k in keys], [column.array for column in tested], options)
    rank = len(first.shape)
    if all(not is_converted and c.place == place and 0 not in c.shape[rank:] for c in columns):
        values = [column.array for column in columns[key_count * wants[0] :]]
        direct = [t.array if t and t.place == place else None for t in targets] if any(targets) else []
        results, offsets = library.sort(arrays, values, options, wants, send, direct)
    elif options.group_count is not None:
        (indices,), offsets = library.sort(arrays, [], options, (False, True), send)
        results = [first.counts_from(np.arange(len(offsets) - 1, dtype=arrays[0].values.dtype)), indices]
    else:
        (indices,), offsets = library.sort(arrays, [], options, (False, True), send)
        result_offsets, starts = (
            None if counts is None else NUMPY.integers(array_of(counts, "offsets"), "offsets", None)
            for counts in (offsets, options.offsets)
        )
        order = library.to_numpy(indices)
        if tested and not options.has_groups() and not all(column.has_slots for column in columns):
            order, result_offsets = _without_unused(order, result_offsets)
            device, options = library.device_of(indices), options.changed(where=None)
            indices = library.from_numpy(order, device)
            offsets = None if result_offsets is None else library.from_numpy(result_offsets, device)
        positions = Positions(np, order, result_offsets, starts, first.shape, options)
        results = [column.take(positions) for column in columns] + [indices] * wants[1]
    if is_converted and wants[1]:
        results[-1] = first.counts_from(results[-1])
    return results, first.counts_from(offsets) if is_converted and offsets is not None else offsets


def _without_unused(indices: Array, offsets: Array | None) -> tuple[Array, Array | None]:
    is_used = indices != unused_index(indices)
    return indices[is_used], None if offsets is None else np.concatenate(([0], is_used.cumsum()))[offsets]


def _with_tested(keys: list[Any], tested: list[Any], options: Options) -> tuple[list[Any], Options]:
    """Adds each condition's column to the keys unless it is among them, and has the condition number it."""
    if not tested:
        return keys, options
    columns, conditions = list(keys), []
    for column, condition in zip(tested, options.where, strict=True):
        numbers = [i for i, known in enumerate(columns) if known is column]
        conditions.append(Condition([*numbers, len(columns)][0], condition.comparison, condition.constants))
        columns += [] if numbers else [column]
    return columns, options.changed(where=conditions, tested_count=len(columns) - len(keys))


def with_counts_for(library: Library, options: Options) -> Options:
    """A library reads offsets, lengths and each row's k from its own arrays, NumPy's, and lists."""
    for name in ("offsets", "lengths", "k") if options.has_arrays() else ():
        counts: Any = getattr(options, name)
        is_foreign = hasattr(counts, "__len__") and type(counts) not in (list, tuple, range, str, np.ndarray)
        if is_foreign and library_of(counts) is not library:
            counts = array_of(counts, name)
            options = options.changed(**{name: counts})
    return options


def argsort_by(send: Send | None) -> Argsort:
    def argsort(parts: list[KeyData], descending: bool) -> Any:
        own = Options("argsort", descending, nans="greatest")
        return NUMPY.sort(parts, [], own, _WANTS["argsort"], send)[0][0]

    return argsort


def _converted(
    keys: list[Operand], tested: list[Operand], options: Options, argsort: Argsort
) -> tuple[list[Any], Options]:
    """The keys as numbers and text in host memory. A key may become several, so the directions change too."""
    options.check()
    shape = keys[0].shape
    axis = options.axis_in(shape)
    parts_of = {key: key.keys(axis, argsort) for key in dict.fromkeys(keys + tested)}
    compared = {key: key.tested(parts_of[key], axis, argsort) for key in dict.fromkeys(tested)}
    for part in itertools.chain(*parts_of.values(), compared.values()):
        part.shape = shape
        part.values = part.values.astype(part.values.dtype.newbyteorder("="), copy=False)
    parts, directions = [], []
    for key, descends in zip(keys, options.directions(len(keys)), strict=True):
        for part in parts_of[key]:
            parts.append(part)
            directions.append(descends)
            # NaT is the least int64. Taking 1 from every key wraps it round to the greatest.
            if part.values.dtype.kind in "mM" and (options.nans == "greatest" or not descends):
                parts[-1] = copy.copy(part)
                parts[-1].values = part.values.view(np.int64) - 1
    group_columns = sum(len(parts_of[key]) for key in keys[: options.group_columns])
    options = options.changed(descending=directions, group_columns=group_columns)
    return _with_tested(parts, [compared[key] for key in tested], options)
