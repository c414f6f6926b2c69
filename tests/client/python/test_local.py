import os

import pytest
import torch
from sortwire import local


@pytest.fixture(autouse=True)
def seeded_gpu(gpu):
    torch.manual_seed(0)


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    "dtype", ["uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
)
def test_equals_torch(dtype, descending, axis):
    keys = (torch.randn(3, 2000, 40, device="cuda") * 30).long().to(getattr(torch, dtype))
    values, indices = keys.sort(stable=True, dim=axis, descending=descending)
    assert_same(local.sort(keys, descending=descending, axis=axis), values)
    assert_same(local.argsort(keys, descending=descending, axis=axis), indices)
    best = local.topk(keys, 2, largest=descending, axis=axis, index_dtype=torch.int32)
    assert_same(best.values, values.narrow(axis, 0, 2))
    assert_same(best.indices, indices.narrow(axis, 0, 2).int())


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[:, -1],
        lambda a: a[:, :, 1:20001],
        lambda a: a[..., ::2],
        lambda a: a[:1, 0].expand(4, -1),
        lambda a: a[:0],
    ],
)
def test_views(view):
    keys = view(torch.randn(4, 6, 30_001, device="cuda"))
    assert_same(local.topk(keys, 50).indices, keys.argsort(stable=True, descending=True)[..., :50])


def test_a_direction_may_be_in_a_list_and_a_tensor_may_have_no_dimensions():
    assert local.argsort(torch.tensor([1, 2], device="cuda"), descending=[False]).tolist() == [0, 1]
    scalar = torch.tensor(2.5, device="cuda")
    assert_same(local.sort(scalar), scalar)
    assert_same(tuple(local.topk(scalar, 1)), tuple(scalar.topk(1)))


def test_nan_rules_and_k_past_the_row():
    keys = torch.tensor([1, torch.nan, 2], device="cuda")
    assert local.topk(keys, 10).indices.tolist() == [2, 0, 1]
    assert local.topk(keys, 10, nans="greatest").indices.tolist() == [1, 2, 0]
    assert local.topk(keys, 0).indices.tolist() == []


def test_ragged_rows_and_a_k_for_each():
    keys = torch.tensor([5, 1, 3, 9, 7, 8], device="cuda")
    assert local.argsort(keys, offsets=[0, 2, 2, 6]).tolist() == [1, 0, 0, 2, 3, 1]
    assert [part.tolist() for part in local.topk(keys, 3, offsets=[0, 2, 2, 6])] == [
        [5, 1, 9, 8, 7],
        [0, 1, 1, 3, 2],
        [0, 2, 2, 5],
    ]
    assert [part.tolist() for part in local.topk(keys.view(2, 3), [1, 2])] == [
        [5, 9, 8],
        [0, 0, 2],
        [0, 1, 3],
    ]
    assert [part.tolist() for part in local.topk(keys, [0, 5, 0], offsets=[0, 2, 2, 6])] == [
        [],
        [],
        [0, 0, 0, 0],
    ]


def test_every_k_may_be_zero():
    assert [part.tolist() for part in local.topk(torch.ones(2, 3, device="cuda"), [0, 0])] == [
        [],
        [],
        [0, 0, 0],
    ]


def test_a_graph_replays_on_new_keys_of_any_pattern():
    keys = torch.randn(8, 200_000, device="cuda")
    local.topk(keys, 1000)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        best, order = local.topk(keys, 1000), local.argsort(keys, descending=True)
    # Sorted and equal keys flood top-k's candidates, which it must prune within the same launches.
    for new_keys in (torch.randn_like(keys), keys.sort().values, torch.ones_like(keys)):
        keys.copy_(new_keys)
        graph.replay()
        expected = keys.argsort(stable=True, descending=True)
        assert_same(order, expected)
        assert_same(best.indices, expected[:, :1000])


@pytest.mark.skipif(os.environ.get("SORTWIRE_TEST_HUGE") != "1", reason="set SORTWIRE_TEST_HUGE=1")
def test_a_row_of_more_than_32_bits_of_keys():
    length, period = 2**32 + 5, 251
    keys = torch.arange(period, dtype=torch.uint8, device="cuda").repeat(length // period + 1)[:length]
    with pytest.raises(ValueError, match="too long"):
        local.argsort(keys, index_dtype=torch.uint32)
    order, start = local.argsort(keys), 0
    for key in range(period):
        places = torch.arange(key, length, period, device="cuda")
        assert torch.equal(order[start : start + len(places)], places)
        start += len(places)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda keys: local.sort(keys.cpu()), "CUDA device"),
        (lambda keys: local.sort(keys.cfloat()), "cannot sort"),
        (lambda keys: local.sort(keys, nans="first"), "nans is 'first'"),
        (lambda keys: local.sort(keys, offsets=[0, 3, 2, 4]), "must not decrease"),
        (lambda keys: local.sort(keys, offsets=[0, 5]), "expected 0 to the number of keys"),
        (lambda keys: local.argsort(keys, index_dtype=torch.int8), "index_dtype"),
        (lambda keys: local.topk(keys, -1), "k is -1"),
        (lambda keys: local.topk(keys, [1, 2]), "k has 2 entries"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call(torch.zeros(4, device="cuda"))
