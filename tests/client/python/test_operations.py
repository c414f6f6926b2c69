import math
from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import sortwire
from numpy.testing import assert_array_equal

NAN = math.nan
TYPES = [
    "?",
    "i1",
    "u1",
    "i2",
    "u2",
    "i4",
    "u4",
    "i8",
    "u8",
    "f2",
    "f4",
    "f8",
    ">i4",
    ">f8",
    "M8[s]",
    ">m8[D]",
]


def small_integers(shape, dtype="f4"):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", [*TYPES, ml_dtypes.bfloat16])
def test_sorts_every_type_stably_in_both_directions(sorter, dtype):
    a = (small_integers((3, 200), "i8") - 50).astype(dtype)
    ranks = np.unique(a.astype("f4") if dtype is ml_dtypes.bfloat16 else a, return_inverse=True)[1]
    for descending, sign in ((False, 1), (True, -1)):
        order = np.argsort(sign * ranks.reshape(a.shape), kind="stable")
        assert_same(sorter.argsort(a, descending=descending), order)
        assert_same(sorter.sort(a, descending=descending), np.take_along_axis(a, order, -1))


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ({}, [2, 4, 0, 3, 1]),
        ({"descending": True}, [0, 3, 2, 4, 1]),
        ({"descending": True, "nans": "greatest"}, [1, 0, 3, 2, 4]),
    ],
)
def test_nans_zeros_and_nat_fall_as_the_contract_says(sorter, options, order):
    floats = np.array([2, NAN, -0.0, 2, 0.0])
    assert sorter.argsort(floats, **options).tolist() == order
    assert sorter.sort(floats, **options).tobytes() == floats[order].tobytes()
    for dtype in ("M8[ns]", "m8[s]", ">M8[D]"):
        times = np.array([2**63 - 1, -(2**63), 1 - 2**63, 2**63 - 1, 1 - 2**63]).view(dtype.lstrip(">"))
        times = times.astype(dtype)
        assert sorter.argsort(times, **options).tolist() == order
        assert sorter.sort(times, **options).tobytes() == times[order].tobytes()


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_works_along_any_axis_of_a_strided_array(sorter, axis):
    a = small_integers((10, 6, 14))[::2, ::-1, 1::2]
    a.flags.writeable = False
    positions = np.random.default_rng(1).random((*a.shape, 3))
    order = np.argsort(a, axis, kind="stable")
    assert_same(sorter.argsort(a, axis=axis), order)
    keys, moved = sorter.sort_by_key(a, positions, axis=axis)
    assert_same(keys, np.sort(a, axis))
    assert_same(moved, np.take_along_axis(positions, order[..., None], axis % 3))
    values, indices = sorter.topk(a, 3, axis=axis, largest=False)
    assert_same(indices, order.take(range(3), axis))
    assert_same(values, np.take_along_axis(a, indices, axis))
    assert all(result.flags.owndata for result in (keys, moved, values, indices))


@pytest.mark.parametrize("shape", [(0,), (0, 4), (4, 0), (1,)])
def test_empty_and_tiny_arrays_keep_their_shapes(sorter, shape):
    a = np.ones(shape, "f4")
    assert_same(sorter.sort(a), a)
    assert_same(sorter.topk(a, 9).indices, np.zeros(shape, "i8"))


def test_a_list_of_times_comes_back_as_times(sorter):
    late, early = np.datetime64("2024-02-01", "ns"), np.datetime64("2024-01-01", "ns")
    (result,) = sorter.sort([[late, early]])
    assert (result, {type(time) for time in result}) == ([early, late], {np.datetime64})


def test_directions_may_be_an_array(sorter):
    assert sorter.argsort(([0, 1, 1], [5, 7, 6]), descending=np.array([True, False])) == [2, 1, 0]


@pytest.mark.parametrize("timeout", [9e8, 1e10, 2**63 - 1, np.inf])
def test_a_huge_timeout_does_not_end_the_call(client, timeout):
    assert client.sort([2, 1], timeout=timeout) == [1, 2]


def test_a_scalar_is_a_row_of_one(sorter):
    assert_same(sorter.sort(np.array(2.5)), np.array([2.5]))


def test_several_columns_have_their_own_directions(sorter):
    major, minor = small_integers(500, "u1") % 4, small_integers(500)[::-1]
    order = np.lexsort((-minor, major))
    assert_same(sorter.argsort((major, minor), descending=(False, True)), order)
    first, second = sorter.topk((major, minor), 7, largest=(False, True)).values
    assert_same(first, major[order[:7]])
    assert_same(second, minor[order[:7]])


def test_ragged_rows_are_sorted_each_on_its_own(sorter):
    keys, offsets = [3, 1, 2, 9, 8], [0, 3, 3, 5]
    assert sorter.sort(keys, offsets=offsets) == [1, 2, 3, 8, 9]
    assert sorter.argsort(keys, offsets=offsets) == [1, 2, 0, 1, 0]
    assert sorter.topk(keys, 2, offsets=offsets) == sortwire.RaggedTopK(
        [3, 2, 9, 8], [0, 2, 0, 1], [0, 2, 2, 4]
    )
    assert sorter.topk(keys, [1, 5, 0], offsets=offsets) == ([3], [0], [0, 1, 1, 1])
    assert sorter.topk([], 2, offsets=[0, 0]) == ([], [], [0, 0])


def test_k_may_be_zero_huge_or_one_for_each_row(sorter):
    a = [[1, 5, 3], [6, 4, 2]]
    assert sorter.topk(a, 0) == ([[], []], [[], []])
    assert sorter.topk(a, 10**30).values == [[5, 3, 1], [6, 4, 2]]
    assert sorter.topk(a, np.array([1, 2**64 - 1], "u8")) == ([5, 6, 4, 2], [1, 0, 1, 2], [0, 1, 4])
    assert sorter.topk(a, [1, 0, 2], axis=0) == ([6, 3, 2], [1, 0, 1], [0, 1, 1, 3])


def test_values_of_any_type_are_carried(sorter):
    records = np.array([(1, b"a"), (2, b"b"), (3, b"c")], [("id", ">i2"), ("tag", "S3")])
    columns = (records, np.array(["x", "yy", "z"]), np.array([{}, None, 1.5]), np.empty((3, 0)))
    for actual, column in zip(sorter.sort_by_key([2, 3, 1], columns).values, columns, strict=True):
        assert_same(actual, column[[2, 0, 1]])
    assert sorter.sort_by_key([2, 3, 1], [(1, 2), "b", 10**30]).values == [10**30, (1, 2), "b"]
    assert sorter.topk([[2, 3], [5, 1]], 1, carry=[["a", "b"], ["c", "d"]]).carried == [["b"], ["c"]]


@pytest.mark.parametrize(
    "numbers",
    [
        [2**63 + 1, 2**63, 1],
        [2**53 + 1, 2**53, -1],
        [2**70, 0.5, -(2**60)],
        [math.inf, 1, 0.5],
        [True, False],
        [2**53 + 1, 2.0**53],
        [2**63 + 1, 2**63, -1],
        [2**64 + 1, 2**64],
        [10**400, 1.0],
        [np.int64(2**53 + 1), 0.5],
        [Fraction(1, 3), 1 / 3, Decimal("0.3")],
    ],
)
def test_lists_are_sorted_exactly(sorter, numbers):
    assert sorter.sort(numbers) == sorted(numbers)


@pytest.mark.parametrize("dtype", ["i8", "i4", "u4"])
def test_indices_have_the_type_asked_for_or_that_of_out(sorter, dtype):
    a, expected = np.array([5, 3, 4]), np.array([1, 2, 0], dtype)
    assert_same(sorter.argsort(a, index_dtype=dtype), expected)
    assert_same(sorter.argsort(a, out=np.empty(3, dtype)), expected)


def test_out_may_be_strided_byte_swapped_or_the_input_itself(sorter):
    a = small_integers((40, 30))
    expected = np.sort(a, 0)
    for out in (np.empty((40, 60), "f4")[:, ::2], np.empty((30, 40), "f4").T, np.empty(a.shape, ">f4"), a):
        assert sorter.sort(a, axis=0, out=out) is out
        assert_array_equal(out, expected)


def test_outs_may_overlap_any_input(sorter):
    keys, values = small_integers((2000, 500)), np.arange(10**6, dtype="f4").reshape(2000, 500)
    expected = np.sort(keys), np.take_along_axis(values, np.argsort(keys, kind="stable"), -1)
    sorter.sort_by_key(keys, values, out=(values, keys))
    assert_same(values, expected[0])
    assert_same(keys, expected[1])


def test_outs_may_be_the_columns_of_one_matrix_but_not_overlap_within_it(sorter):
    keys, matrix = np.array([3, 1, 2]), np.zeros((3, 4), "i8")
    sorter.sort_by_key(keys, (keys * 2, keys * 3), out=(matrix[:, 0], (matrix[:, 1], matrix[::-1, 3])))
    assert matrix.tolist() == [[1, 2, 0, 9], [2, 4, 0, 6], [3, 6, 0, 3]]
    with pytest.raises(ValueError, match="overlap"):
        sorter.sort_by_key(keys, keys, out=(matrix[:, 1], matrix[1, :3]))


def test_out_may_name_some_of_the_results(sorter):
    indices = np.empty(2, "u4")
    top = sorter.topk([1.0, 3.0, 2.0], 2, out=(None, indices))
    assert top.values == [3.0, 2.0]
    assert top.indices is indices
    assert indices.tolist() == [1, 2]


THREE = np.zeros(3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda c: c.sort(np.zeros(3, "c8")), TypeError, "cannot sort complex64"),
        (lambda c: c.sort([1, object()]), TypeError, "objects of type int and object"),
        (lambda c: c.upload(np.ma.array([1, 2], mask=[0, 1])), TypeError, "masked array"),
        (lambda c: c.sort([[np.ma.array([1, 2], mask=[0, 1])]]), TypeError, "a row of .* masked array"),
        (lambda c: c.sort(THREE, axis=None), TypeError, "axis is None"),
        (lambda c: c.sort([[1, 2], [3]]), ValueError, "`offsets`"),
        (lambda c: c.sort((3, 1, 2)), TypeError, "several key columns"),
        (lambda c: c.sort((THREE, THREE[:2])), ValueError, "shapes"),
        (lambda c: c.sort((THREE, THREE), descending=[True]), ValueError, "each of 2 columns"),
        (lambda c: c.sort(THREE, axis=1), ValueError, "axis is 1"),
        (lambda c: c.sort(THREE, nans="first"), ValueError, "nans is 'first'"),
        (lambda c: c.sort(THREE, offsets=[0, 2]), ValueError, "from 0 to 2"),
        (lambda c: c.sort(THREE, offsets=[0, 2, 1, 3]), ValueError, r"offsets\[2\] is 1"),
        (lambda c: c.sort(THREE, offsets=[0, 1.5, 3]), TypeError, "expected integers"),
        (lambda c: c.sort(THREE, out=np.empty(4)), ValueError, r"expected \(3,\)"),
        (lambda c: c.sort(THREE, out=np.empty(3, "f4")), TypeError, "expected float64"),
        (lambda c: c.sort(THREE, out=np.broadcast_to(0.0, 3)), ValueError, "read-only"),
        (lambda c: c.sort(THREE, timeout=-1), ValueError, "timeout is -1"),
        (lambda c: c.argsort(THREE, index_dtype="i2"), TypeError, "indices cannot be int16"),
        (lambda c: c.topk(THREE, -1), ValueError, "k is -1"),
        (lambda c: c.topk(THREE, 1.5), TypeError, "k is 1.5"),
        (lambda c: c.topk(THREE, [1, 2]), ValueError, "k has 2 entries"),
        (lambda c: c.topk(THREE, 3, out=THREE), ValueError, "tuple of 2"),
        (lambda c: c.sort_by_key(THREE, np.zeros(4)), ValueError, "values have shape"),
        (lambda c: c.sort_by_key(THREE, [1, 2]), ValueError, "one entry for each key"),
        (lambda c: c.sort_by_key(THREE, THREE, out=(THREE, THREE)), ValueError, "overlap"),
        (lambda c: c.shared_array(3, object), TypeError, "Python objects"),
        (lambda c: sortwire.Client(" , "), ValueError, "HOST:PORT"),
        (lambda c: sortwire.Client([c.address]), TypeError, "commas"),
    ],
)
def test_a_wrong_argument_is_named(client, call, error, message):
    with pytest.raises(error, match=message):
        call(client)


def test_a_keyword_that_a_call_does_not_take_is_named(client):
    with pytest.raises(TypeError, match="unexpected keyword argument 'reverse'"):
        client.sort([2, 1], reverse=True)
    with pytest.raises(TypeError, match="unexpected keyword argument 'timeout'"):
        sortwire.topk([2, 1], 1, timeout=1)
