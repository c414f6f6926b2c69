"""What is converted on its way in keeps its values and order, or is refused with advice that works."""

import collections

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

pl = pytest.importorskip("polars")

BIG = 1_700_000_000_000_000_001
FAR, NEAR = np.datetime64("2500-01-01", "D"), np.datetime64("2020-01-01", "ns")
SIZES = pd.Categorical([3, 1, 2], categories=[3, 2, 1], ordered=True)


class NullableIntegers:
    dtype = np.dtype("i8")

    def __array__(self, dtype=None, copy=None):
        return np.array([BIG, 1, np.nan])


HAVE_NULLS = [
    pa.array([BIG, 1, None]),
    pa.chunked_array([[1.5], [None, 2.5]]),
    pa.array([1, None, 2], pa.timestamp("s")),
    pa.array([1, None, 2]).dictionary_encode(),
    pa.array([[BIG], [None], [1]]),
    pa.array([[BIG], None, [1]], pa.list_(pa.int64(), 1)),
    pa.array([{"id": BIG}, {"id": None}, {"id": 1}]),
    pl.Series([[[BIG]], [[None]], [[1]]]),
    pd.Series([[BIG, None], [2], [3]], dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
    pd.Series([BIG, 1, None], dtype="Int64"),
    pd.array([1.5, None, 2.5], dtype="Float64"),
    pd.Series([BIG, 1, None], dtype="int64[pyarrow]"),
    pd.Series([BIG, None, 1], dtype="Int64").astype("category"),
    pd.Index([BIG, 1, None], dtype="Int64"),
    pl.Series([BIG, 1, None]),
    pl.Series([[1.5], [None], [2.5]], dtype=pl.Array(pl.Float64, 1)),
    pl.DataFrame({"a": [1.5, None, 2.5]}),
    pa.table({"a": [1.5, None, 2.5]}),
    NullableIntegers(),
]
MIX_TYPES = [
    pd.DataFrame({"id": [BIG, 2, 1], "x": [0.5] * 3}),
    pl.DataFrame({"id": [BIG, 2, 1], "x": [0.5] * 3}),
    pl.DataFrame({"id": [BIG, 2, 1], "x": [0.5] * 3}).to_struct(),
    pa.table({"id": [BIG, 2, 1], "x": [0.5] * 3}),
    pd.DataFrame({"signed": [-1, 2, 1], "unsigned": np.array([2**63 + 1, 1, 2], "u8")}),
    pl.DataFrame({"id": [1, 2, 3], "xy": np.zeros((3, 2))}),
    pl.DataFrame({"time": np.array([NEAR] * 3), "id": [1, 2, 3]}),
]


@pytest.mark.parametrize(
    ("column", "advice"),
    [*((c, "nulls|a tuple of its fields") for c in HAVE_NULLS), *((c, "a tuple of its") for c in MIX_TYPES)],
)
def test_what_numpy_would_change_is_never_converted(client, column, advice):
    # A table is uploaded a column at a time.
    if not isinstance(column, (pd.DataFrame, pl.DataFrame, pa.Table)):
        with pytest.raises(TypeError, match=advice):
            client.upload(column)
    with pytest.raises(TypeError, match=advice):
        client.argsort([column])


@pytest.mark.parametrize("column", [*HAVE_NULLS[:-1], *MIX_TYPES])
def test_what_numpy_would_change_is_carried_in_kind(sorter, column):
    carried = sorter.sort_by_key([3, 2, 1], column).values
    assert type(carried) is type(column)
    assert sorter.sort_by_key([3, 2, 1], carried).values.equals(column)


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        (pd.DataFrame({"size": SIZES}), "the codes of its categories"),
        (MIX_TYPES[0], "name the key columns with `by`"),
        (NullableIntegers(), "if it has no nulls"),
        ([FAR, NEAR], "units of time"),
        ([np.array([FAR]), np.array([NEAR])], "units of time"),
        ([np.timedelta64(1, "s"), 5], "mixes types"),
        ([1, np.ma.masked], "masked array"),
        ([pa.array([BIG, None])], "has nulls"),
    ],
)
def test_keys_whose_order_would_change_are_refused(sorter, keys, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        sorter.argsort(keys, axis=-1)


@pytest.mark.parametrize(
    ("keys", "order"),
    [
        (pa.chunked_array([[BIG + 1], [BIG]]), [1, 0]),
        (pd.Series([BIG + 1, BIG], dtype="Int64"), [1, 0]),
        (pd.Series([np.nan, 1.0]), [1, 0]),
        (pd.Series(np.array(["NaT", "2020"], "M8[s]")), [1, 0]),
        (pd.Series([30, 10], dtype="category"), [1, 0]),
        (pl.Series([2.5, 1.5]), [1, 0]),
        (pd.Series(SIZES), [0, 2, 1]),
        (SIZES.as_unordered(), [0, 2, 1]),
        (pa.array(SIZES), [0, 2, 1]),
        (pa.array(SIZES.as_unordered()), [1, 2, 0]),
        (pl.Series([[2, 1], [3, 4]], dtype=pl.Array(pl.Int8, 2)), [[1, 0], [0, 1]]),
        (collections.deque([BIG + 1, BIG, 0.5]), [2, 1, 0]),
        (pa.array([None, None], pa.dictionary(pa.int8(), pa.int64())), [0, 1]),
        (pa.array([None, BIG + 1, BIG]), [2, 1, 0]),
        (pd.DataFrame({"a": [2], "b": [1.5]}), [[1, 0]]),
        (pl.DataFrame({"a": [BIG + 1], "b": [BIG]}), [[1, 0]]),
        ([np.datetime64("2021", "Y"), NEAR, np.datetime64("NaT", "s")], [1, 0, 2]),
        ([np.timedelta64(3, "s"), 0], [1, 0]),
        (collections.deque([BIG + 1, BIG]), [1, 0]),
    ],
)
def test_what_converts_exactly_is_sorted(sorter, keys, order):
    assert np.asarray(sorter.argsort(keys, axis=-1)).tolist() == order


class Flagged(np.ndarray):
    """It keeps its mask through indexing, as astropy's masked arrays do."""

    def __getitem__(self, index):
        result = np.asarray(self)[index].view(Flagged)
        result.mask = self.mask[index]
        return result


def test_an_array_subclass_keeps_its_mask(sorter):
    keys = np.array([3.0, 0, 1]).view(Flagged)
    keys.mask = np.array([False, True, False])
    result = sorter.sort(keys)
    assert (type(result), result.tolist(), result.mask.tolist()) == (Flagged, [1, 3, 0], [False, False, True])
