"""Groups, ranks and quantiles, beside NumPy, SciPy, pandas and torch."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.stats
import sortwire
import torch
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.arrays import host

TIES = ["average", "min", "max", "dense", "ordinal"]
METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]


def tied(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).integers(-20, 20, shape).astype(dtype)


def shops(count=3000):
    random = np.random.default_rng(1)
    cities = np.array(
        ["Oslo", "Lima", "Ålesund", "a city with a long name", "a city with a longer name", None]
    )
    return pd.DataFrame(
        {
            "city": random.choice(cities, count),
            "floor": pd.array(
                np.where(random.random(count) < 0.1, None, random.integers(0, 4, count)), "Int64"
            ),
            "price": random.integers(0, 200, count) / 4,
        }
    )


@pytest.mark.parametrize("length", [0, 1, 500, 300_000])
def test_groups_are_numpys_unique(sorter, to_library, length):
    a = tied(length, "int32")
    keys, offsets, indices = sorter.group(given := to_library(a))
    assert {type(keys), type(offsets), type(indices)} == {type(given)}
    distinct, firsts, counts = np.unique(a, return_index=True, return_counts=True)
    assert_array_equal(host(keys), distinct)
    assert_array_equal(np.diff(host(offsets)), counts)
    assert_array_equal(host(indices), np.argsort(a, kind="stable"))
    assert_array_equal(host(indices)[host(offsets)[:-1]], firsts)


def test_many_groups_come_back_whole(sorter):
    a = np.random.default_rng(0).permutation(700_000)
    keys, offsets, indices = sorter.group(a, descending=True, index_dtype="uint32")
    assert_array_equal(keys, np.arange(700_000)[::-1])
    assert_array_equal(offsets, np.arange(700_001))
    assert_array_equal(a[indices], keys)


@pytest.mark.parametrize("length", [0, 4000, 200_000])
def test_a_count_has_empty_groups_and_puts_other_keys_last(sorter, to_library, length):
    a = tied(length, "int32") * 2
    keys, offsets, indices = map(host, sorter.group(to_library(a), count=30))
    numbers = np.where((a >= 0) & (a < 30), a, 30)
    assert_array_equal(keys, np.arange(30, dtype="int32"), strict=True)
    assert_array_equal(offsets, [0, *np.bincount(numbers, minlength=31)[:30].cumsum()])
    assert_array_equal(indices, np.argsort(numbers, kind="stable"))


def test_lists_text_and_nulls_are_grouped(sorter):
    assert sorter.group(["b", None, "a", "b"]) == (["a", "b", None], [0, 1, 3, 4], [2, 0, 3, 1])
    assert sorter.group([2, None, 0], count=3) == ([0, 1, 2], [0, 1, 1, 2], [2, 0, 1])
    (first, second), offsets, _ = sorter.group((np.array([1, 1, 0, 1]), np.array([5.0, 4.0, 5.0, 5.0])))
    assert (first.tolist(), second.tolist(), offsets.tolist()) == ([0, 1, 1], [5, 4, 5], [0, 1, 2, 4])


@pytest.mark.parametrize("convert", [lambda t: t, pa.Table.from_pandas, "polars", "upload"])
def test_a_tables_groups_are_pandas(client, convert):
    table = shops()
    convert = {"polars": lambda t: pytest.importorskip("polars").from_pandas(t), "upload": client.upload}.get(
        convert, convert
    )
    keys, offsets, indices = client.group(convert(table), by=["city", "floor"])
    sizes = table.groupby(["city", "floor"], dropna=False).size()
    keys = keys if isinstance(keys, pd.DataFrame) else keys.to_pandas()
    assert list(keys.columns) == ["city", "floor"]
    assert keys["city"].fillna("-").tolist() == sizes.index.get_level_values(0).fillna("-").tolist()
    assert_array_equal(np.diff(offsets), sizes)
    assert_array_equal(indices, table.sort_values(["city", "floor"], kind="stable").index)


@pytest.mark.parametrize(("start", "k"), [(0, 3), (2, 1), (0, 0), (150, 500)])
@pytest.mark.parametrize("uploads", [False, True])
def test_the_best_of_each_group_are_pandas(client, uploads, start, k):
    table = shops()
    given = client.upload(table) if uploads else table
    best = client.topk(
        given,
        k,
        by="price",
        group_by=["city", "floor"],
        start=start,
        where=[("price", "<", 40)],
        carry=table.index.to_numpy() * 2,
    )
    ordered = table[table.price < 40].sort_values(
        ["city", "floor", "price"], ascending=[True, True, False], kind="stable"
    )
    groups = ordered.groupby(["city", "floor"], dropna=False)
    expected = ordered[groups.cumcount().between(start, start + k - 1)]
    pd.testing.assert_frame_equal(best.values, expected)
    assert_array_equal(best.indices, expected.index)
    assert_array_equal(best.carried, expected.index * 2)
    assert_array_equal(np.diff(best.offsets), (groups.size() - start).clip(0, k))


def test_the_best_of_each_group_of_arrays(sorter, to_library):
    groups, scores = tied(20_000, "int16"), tied(20_000, seed=1)
    given = to_library(scores)
    best = sorter.topk(
        given,
        2,
        group_by=to_library(groups),
        largest=False,
        carry=to_library(groups),
        where=[(given, ">", 0)],
    )
    order = [i for i in np.lexsort((scores, groups)) if scores[i] > 0]
    expected = pd.Series(order).groupby(groups[order]).head(2)
    assert_array_equal(host(best.indices), expected)
    assert_array_equal(host(best.values), scores[expected])
    assert_array_equal(host(best.carried), groups[expected])
    assert_array_equal(host(best.offsets), np.arange(41) * 2)


def test_text_groups_tensors_that_keep_their_gradient(device):
    scores = torch.tensor([1.0, 5.0, 3.0, 2.0], device=device, requires_grad=True)
    values, indices, offsets = sortwire.topk(scores, 1, group_by=["b", "a", "b", "a"])
    values.sum().backward()
    assert (indices.tolist(), offsets.tolist(), scores.grad.tolist()) == ([1, 2], [0, 1, 2], [0, 1, 1, 0])


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("axis", [0, -1])
def test_ranks_are_scipys(sorter, to_library, ties, axis):
    a = tied((70, 900))
    ranks = host(sorter.rank(to_library(a), ties, axis=axis))
    assert ranks.dtype.kind == ("f" if ties == "average" else "i")
    assert_array_equal(ranks, scipy.stats.rankdata(a, ties, axis=axis))


def test_ranks_of_a_batch_that_travels_in_parts(client):
    a = tied((600, 2000))
    assert_array_equal(client.rank(a), scipy.stats.rankdata(a, axis=1))
    assert_array_equal(client.rank(a, "min", descending=True), scipy.stats.rankdata(-a, "min", axis=1))


def test_nans_and_nulls_tie_where_they_sort(sorter):
    keys = [None, float("nan"), 1.0, float("nan"), None]
    assert sorter.rank(keys) == [4.5, 2.5, 1, 2.5, 4.5]
    assert sorter.rank(keys, "dense", nulls="first", nans="greatest", descending=True) == [1, 2, 3, 2, 1]
    table = shops()
    assert_array_equal(
        sorter.rank(table, "min", by="city"), table.city.rank(method="min", na_option="bottom")
    )


def test_ranks_of_ragged_and_padded_rows(sorter):
    assert sorter.rank([7, 7, 3, 9, 1], offsets=[0, 3, 3, 5]) == [2.5, 2.5, 1, 2, 1]
    padded = np.array([[4, 4, 0], [2, 1, 3]])
    assert_array_equal(sorter.rank(padded, lengths=[2, 0]), [[1.5, 1.5, np.nan], [np.nan] * 3])
    assert_array_equal(sorter.rank(padded, "max", lengths=[2, 3]), [[2, 2, -1], [2, 1, 3]])


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("q", [0.5, [0, 0.31, 1], [[0.1, 0.25, 0.5], [0.7, 0.75, 0.99]]])
@pytest.mark.parametrize(("axis", "nan_share"), [(0, 0), (1, 0), (0, 0.9), (1, 0.2)])
def test_quantiles_are_numpys(to_library, method, q, axis, nan_share):
    random = np.random.default_rng(2)
    a = np.where(random.random((7, 41)) < nan_share, np.nan, random.normal(size=(7, 41))).astype("float32")
    found = sortwire.quantile(given := to_library(a), q, method, axis=axis)
    assert type(found) is type(given)
    assert_array_equal(
        host(found), np.nanquantile(a.astype(float), q, axis, method=method).astype("float32"), strict=True
    )


@pytest.mark.parametrize("q", [[0.3], [0.1, 0.5, 0.8]])
def test_quantiles_keep_a_tensors_gradient_and_type(device, q):
    x = torch.randn(4, 30, device=device, dtype=torch.float64, requires_grad=True)
    ours, theirs = sortwire.quantile(x, q), x.quantile(x.new_tensor(q), -1)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (ours, theirs)))
    narrow = x.detach().bfloat16()
    torch.testing.assert_close(
        sortwire.quantile(narrow, q), narrow.double().quantile(x.new_tensor(q), -1).bfloat16()
    )


def test_quantiles_skip_nulls_and_padding(sorter):
    assert sorter.quantile([1, None, 4, 2, None, 3], 0.5) == 2.5
    assert sorter.quantile(pa.array([1.0, None, float("nan"), 3.0]), [0, 0.5]).tolist() == [1, 2]
    assert sorter.quantile(
        np.ma.array([[1, 9], [5, 7]], mask=[[0, 1], [0, 0]]), 1, "lower", axis=0
    ).tolist() == [5, 7]
    assert_array_equal(
        sorter.quantile(np.array([3, np.nan, 1, 8]), 0.5, offsets=[0, 3, 3, 4]), [2, np.nan, 8]
    )
    assert_array_equal(sorter.quantile(np.array([[1, 2, 99], [4, 5, 6]]), 0.5, lengths=[2, 3]), [1.5, 5])
    assert np.isnan(sorter.quantile(np.empty(0), 0.5))


def test_quantiles_of_an_uploaded_column_send_no_keys(client, deliveries):
    table = shops(100_000)
    uploaded = client.upload(table)
    deliveries()
    assert_array_equal(client.quantile(uploaded, [0.1, 0.9], by="floor"), table.floor.quantile([0.1, 0.9]))
    assert max(size for size, *_ in deliveries()) < 100


def test_quantiles_are_exact_at_the_ends_of_each_type():
    assert sortwire.quantile(np.array([-128, 127], "int8"), 0.5) == -0.5
    assert sortwire.quantile(np.array([2**63 - 1, 2**63 - 2, 0]), 0.5, "lower") == 2**63 - 2
    assert sortwire.quantile([-np.inf, 0, np.inf, np.inf], [0.1, 0.5, 0.9]) == [-np.inf, np.inf, np.inf]
    assert sortwire.quantile(np.array([-1.5e308, 1.5e308]), 0.5) == 0
    days = np.array(["2024-01-01", "NaT", "2024-01-05"], "datetime64[D]")
    assert sortwire.quantile(days, 0.25) == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    ("call", "error", "advice"),
    [
        (lambda s: s.group(np.zeros((2, 2))), ValueError, "flatten"),
        (lambda s: s.group(np.zeros(2), count=2), TypeError, "one column of integers"),
        (lambda s: s.group(pd.Categorical([5, 7]), count=2), TypeError, "one column of integers"),
        (lambda s: s.group(np.zeros(2, "int8"), count=129), ValueError, "at most 128"),
        (lambda s: s.group([1], count=-1), ValueError, "0 or more"),
        (lambda s: s.group([1], count=2, descending=True), ValueError, "ascend"),
        (lambda s: s.rank([1], "first"), ValueError, '"ordinal"'),
        (lambda s: s.rank([1], None), ValueError, '"ordinal"'),
        (lambda s: s.topk([1], 1, group_by="city"), TypeError, "pass its array"),
        (lambda s: s.topk([1], 1, group_by=[1, 2]), ValueError, "group_by has shape"),
        (lambda s: s.topk([1], 1, group_by=[1], sorted=False), ValueError, "always sorted"),
        (lambda s: s.topk([1], [1], group_by=[1]), ValueError, "one k"),
        (lambda s: s.topk(shops(), 1, by="price", group_by="town"), ValueError, "no such columns"),
        (lambda s: s.quantile([1], 50), ValueError, "not percentages"),
        (lambda s: s.quantile([1], float("nan")), ValueError, "from 0 to 1"),
        (lambda s: s.quantile([1], 0.5, "mean"), ValueError, "'midpoint'"),
        (lambda s: s.quantile(["a"], 0.5), TypeError, "takes numbers"),
        (lambda s: s.quantile(pd.Categorical([5, 7]), 0.5), TypeError, "takes numbers"),
        (
            lambda s: s.quantile(pa.array([decimal.Decimal("1.5")], pa.decimal32(3, 1)), 0.5),
            TypeError,
            "takes numbers",
        ),
        (lambda s: s.quantile(pa.array([datetime.date.min]), 0.5), TypeError, "takes numbers"),
        (lambda s: s.quantile(np.zeros((2, 0), int), 0.5, "lower"), ValueError, "no NaN"),
    ],
)
def test_bad_arguments_get_advice(sorter, call, error, advice):
    with pytest.raises(error, match=advice):
        call(sorter)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int32, torch.float32])
@pytest.mark.parametrize(
    ("shape", "dim"), [((), None), ((0,), None), ((50, 40), None), ((60, 2, 2), 0), ((3, 50), -1)]
)
def test_unique_is_torchs(device, dtype, shape, dim):
    x = torch.randint(0, 2 if dim is not None else 90, shape, device=device).to(dtype)
    options = {"return_inverse": True, "return_counts": True, "dim": dim}
    torch.testing.assert_close(sortwire.torch.unique(x, **options), torch.unique(x, **options))
    torch.testing.assert_close(sortwire.torch.unique(x, dim=dim), torch.unique(x, dim=dim))


def test_no_nan_is_another_in_unique(device):
    x = torch.tensor([torch.nan, 1, torch.nan, 1], device=device)
    for unique in (sortwire.torch.unique, torch.compile(sortwire.torch.unique, backend="aot_eager")):
        keys, inverse, counts = unique(x, return_inverse=True, return_counts=True)
        assert (keys.isnan().tolist(), inverse.tolist(), counts.tolist()) == (
            [0, 1, 1],
            [1, 0, 2, 0],
            [2, 1, 1],
        )


@pytest.mark.parametrize("interpolation", METHODS)
@pytest.mark.parametrize(("dim", "keepdim"), [(None, False), (None, True), (0, True), (-1, False)])
@pytest.mark.parametrize("q", [0.33, [0, 0.33, 1], [0.11, 0.25, 0.5, 0.75, 0.93]])
def test_quantile_and_its_gradient_are_torchs(device, interpolation, dim, keepdim, q):
    x = torch.randn(6, 11, device=device, requires_grad=True)
    q = q if isinstance(q, float) else torch.tensor(q, device=device)
    ours, theirs = (
        f(x, q, dim, keepdim, interpolation=interpolation) for f in (sortwire.torch.quantile, torch.quantile)
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (ours, theirs)))


def test_a_nan_makes_torchs_quantile_nan(device):
    x = torch.tensor([[1, torch.nan, 2], [3, 1, 2]], device=device)
    assert_allclose(sortwire.torch.quantile(x, 0.25, 1).cpu(), [np.nan, 1.5])


def test_groups_ranks_and_quantiles_compile_whole(device):
    def work(cells, x):
        best = sortwire.topk(x, 2, group_by=cells)
        return (
            *sortwire.group(cells, count=8),
            *sortwire.group(x),
            sortwire.rank(x),
            *best,
            sortwire.torch.quantile(x, 0.3),
        )

    cells, x = torch.randint(0, 9, (100,), device=device), torch.randn(100, device=device).round()
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        compiled = torch.compile(work, backend="aot_eager", fullgraph=True)(cells, x)
    torch.testing.assert_close(compiled, work(cells, x))
    torch.testing.assert_close(torch.vmap(sortwire.rank)(x.view(4, 25)), sortwire.rank(x.view(4, 25)))


def test_counted_groups_are_captured_in_a_graph(gpu):
    experts = torch.zeros(32768, dtype=torch.int32, device="cuda")
    sortwire.load_kernels()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        _, offsets, indices = sortwire.group(experts, count=256)
    experts.random_(256)
    graph.replay()
    torch.testing.assert_close(indices, experts.argsort(stable=True))
    torch.testing.assert_close(offsets.diff(), experts.bincount(minlength=256))
