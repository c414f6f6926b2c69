"""The one way in for every operation, whether it runs in this process or on a server."""

import sys
from typing import Any

import numpy as np

from sortwire._arrays import operands, outs
from sortwire._arrays.library import NUMPY, Library, Send
from sortwire._arrays.operands import Operand, array_of, is_tensor, library_of
from sortwire._arrays.options import Options
from sortwire._arrays.positions import Positions
from sortwire._columns.keys import KeyData
from sortwire._results import CarriedTopK, RaggedCarriedTopK, RaggedTopK, SortedByKey, TopK

# Whether each operation returns the keys, and whether it returns their indices.
_WANTS = {"sort": (True, False), "argsort": (False, True), "sort_by_key": (True, False), "topk": (True, True)}


def call(keys: Any, values: Any, by: Any, out: Any, options: Options, send: Send | None = None) -> Any:
    """`values` is a tuple of one entry, the caller's values, or is empty."""
    torch = sys.modules.get("torch")
    if torch and torch.compiler.is_dynamo_compiling() and (send or not _are_tensors((keys, values))):
        # torch.compile would otherwise take the NumPy code here for its own.
        return torch.compiler.disable(_call)(keys, values, by, out, options, send)
    is_alone = out is None and by is None and len(values) == 0 and not options.has_arrays()
    if is_alone and (library := library_of(keys)) and keys.ndim:
        # It needs no converting, and its results are of its own kind already.
        results, _ = library.sort([keys], [], options, _WANTS[options.operation], send)
        return TopK(*results) if len(results) == 2 else results[0]
    return _call(keys, values, by, out, options, send)


def _are_tensors(given: Any) -> bool:
    return all(_are_tensors(item) for item in given) if isinstance(given, tuple) else is_tensor(given)


def _call(keys: Any, values: Any, by: Any, out: Any, options: Options, send: Send | None) -> Any:
    wants = wants_keys, wants_indices = _WANTS[options.operation]
    key_columns, table = operands.of_keys(keys, by, options)
    first = key_columns[0]
    value_columns = operands.of_values(values[0], key_columns) if values else []
    columns = ([table] if table else key_columns) * wants_keys + value_columns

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
    if options.operation != "topk":
        return SortedByKey(*parts) if values else parts[0]
    if offsets is None:
        return CarriedTopK(*parts) if values else TopK(*parts)
    parts.append(first.answer(offsets))
    return RaggedCarriedTopK(*parts) if values else RaggedTopK(*parts)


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
    first = keys[0]
    is_converted = any(key.needs_converting() or key.place != first.place for key in keys)
    library, place = (NUMPY, (NUMPY, None)) if is_converted else (first.library, first.place)
    options = _with_counts_for(library, options)
    arrays, options = _converted(keys, options, send) if is_converted else ([k.array for k in keys], options)
    rank = len(first.shape)
    if all(not is_converted and c.place == place and 0 not in c.shape[rank:] for c in columns):
        values = [column.array for column in columns[len(keys) * wants[0] :]]
        direct = [t.array if t and t.place == place else None for t in targets] if any(targets) else []
        results, offsets = library.sort(arrays, values, options, wants, send, direct)
    else:
        (indices,), offsets = library.sort(arrays, [], options, (False, True), send)
        result_offsets, starts = (
            None if counts is None else NUMPY.integers(array_of(counts, "offsets"), "offsets", None)
            for counts in (offsets, options.offsets)
        )
        positions = Positions(np, library.to_numpy(indices), result_offsets, starts, first.shape, options)
        results = [column.take(positions) for column in columns] + [indices] * wants[1]
    if is_converted and wants[1]:
        results[-1] = first.counts_from(results[-1])
    return results, first.counts_from(offsets) if is_converted and offsets is not None else offsets


def _with_counts_for(library: Library, options: Options) -> Options:
    """A library reads offsets, lengths and each row's k from its own arrays, NumPy's, and lists."""
    for name in ("offsets", "lengths", "k") if options.has_arrays() else ():
        counts: Any = getattr(options, name)
        is_foreign = hasattr(counts, "__len__") and type(counts) not in (list, tuple, range, str, np.ndarray)
        if is_foreign and library_of(counts) is not library:
            counts = array_of(counts, name)
            options = options.changed(**{name: counts})
    return options


def _converted(keys: list[Operand], options: Options, send: Send | None) -> tuple[list[Any], Options]:
    """The keys as numbers and text in host memory. A key may become several, so the directions change too."""

    def argsort(parts: list[KeyData], descending: bool) -> Any:
        own = Options("argsort", descending, nans="greatest")
        return NUMPY.sort(parts, [], own, _WANTS["argsort"], send)[0][0]

    options.check()
    parts, directions = [], []
    for key, descends in zip(keys, options.directions(len(keys)), strict=True):
        for part in key.keys(options.axis_in(key.shape), argsort):
            part.shape = key.shape
            part.values = part.values.astype(part.values.dtype.newbyteorder("="), copy=False)
            # NaT is the least int64. Taking 1 from every key wraps it round to the greatest.
            if part.values.dtype.kind in "mM" and (options.nans == "greatest" or not descends):
                part.values = part.values.view(np.int64) - 1
            parts.append(part)
            directions.append(descends)
    return parts, options.changed(descending=directions)
