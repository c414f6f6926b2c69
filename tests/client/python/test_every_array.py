"""Every library, type, layout and slicing with every function, beside that library's own stable sort."""

import importlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import sortwire
import torch

TYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]
LAYOUTS = {
    "plain": lambda a: a,
    "stepped": lambda a: a[:, ::2],
    "inner rows": lambda a: a[1:, 3:-2],
    "one column": lambda a: a[:, 1],
    "transposed": lambda a: a.T,
    "transposed and sliced": lambda a: a.T[2:-1],
    "broadcast": lambda a: (
        a[:1].expand(3, -1) if torch.is_tensor(a) else np.broadcast_to(a[:1], (3, a.shape[1]))
    ),
    "empty": lambda a: a[:, :0],
}


def draw_numbers(random, shape, dtype):
    numbers = random.integers(-9, 9, shape).astype(dtype)
    if numbers.dtype.kind == "f":
        numbers[random.random(shape) < 0.1] = np.nan
    return numbers


class Arrays:
    """An array library, on one device."""

    def __init__(self, name, request):
        self.name, _, device = name.partition(" on ")
        self.device = device or "cpu"
        load = request.getfixturevalue("gpu_library") if device else importlib.import_module
        self.module = load("jax.numpy" if self.name == "jax" else self.name)

    def make(self, numbers, layout):
        if self.name in ("numpy", "cupy"):
            return layout(self.module.asarray(numbers))
        tensor = layout(torch.from_numpy(numbers).to(self.device))
        if self.name == "torch":
            return tensor
        # JAX keeps the layout of an array that it imports, if that has no gaps.
        is_dense = tensor.numel() and tensor.permute(*range(tensor.dim())[::-1]).is_contiguous()
        return self.module.from_dlpack((tensor if is_dense else tensor.contiguous()).clone())

    def order(self, a, axis, descending):
        """NaN is the greatest. A descending order is the ascending one of the mirror image, mirrored."""
        if self.name == "torch":
            return to_numpy(a.cpu().argsort(dim=axis, descending=descending, stable=True))
        if a.size == 0:
            return np.zeros(a.shape, int)
        order = to_numpy(
            self.module.argsort(self.module.flip(a, axis) if descending else a, axis, **self.stable)
        )
        return a.shape[axis] - 1 - np.flip(order, axis) if descending else order

    @property
    def stable(self):
        return {"stable": True} if self.name == "jax" else {"kind": "stable"}


def to_numpy(a):
    return a.cpu().numpy() if torch.is_tensor(a) else a.get() if hasattr(a, "get") else np.asarray(a)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["numpy", "torch", "jax", "torch on cuda", "jax on cuda", "cupy on cuda"])
def test_arrays(sorter, request, name, layout):
    library, random = Arrays(name, request), np.random.default_rng(list(LAYOUTS).index(layout))
    # JAX compiles for each shape and type.
    for dtype in random.choice(TYPES, 2, replace=False) if library.name == "jax" else TYPES:
        shape = int(random.integers(3, 9)), int(random.choice([8, 70, 3000]))
        keys = library.make(draw_numbers(random, shape, dtype), LAYOUTS[layout])
        values = library.make(draw_numbers(random, shape, "float32"), LAYOUTS[layout])
        axis, descending = int(random.integers(-keys.ndim, keys.ndim)), bool(random.integers(2))
        k, start = int(random.integers(1, 9)), int(random.integers(3))
        order = library.order(keys, axis, descending)
        best = np.take(order, range(order.shape[axis])[start : start + k], axis).astype(int)
        common = {"axis": axis, "nans": "greatest"}
        results = [
            sorter.argsort(keys, descending=descending, **common),
            sorter.argsort((keys, keys), descending=descending, index_dtype=np.int32, **common),
            sorter.sort(keys, descending=descending, **common),
            *sorter.sort_by_key(keys, values, descending=descending, **common),
            *sorter.topk(keys, k, start=start, largest=descending, carry=values, **common),
        ]
        sorted_keys, sorted_values, best_keys, best_values = (
            np.take_along_axis(to_numpy(a), some, axis) for some in (order, best) for a in (keys, values)
        )
        expected = [order, order, sorted_keys, sorted_keys, sorted_values, best_keys, best, best_values]
        for result, right in zip(results, expected, strict=True):
            assert (type(result), result.device) == (type(keys), keys.device)
            np.testing.assert_array_equal(to_numpy(result), right)
            assert result.shape == right.shape
        assert results[2].dtype == keys.dtype


@pytest.mark.parametrize("name", ["torch", "torch on cuda", "cupy on cuda"])
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
def test_long_axes_are_moved_past_each_other(request, name, dtype):
    library, random = Arrays(name, request), np.random.default_rng(0)
    keys, values = (draw_numbers(random, (3, 45, 17, 33), each) for each in (dtype, "float64"))
    arrays = [library.make(a, LAYOUTS["plain"]) for a in (keys, values)]
    for axis in range(keys.ndim):
        order = np.argsort(keys, axis, kind="stable")
        np.testing.assert_array_equal(to_numpy(sortwire.argsort(arrays[0], axis=axis)), order)
        for result, given in zip(sortwire.sort_by_key(*arrays, axis=axis), (keys, values), strict=True):
            np.testing.assert_array_equal(to_numpy(result), np.take_along_axis(given, order, axis))


WORDS = ["", "a", "a\0", "b", "é", "Z", "a" * 13, "a" * 40, "a" * 40 + "b"]
ARROW_TYPES = [
    *(pa.bool_(), pa.int8(), pa.uint32(), pa.int64(), pa.float32(), pa.float64(), pa.decimal128(22, 2)),
    *(pa.date32(), pa.time64("us"), pa.duration("ns"), pa.timestamp("ns"), pa.timestamp("ms", "Asia/Tokyo")),
    *(pa.string(), pa.large_binary(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())),
]
SLICINGS = {
    "whole": lambda a: [a],
    "a slice": lambda a: [a[11:-5]],
    "chunks": lambda a: [a[3:14], a[14:14], a[70:], a[14:70]],
    "no rows": lambda a: [a[9:9]],
}


def draw_arrow(random, kind):
    numbers, mask = random.integers(0, 9, 200), random.random(200) < 0.15
    if kind in ARROW_TYPES[-4:]:
        return pa.array([WORDS[n] for n in numbers], mask=mask).cast(kind)
    return pa.array(numbers, pa.int32() if kind == pa.date32() else pa.int64(), mask=mask).cast(kind)


def as_plain_arrow(column):
    return column.cast(pa.string()) if column.type in ARROW_TYPES[-2:] else column


def from_arrow(pieces, descending, nulls):
    column = pa.chunked_array(pieces)
    table = pa.table(
        {"is_last": column.is_null() if nulls == "last" else column.is_valid(), "a": as_plain_arrow(column)}
    )
    return column, pc.sort_indices(
        table, [("is_last", "ascending"), ("a", "descending" if descending else "ascending")]
    )


def from_polars(pieces, descending, nulls):
    pl = pytest.importorskip("polars")
    column = pl.concat([pl.Series("a", piece) for piece in pieces], rechunk=False)
    table = column.to_frame().with_row_index()
    return column, table.sort("a", descending=descending, nulls_last=nulls == "last", maintain_order=True)[
        "index"
    ]


def from_pandas(pieces, descending, nulls, **conversion):
    column = pa.chunked_array(pieces)
    column = (as_plain_arrow(column) if column.type == pa.string_view() or conversion else column).to_pandas(
        **conversion
    )
    order = column.sort_values(ascending=not descending, na_position=nulls, kind="stable").index
    return column.set_axis(column.index[::-1]), order


def from_pandas_on_arrow(*arguments):
    return from_pandas(*arguments, types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("slicing", SLICINGS)
@pytest.mark.parametrize("make", [from_arrow, from_polars, from_pandas, from_pandas_on_arrow])
def test_columns(sorter, make, slicing):
    random = np.random.default_rng(list(SLICINGS).index(slicing))
    for kind in ARROW_TYPES:
        descending, nulls = bool(random.integers(2)), str(random.choice(["last", "first"]))
        column, order = make(SLICINGS[slicing](draw_arrow(random, kind)), descending, nulls)
        order = np.asarray(order).astype(int)
        assert sorter.argsort(column, descending=descending, nulls=nulls).tolist() == order.tolist(), kind
        best = sorter.topk(column, 7, start=2, largest=descending, nulls=nulls, carry=column)
        results = [
            sorter.sort(column, descending=descending, nulls=nulls),
            *sorter.sort_by_key(column, column, descending=descending, nulls=nulls),
            best.values,
            best.carried,
        ]
        for result, some in zip(results, [order] * 3 + [order[2:9]] * 2, strict=True):
            assert type(result) is type(column)
            if make is from_arrow:
                assert result.type == kind
                assert as_plain_arrow(result).equals(as_plain_arrow(column).take(some))
            else:
                assert result.dtype == column.dtype
                assert result.equals(column[some] if make is from_polars else column.iloc[some])
