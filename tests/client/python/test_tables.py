"""Text, nulls and tables. The expected orders are Python's own, or those of the column's own library."""

import datetime
import decimal
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import sortwire

pl = pytest.importorskip("polars")

WORDS = ["pear", "", "a\0", "é", "a", "\U0001f600", "\uffff", "Z", "a" * 13, "a" * 40 + "b", "a" * 40, "a"]


def stable_order(items):
    return sorted(range(len(items)), key=items.__getitem__)


@pytest.mark.parametrize("words", [[*WORDS, "\ud800"], [word.encode() for word in WORDS], []])
def test_lists_of_text_sort_as_python_sorts_them(sorter, words):
    assert sorter.sort(words) == sorted(words)
    assert sorter.argsort(words) == stable_order(words)
    assert sorter.topk(words, 3).values == sorted(words, reverse=True)[:3]


@pytest.mark.parametrize("dtype", ["U", ">U50", "S", "T", object])
@pytest.mark.parametrize("axis", [0, 1])
def test_numpy_text_sorts_along_any_axis(sorter, dtype, axis):
    words = np.array([word.encode() for word in WORDS] if dtype == "S" else WORDS, dtype).reshape(3, 4)
    result = sorter.sort(words, axis=axis)
    assert result.dtype == words.dtype
    assert np.array_equal(result, np.sort(words, axis))
    assert np.array_equal(sorter.argsort(words, axis=axis), np.argsort(words, axis, kind="stable"))


def test_none_and_masks_are_nulls(sorter):
    assert sorter.sort(["b", None, "a"], descending=True) == ["b", "a", None]
    assert sorter.sort([None, 2**62 + 1, 2**62], nulls="first") == [None, 2**62, 2**62 + 1]
    assert sorter.argsort([None, float("nan"), 1.5]) == [2, 1, 0]
    assert sorter.argsort(np.array(["b", np.nan, "a"], np.dtypes.StringDType(na_object=np.nan))).tolist() == [
        2,
        0,
        1,
    ]
    masked = np.ma.array([[5, 1], [9, 8], [7, 3]], mask=[[0, 1], [1, 0], [0, 0]], fill_value=-1)
    assert sorter.sort(masked, axis=0).filled().tolist() == [[5, 3], [7, 8], [-1, -1]]
    assert sorter.sort_by_key([3, 2, 1], masked).values.tolist() == [[7, 3], [None, 8], [5, None]]


def test_text_mixes_with_numbers_rows_and_values(sorter):
    names, scores = np.array(["b", "a", "b", "d", "c"]), np.array([1.0, 2.0, 3.0, 4.0, 5.0])
    best = sorter.topk((names, scores), 2, largest=(False, True), offsets=[0, 3, 5], carry=np.arange(10, 15))
    assert [part.tolist() for part in best.values] == [["a", "b", "c", "d"], [2, 3, 5, 4]]
    assert (best.indices.tolist(), best.carried.tolist()) == ([1, 2, 1, 0], [11, 12, 14, 13])
    padded = np.array([["c", "a", "b"], ["z", "y", "x"]], object)
    assert sorter.sort(padded, lengths=[2, 3]).tolist() == [["a", "c", None], ["x", "y", "z"]]
    assert sorter.sort(names, out=names).tolist() == ["a", "b", "b", "c", "d"]


def test_a_large_batch_of_text_is_cut_into_parts(client):
    random = np.random.default_rng(0)
    words = random.integers(0, 10**6, (301, 1003)).astype("S12")
    mask = random.random(words.shape) < 0.1
    assert np.array_equal(
        client.argsort(np.ma.array(words, mask=mask)), np.lexsort((np.where(mask, b"", words), mask))
    )


def draw_column(random, kind, count):
    """With ties and nulls, in chunks that start within a byte of their bitmaps."""
    numbers = random.integers(-20, 20, count + 3)
    if pa.types.is_decimal(kind):
        items = [decimal.Decimal(int(n)) * 10 ** (kind.precision - 5) * (n % 2) + int(n) for n in numbers]
    elif kind in TEXT_TYPES or pa.types.is_dictionary(kind):
        items = [WORDS[n % len(WORDS)] + WORDS[n // 7] for n in numbers]
    else:
        items = (
            pa.array(numbers % 2 if kind == pa.bool_() else numbers)
            .cast(pa.int32() if kind.bit_width == 32 else pa.int64())
            .cast(kind)
            .to_pylist()
        )
    whole = pa.array(
        [None if gap else item for item, gap in zip(items, random.random(count + 3) < 0.2, strict=True)], kind
    )
    return pa.chunked_array([whole[3:14], whole[14:14], whole[14:]])


TEXT_TYPES = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]
TYPES = [
    *TEXT_TYPES,
    *(pa.int8(), pa.int64(), pa.float32(), pa.float64(), pa.bool_(), pa.date32(), pa.duration("ms")),
    *(pa.timestamp("us", "Asia/Kolkata"), pa.decimal128(25, 2), pa.decimal256(27, 0)),
    pa.dictionary(pa.int8(), pa.string()),
]


@pytest.mark.parametrize("seed", range(45))
def test_generated_tables_have_the_order_that_arrow_gives_them(sorter, seed):
    random = np.random.default_rng(seed)
    kinds = [TYPES[seed % len(TYPES)], *(TYPES[i] for i in random.integers(len(TYPES), size=seed % 3))]
    table = pa.table({f"c{i}": draw_column(random, kind, 500) for i, kind in enumerate(kinds)})
    descending, nulls = (random.random(len(kinds)) < 0.5).tolist(), ("last", "first")[seed % 2]
    # Arrow sorts a table by plain columns only, and its way to ask for nulls first has changed.
    plain, keys = {}, []
    for name, down in zip(table.column_names, descending, strict=True):
        plain[name] = table[name].cast(getattr(table[name].type, "value_type", table[name].type))
        plain[f"has {name}"] = table[name].is_valid()
        keys += [(f"has {name}", "ascending")] * (nulls == "first") + [
            (name, "descending" if down else "ascending")
        ]
    right = pc.sort_indices(pa.table(plain), keys).to_numpy()
    assert np.array_equal(
        sorter.argsort(table, by=table.column_names, descending=descending, nulls=nulls), right
    )
    best = sorter.topk(table, 20, start=5, by=table.column_names, largest=descending, nulls=nulls)
    assert best.values.to_pylist() == table.take(right[5:25]).to_pylist()


SIZES = ["large", None, "small", "medium", "small"]
HALVES = (["b", "a\0", "a", "a\0\0", ""], ["a" * 12 + "b", "a" * 13, "a" * 11 + "\0", "a" * 11, "aaaab"])
TIMES = [datetime.datetime(2020, 1, day) if day else None for day in (3, 0, 1, 2, 1)]
PRICES = [decimal.Decimal(price) if price else None for price in ("1.5", "", "-2.25", "0.1", "-2.25")]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(SIZES, index=list("vwxyz"), name="size"),
        pd.Series(SIZES, dtype=object),
        pd.Series(pd.Categorical(SIZES, ["small", "medium", "large"])),
        pd.cut(pd.Series([9, np.nan, 1, 5, 1]), 3),
        pd.Series([2**62 + 1, None, 2**62, -1, 2**62], dtype="Int64"),
        pd.Series([True, None, False, True, False], dtype="boolean"),
        pd.Series(TIMES).dt.tz_localize("America/New_York"),
        pd.Series(PRICES),
    ],
)
def test_pandas_columns_sort_as_pandas_sorts_them(sorter, column):
    # pandas 3.0 turns objects into its own strings as it sorts them.
    right = column.loc[column.sort_values(kind="stable").index]
    pd.testing.assert_series_equal(sorter.sort(column), right)
    assert pd.Index(sorter.sort(column.array)).equals(pd.Index(column.sort_values().array))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series("word", [*WORDS, None]),
        pl.concat([pl.Series(WORDS)[3:], pl.Series([None, "b" * 100], dtype=pl.String)], rechunk=False),
        pl.Series([word.encode() for word in WORDS]),
        *(
            pl.concat(
                [pl.Series([None, *(w[:n] for w in words)])[1 - i :] for i, words in enumerate(HALVES)],
                rechunk=False,
            )
            for n in (0, 3, 4, 5, 12, 13)
        ),
        pl.Series(SIZES, dtype=pl.Categorical),
        pl.Series(SIZES, dtype=pl.Enum(["small", "medium", "large"])),
        pl.Series([3, None, 1], dtype=pl.UInt16),
        pl.Series(TIMES).dt.replace_time_zone("Europe/Oslo"),
        pl.Series(TIMES).dt.date(),
        pl.Series(TIMES).diff(),
        pl.Series(PRICES),
        pl.Series([None, None]),
        pl.Series([], dtype=pl.String),
    ],
)
def test_polars_columns_sort_as_polars_sorts_them(sorter, column):
    assert sorter.sort(column).equals(column.sort(nulls_last=True), check_dtypes=True, check_names=True)


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary(2), pa.dictionary(pa.int32(), pa.string())])
def test_other_arrow_text_sorts_by_value(sorter, kind):
    assert sorter.argsort(pa.array(["zz", None, "aa", "mm"], kind)).tolist() == [2, 3, 0, 1]
    assert sorter.argsort(pa.array([None, None], kind)).tolist() == [0, 1]
    assert sorter.argsort(pa.chunked_array([[None], [], ["aa"]], kind)).tolist() == [1, 0]
    assert sorter.argsort(pa.chunked_array([], kind)).tolist() == []


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_table_comes_back_whole_and_of_its_own_kind(sorter, make):
    table = make({"city": ["b", "a", None, "a"], "n": [1, 2, 3, 4], "tags": [[1], [], [2, 3], None]})
    result = sorter.sort(table, by=["city", "n"], descending=[False, True])
    assert type(result) is type(table)
    assert pa.table(result).select(["n", "tags"]).to_pydict() == {
        "n": [4, 2, 1, 3],
        "tags": [None, [], [1], [2, 3]],
    }
    assert sorter.topk(table, 1, by="n").indices.tolist() == [3]
    assert type(sorter.sort_by_key([4, 3, 2, 1], table).values) is type(table)


def test_only_the_key_columns_travel(client, deliveries):
    client.sort(pa.table({"key": np.arange(1000, dtype="i2"), "rest": ["x" * 1000] * 1000}), by="key")
    assert [size for size, *_ in deliveries()] == [1000 * (2 + 4)]


def test_a_slice_sends_only_its_own_text(client, deliveries):
    words = pa.array([f"{i:0100}" for i in range(1000)])
    for start in (0, 990):
        client.argsort(words[start : start + 10])
        client.argsort(words.dictionary_encode()[start : start + 10])
    sizes = [size for size, *_ in deliveries()]
    assert sizes[: len(sizes) // 2] == sizes[len(sizes) // 2 :]
    assert max(sizes) < 2000


def test_a_dictionary_travels_as_the_ranks_of_its_values(client, deliveries):
    codes = np.arange(10_000) % 3
    column = pa.DictionaryArray.from_arrays(codes, ["b" * 500, "a" * 500, "b" * 500])
    assert np.array_equal(client.argsort(column), np.argsort(codes != 1, kind="stable"))
    assert sum(size for size, *_ in deliveries()) < 6 * len(codes)


def ordered(*values):
    return pa.DictionaryArray.from_arrays(list(range(len(values)))[::-1], values, ordered=True)


def test_an_ordered_dictionary_keeps_its_order_across_chunks(sorter):
    column = pa.chunked_array([ordered("low", "high"), ordered("low", "middle", "high")])
    assert sorter.sort(column).to_pylist() == ["low", "low", "middle", "high", "high"]
    with pytest.raises(ValueError, match="different orders"):
        sorter.sort(pa.chunked_array([ordered("a", "b"), ordered("b", "a")]))


NEW_YORK = zoneinfo.ZoneInfo("America/New_York")


@pytest.mark.parametrize(
    "later_and_earlier",
    [
        [
            pd.Timestamp("2024-03-01 14:30:00.0000009Z"),
            pd.Timestamp("2024-03-01 09:30:00.0000001", tz=NEW_YORK),
        ],
        [pd.Timedelta(900), pd.Timedelta(100)],
        [datetime.time.fromisoformat("10:00+00:00"), datetime.time.fromisoformat("11:00+05:00")],
        [
            datetime.datetime(2024, 11, 3, 1, minute, fold=fold, tzinfo=NEW_YORK)
            for minute, fold in ((9, 1), (50, 0))
        ],
        [datetime.date(9999, 1, 1), datetime.date(1, 1, 1)],
        [2**64 + 1, 2**64],
    ],
)
def test_pandas_objects_are_ordered_exactly(sorter, later_and_earlier):
    assert sorter.argsort(pd.Series([pd.NaT, *later_and_earlier], dtype=object)).tolist() == [2, 1, 0]


def test_other_pandas_columns_sort_as_pandas_sorts_them(sorter):
    assert sorter.sort(pd.Series(pd.Categorical([1, "a"], ["a", 1]))).tolist() == ["a", 1]
    index = pd.MultiIndex.from_tuples([("b", 1), ("a", 2), ("a", 1)])
    assert sorter.sort(index).equals(index.sort_values())
    table = pd.DataFrame({"a": [2, 1], "column_names": ["x", "y"]})
    assert sorter.sort(table, by=table.columns).index.tolist() == [1, 0]


def test_any_arrow_table_comes_back(sorter):
    words = ["a" * 20, None, "b"]
    table = pa.table(pl.DataFrame({"n": [3, 2, 1], "s": words, "l": [[word] for word in words]}))
    table = table.append_column("runs", pc.run_end_encode(pa.array([7, 7, 8])))
    for given in (table, table.to_batches()[0], pa.concat_tables([table[:1], table[1:]])):
        result = sorter.sort(given, by="n")
        assert (type(result), result.schema) == (type(given), given.schema)
        assert result.to_pylist() == table.to_pylist()[::-1]


def test_a_table_with_over_2_gib_of_text_comes_back():
    chunk = pa.array(["a" * 2**20, "b" * 2**20] * 8)
    table = pa.table({"n": -np.arange(16 * 129), "text": pa.chunked_array([chunk] * 129)})
    text = sortwire.sort(table, by="n")["text"]
    assert text.type == pa.string()
    assert pc.utf8_slice_codeunits(text, 0, 1).to_pylist() == ["b", "a"] * 8 * 129


def test_a_query_is_read_once(sorter):
    duckdb = pytest.importorskip("duckdb")
    relation = duckdb.sql("select random() as a, range as b from range(100)")
    result = sorter.sort(relation, by=("a", "b"))
    assert result["a"].to_pylist() == sorted(result["a"].to_pylist())
    assert sorted(result["b"].to_pylist()) == list(range(100))


@pytest.mark.parametrize(
    ("keys", "keywords", "error", "cause"),
    [
        (["a", b"b"], {}, TypeError, "bytes and str"),
        (["a", 1], {}, TypeError, "int and str"),
        ("abc", {}, TypeError, "one string"),
        ([1], {"nulls": "middle"}, ValueError, "nulls is 'middle'"),
        (np.ones(2), {"by": "a"}, TypeError, "by is for a pandas"),
        (pa.table({"a": [1]}), {"by": "b"}, ValueError, r"no such columns; it has \['a'\]"),
        (pa.table({"a": [1]}), {"by": []}, ValueError, "by is empty"),
        (pa.table({"a": [[1]]}), {"by": "a"}, TypeError, "the column 'a', whose type is list"),
        (pa.table({"a": [1]}), {"by": {"a"}}, TypeError, "by is a set"),
        (pd.DataFrame({"a": [2, 1]}), {}, TypeError, "name its key columns with `by`"),
        (pl.Series([{"a": 2, "b": 1}]), {}, TypeError, "whose type is Struct"),
        (pl.Series([object()], dtype=pl.Object), {}, TypeError, "whose type is Object"),
        (pl.Series([1], dtype=pl.Int128), {}, TypeError, "whose type is Int128"),
        (pd.Series([3, 0], dtype="Sparse[int]"), {}, TypeError, "whose type is Sparse"),
        (pd.Series(pd.interval_range(0, 2)), {}, TypeError, "whose type is interval"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), {}, TypeError, "whose type is month_day"),
        (pd.Series([datetime.date.min, datetime.datetime.min]), {}, TypeError, "date and datetime"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {"by": "a"}, ValueError, "2 such columns"),
        (pa.array(["a"]), {"out": np.empty(1, object)}, TypeError, "out is for NumPy"),
    ],
)
def test_mistakes_name_their_cause(sorter, keys, keywords, error, cause):
    with pytest.raises(error, match=cause):
        sorter.sort(keys, **keywords)
