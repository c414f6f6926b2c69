"""Conditions and uploaded tables, beside DuckDB, pyarrow, and Python's own comparisons."""

import asyncio
import datetime
import decimal
import fractions
import itertools
import operator
import uuid
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sortwire

pl = pytest.importorskip("polars")

COMPARISONS = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge},
    **{"in": lambda x, listed: x in listed, "not in": lambda x, listed: x not in listed},
}
CITIES = ["Oslo", "Lima", "", "São Paulo", "Llanfairpwllgwyngyll", None]
OSLO = zoneinfo.ZoneInfo("Europe/Oslo")
DAY = datetime.datetime(2024, 10, 27)


@pytest.fixture(params=["in_process", "client", "uploaded"])
def topk(request):
    """It takes a table."""
    if request.param == "in_process":
        return lambda table: lambda *a, **options: sortwire.topk(table, *a, **options)
    client = request.getfixturevalue("client")

    def prepare(table):
        given = client.upload(table) if request.param == "uploaded" else table
        return lambda *a, **options: client.topk(given, *a, **options)

    return prepare


def products(count, seed=0):
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "rating": pa.array(random.integers(0, 50, count) / 10, mask=random.random(count) < 0.1),
            "price": pa.array(random.integers(1, 200, count, dtype="i2"), mask=random.random(count) < 0.1),
            "city": pa.array(CITIES).take(random.integers(0, len(CITIES), count)),
            "stock": random.integers(-5, 1 << 40, count),
            "tags": pa.ListArray.from_arrays(np.arange(count + 1, dtype="i4"), np.arange(count)),
        }
    )


@pytest.mark.parametrize(
    "kind", [pa.table, pl.from_arrow, pa.Table.to_pandas], ids=["arrow", "polars", "pandas"]
)
def test_pages_of_a_table_are_those_of_duckdb(topk, kind):
    duckdb = pytest.importorskip("duckdb")
    table, random = products(40_000), np.random.default_rng(1)
    database = duckdb.connect()
    database.from_arrow(table).create("products")
    ask = topk(kind(table))
    conditions = [
        *(("price", "<", 50), ("price", ">=", 20.5), ("rating", "!=", 4.5), ("stock", "<=", 2**70)),
        *(("city", "in", ["Oslo", "Lima", "Rome"]), ("city", ">", "M"), ("price", "not in", [3, 4, 300])),
        ("price", "==", 7),
    ]
    for _ in range(30):
        by = list(random.permutation(["rating", "price", "city", "stock"])[: random.integers(1, 4)])
        largest, nulls = random.random(len(by)) < 0.5, random.choice(["first", "last"])
        where = [conditions[i] for i in random.permutation(len(conditions))[: random.integers(4)]]
        k, start = int(random.integers(50)), int(random.choice([0, 40, 3000]))
        page = ask(k, by=by, largest=largest, nulls=nulls, start=start, where=where)
        tests = " AND ".join(["true", *(f"{name} {comparison} {x!r}" for name, comparison, x in where)])
        order = ", ".join(
            f"{n} {'DESC' if d else 'ASC'} NULLS {nulls}" for n, d in zip(by, largest, strict=True)
        )
        query = f"SELECT rowid FROM products WHERE {tests} ORDER BY {order}, rowid LIMIT {k} OFFSET {start}"
        rows = [row for (row,) in database.sql(query).fetchall()]
        assert page.indices.tolist() == rows, query
        assert np.array_equal(page.values["stock"], table["stock"].to_numpy()[rows])


def decimals(*texts):
    return [decimal.Decimal(text) for text in texts]


ZONED = [(DAY + datetime.timedelta(minutes=40 * i)).replace(tzinfo=datetime.timezone.utc) for i in range(3)]
DAYS = [DAY + datetime.timedelta(days=i) for i in range(3)]
LATER = DAY + datetime.timedelta(microseconds=1)
FAR = [
    2**63,
    -(2**63) - 1,
    2**64,
    10**400,
    -(10**400),
    float("inf"),
    *decimals("-1e999999999", "1e-999999999"),
]
NUMBERS = [2.5, -0.0, 0.1, True, fractions.Fraction(1, 3), 2**53 + 1, *decimals("0.1", "3"), *FAR]
TEXTS = ["", "Lima", "M", "Oslo\0", "\U0001f600"]
# Each has the column's values, further constants, and what makes the column.
COLUMNS = {
    "int8": ([-128, 3, 127], NUMBERS, lambda v: pa.array(v, pa.int8())),
    "int64": ([-(2**63), 2**53, 2**63 - 1], NUMBERS, pl.Series),
    "uint64": ([0, 3, 2**64 - 1], NUMBERS, lambda v: pd.array(v, "UInt64")),
    "float32": ([0.0, float(np.float32(0.1)), np.inf], NUMBERS, lambda v: pa.array(v, pa.float32())),
    "float64": ([-np.inf, 0.1, 2.0**53], NUMBERS, pa.array),
    "bool": ([True, False], [0.5, 2], pa.array),
    "decimal128": (decimals("-1.5", "0.1", "3"), NUMBERS, pa.array),
    "decimal32": (decimals("-1.5", "0.1", "3"), NUMBERS, lambda v: pa.array(v, pa.decimal32(5, 2))),
    "objects": ([2**70, fractions.Fraction(1, 3), 2.5], NUMBERS[:6], lambda v: pd.Series(v, dtype=object)),
    "text": (CITIES[:-1], TEXTS, pa.array),
    "short views": (CITIES[:4], TEXTS, pl.Series),
    "empty views": ([""], TEXTS, pl.Series),
    "long views": (CITIES[:-1], TEXTS, pl.Series),
    "pandas text": (CITIES[:-1], TEXTS, pd.Series),
    "dictionary": (CITIES[:-1], TEXTS, lambda v: pa.array(v).dictionary_encode()),
    "dictionary of dates": (DAYS, [LATER], lambda v: pa.array(v).dictionary_encode()),
    "polars categories": (CITIES[:-1], TEXTS, lambda v: pl.Series(v, dtype=pl.Categorical)),
    "bytes": ([b"\xff", b"", b"a\0"], [b"a"], pa.array),
    "uuid": ([uuid.UUID(int=5), uuid.UUID(int=2**127)], [uuid.UUID(int=6)], pa.array),
    "seconds": (DAYS, [LATER, datetime.datetime.max], lambda v: pa.array(v, pa.timestamp("s"))),
    "pandas times": (DAYS, [LATER, pd.Timestamp(DAY) + pd.Timedelta(1)], pd.Series),
    "zoned": (ZONED, [DAY.replace(hour=2, minute=30, fold=1, tzinfo=OSLO)], pa.array),
    "pandas zoned": (ZONED, [pd.Timestamp(DAY, tz="Asia/Tokyo")], pd.Series),
    "dates": ([day.date() for day in DAYS], [datetime.date.min], pl.Series),
    "date objects": ([day.date() for day in DAYS], [datetime.date.min], pd.Series),
    "durations": ([day - DAY for day in DAYS], [LATER - DAY], lambda v: pa.array(v, pa.duration("ms"))),
    "times of day": ([datetime.time(1), datetime.time(2)], [LATER.time()], pl.Series),
    "periods": (list(pd.period_range("2024-01", periods=2, freq="M")), [pd.Period("2023-05")], pd.Series),
    "nulls": ([], [1, "a"], pa.array),
}


def table_with(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"x": column, "place": np.arange(len(column))})
    return (pa.table if isinstance(column, pa.Array) else pd.DataFrame)(
        {"x": column, "place": range(len(column))}
    )


def meeting(ask, *condition):
    return ask(99, by="place", largest=False, where=[("x", *condition)]).indices.tolist()


@pytest.mark.parametrize("name", COLUMNS)
def test_each_type_of_column_is_compared_as_python_compares_its_values(topk, name):
    values, others, make = COLUMNS[name]
    cells = [*values, None, *values]
    ask = topk(table_with(make(cells)))
    for (comparison, holds), constant in itertools.product(COMPARISONS.items(), values + others):
        given = [constant, *values[:1], *others[:1]] if comparison.endswith("in") else constant
        expected = [i for i, cell in enumerate(cells) if cell is not None and holds(cell, given)]
        assert meeting(ask, comparison, given) == expected, (comparison, given)


SIZES = ["small", "medium", "large"]


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["large", None, "small"], SIZES, ordered=True),
        pl.Series(["large", None, "small"], dtype=pl.Enum(SIZES)),
        pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.int8()), SIZES, ordered=True),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_ordered_categories_are_compared_in_their_own_order(topk, column):
    ask = topk(table_with(column))
    assert meeting(ask, ">", "medium") == [0]
    assert meeting(ask, "not in", ["huge", "large"]) == [2]
    with pytest.raises(ValueError, match=r"where\[0\] has the constant 'huge'; expected one of the column's"):
        meeting(ask, "<", "huge")


@pytest.mark.parametrize(
    "condition", [("==", 1.0), ("!=", 1.0), (">", 0), ("!=", np.nan), ("in", [np.nan, 2])]
)
def test_nan_meets_the_conditions_that_it_meets_in_pyarrow(topk, condition):
    from pyarrow.parquet import filters_to_expression

    table = table_with(pa.array([1.0, np.nan, 2.0, None]))
    kept = table.filter(filters_to_expression([("x", *condition)]))
    assert meeting(topk(table), *condition) == kept["place"].to_pylist()


def test_arrays_stand_in_place_of_names_and_leave_slots_unused(sorter):
    scores, prices = np.array([[5, 1, 4, 2], [6, 9, 7, 8]], "f4"), np.array([10, 60, 30, 70])
    best = sorter.topk(scores, 3, where=[(prices, "<", 50)], carry=scores * 2)
    assert best.indices.tolist() == [[0, 2, -1], [2, 0, -1]]
    assert best.values.tolist() == [[5, 4, 0], [7, 6, 0]]
    assert best.carried.tolist() == [[10, 8, 0], [14, 12, 0]]
    assert sorter.topk(scores.T, 1, axis=0, where=[(scores.T, "in", {4, 8, 6})]).indices.tolist() == [[2, 3]]
    assert sorter.topk(scores, 1, where=[]).indices.tolist() == [[0], [1]]
    cities = np.array(["Oslo", "Lima", "Rome", "Oslo"])
    assert sorter.topk([1, 4, 3, 2], 3, where=[(cities, "==", "Oslo")]) == ([2, 1, 0], [3, 0, -1])
    days = np.array(["2024-01-01", "NaT", "2024-03-01", "2023-01-01"], "M8[D]")
    since = sorter.topk(days, 3, largest=False, where=[(days, "!=", np.datetime64("2024-03"))])
    assert since.indices.tolist() == [3, 0, -1]


def test_a_column_or_ragged_rows_of_a_table_lose_their_unused_slots(sorter):
    table = pd.DataFrame({"score": [3, 1, 2, 9, 8, 7], "price": [1, 1, 9, 9, 9, 1]})
    best = sorter.topk(table, 2, by="score", offsets=[0, 3, 5, 6], where=[("price", "<", 5)])
    assert (best.values.score.tolist(), best.indices.tolist()) == ([3, 1, 7], [0, 1, 0])
    assert best.offsets.tolist() == [0, 2, 2, 3]
    assert sorter.topk(table.score, 5, where=[(table.price < 5, "==", True)]).values.to_dict() == {
        5: 7,
        0: 3,
        1: 1,
    }


def test_a_batch_that_is_cut_into_parts_keeps_its_conditions(client):
    keys = np.random.default_rng(0).integers(0, 1000, (3000, 1000), "i4")
    expected = -np.sort(-np.where(keys < 500, keys, -1))[:, :3]
    assert np.array_equal(client.topk(keys, 3, where=[(keys, "<", 500)]).values, expected)


@pytest.mark.parametrize(
    ("where", "error", "message"),
    [
        (("price", "<", 5), TypeError, r"where\[0\] is not a condition"),
        ([[("price", "<", 5)], [("price", ">", 9)]], TypeError, "flat list"),
        ("price < 5", TypeError, "where is a str"),
        ([("price", "<", 5), ("price", "=<", 5)], ValueError, r"where\[1\] has the comparison '=<'"),
        ([("cost", "<", 5)], ValueError, r"where\[0\] names 'cost', and the table has no such"),
        ([("price", "<", "5")], TypeError, r"where\[0\] has the constant '5'; expected a number"),
        ([("city", "<", 5)], TypeError, r"where\[0\] has the constant 5"),
        ([("city", "in", "Oslo")], TypeError, "expected a list of constants"),
        ([("price", "==", [1])], TypeError, "expected one constant"),
        ([("price", "in", [1, None])], ValueError, "a null meets no condition"),
        ([("price", "in", range(10**12))], ValueError, "over 262144 constants"),
        ([("tags", "==", 1)], TypeError, "the column 'tags'"),
        ([(np.zeros(3), "==", 1)], ValueError, r"where\[0\] has a column of shape \(3,\)"),
    ],
)
def test_a_bad_condition_is_named(topk, where, error, message):
    with pytest.raises(error, match=message):
        topk(products(20))(1, by="rating", where=where)


def test_times_are_compared_only_with_their_own_kind(topk):
    ask = topk(table_with(pa.array(ZONED)))
    for constant in (DAY, 5, "2024-10-27", DAY - DAY):
        with pytest.raises(TypeError, match="expected a datetime with a time zone"):
            meeting(ask, "<", constant)


def test_an_uploaded_table_travels_once_and_keeps_its_own_rows(client, deliveries):
    frame = products(100_000).to_pandas()
    original = frame.copy()
    uploaded = client.upload(frame)
    assert (len(uploaded), uploaded.columns) == (100_000, ["rating", "price", "city", "stock"])
    for other in (frame, uploaded.table):
        other.loc[:, "stock"] = 0
    deliveries()
    options = {"by": ["city", "rating", "stock"], "where": [("city", "<", "P"), ("price", ">", 9)]}
    page = client.topk(uploaded, 5, **options)
    assert [moved for moved, _, _ in deliveries()] == [5 * 4]
    assert page.values.equals(sortwire.topk(original, 5, **options).values)
    for sorter in (client, sortwire):
        assert sorter.sort(uploaded, by="city").equals(original.sort_values("city", kind="stable"))
    assert client.topk(np.arange(100_000), 1, carry=uploaded).carried.equals(original.tail(1))


def test_only_the_named_columns_are_uploaded(serve):
    _, address = serve()

    async def use():
        async with sortwire.AsyncClient(address) as client:
            uploaded = await client.upload(products(1024), columns=["stock"])
            assert (await client.server_info()).buffer_memory_in_use_bytes == 8 * 1024
            assert (await client.topk(uploaded, 1, by="stock")).values.num_columns == 5
            with pytest.raises(ValueError, match="'price' was not uploaded"):
                await client.argsort(uploaded, by="price")
            with pytest.raises(TypeError, match="the column 'tags'"):
                await client.upload(products(9), columns="tags")
            assert len((await client.topk(await client.upload(products(0)), 3, by="city")).values) == 0

    asyncio.run(use())
