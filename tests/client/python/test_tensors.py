import asyncio
import os

import pytest
import sortwire
import torch


def assert_same(actual, expected):
    """This compares types and devices too."""
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "bfloat16", "float32"])
def test_tensors_are_answered_as_torch_would(sorter, device, dtype, axis):
    a = (torch.randn(30, 80, device=device) * 20).round().to(getattr(torch, dtype))[:, ::2]
    if a.is_floating_point():
        a[3, 5] = torch.nan
    values, indices = (t.to(device) for t in a.cpu().sort(dim=axis, descending=True, stable=True))
    options = {"axis": axis, "nans": "greatest"}
    assert_same(sorter.sort(a, descending=True, **options), values)
    assert_same(sorter.argsort(a, descending=True, **options), indices)
    top = sorter.topk(a, 5, **options)
    assert_same(top.indices, indices.narrow(axis, 0, 5))
    assert_same(top.values, torch.gather(a, axis, top.indices))


def test_a_tensor_of_no_dimensions_keeps_its_shape(sorter, device):
    a = torch.tensor(2.5, device=device)
    assert_same(sorter.sort(a), a.sort().values)
    assert_same(sorter.argsort(a), a.argsort())
    assert_same(tuple(sorter.topk(a, 1)), tuple(a.topk(1)))
    assert_same(sorter.sort(a, out=torch.empty_like(a)), a)


def test_offsets_k_and_values_may_be_tensors(sorter, device):
    def tensor(items, **options):
        return torch.tensor(items, device=device, **options)

    keys = tensor([1.0, 3.0, 2.0, 5.0], requires_grad=True)
    positions = torch.arange(12, device=device).reshape(4, 3).to(torch.bfloat16)
    top = sorter.topk(
        keys, tensor([2, 1]), offsets=tensor([0, 3, 4]), carry=positions, index_dtype=torch.int32
    )
    assert_same(top.values, tensor([3.0, 2.0, 5.0]))
    assert_same(top.indices, tensor([1, 2, 0], dtype=torch.int32))
    assert_same(top.carried, positions[1:])
    assert_same(top.offsets, tensor([0, 2, 3]))
    assert_same(sorter.sort(keys[:0]), tensor([]))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_out_may_be_a_tensor(sorter, device, dtype):
    a = torch.randn(20, 30, device=device).to(getattr(torch, dtype))
    values, indices = a.sort(stable=True)
    assert_same(sorter.argsort(a, out=torch.empty(30, 20, dtype=torch.int64, device=device).T), indices)
    assert sorter.sort(a, out=a) is a
    assert_same(a, values)


def test_a_tensor_over_a_shared_array_is_not_copied(client, deliveries):
    a = torch.from_numpy(client.shared_array(100_000, "f4")).normal_()
    out = torch.from_numpy(client.shared_array(100_000, "i8"))
    assert_same(client.argsort(a, out=out), a.argsort(stable=True))
    assert [moved for moved, _, _ in deliveries()] == [0]


def test_the_asyncio_client_follows_the_callers_stream(client, gpu):
    async def main():
        async with sortwire.AsyncClient(client.address) as c:
            with torch.cuda.stream(torch.cuda.Stream()):
                a = torch.zeros(3, device="cuda")
                torch.cuda._sleep(10**8)
                a -= torch.arange(3, device="cuda")
                return (await c.sort(a)).tolist()

    assert asyncio.run(main()) == [-2, -1, 0]


def test_results_on_a_gpu_may_be_ragged_and_large(sorter, device):
    keys = (torch.randn(300_000, device=device) * 100).round()
    pairs = torch.randn(300_000, 2, device=device)
    order = keys.view(3, -1).argsort(stable=True, descending=True)
    offsets = torch.arange(4, device=device) * 100_000
    best = sorter.topk(keys, [50_000, 0, 7], offsets=offsets, carry=pairs, index_dtype=torch.int32)
    assert_same(best.indices, torch.cat([order[0, :50_000], order[2, :7]]).int())
    assert_same(best.carried[-7:], pairs[200_000 + order[2, :7]])
    assert best.offsets.tolist() == [0, 50_000, 50_000, 50_007]
    assert_same(
        sorter.argsort((keys, pairs[:, 0]))[:1],
        torch.where(keys == keys.min(), pairs[:, 0], 9).argmin()[None],
    )
    assert_same(sorter.argsort(keys), keys.argsort(stable=True))


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_every_8_bit_float_has_its_place(sorter, device, dtype):
    keys = torch.arange(256, dtype=torch.uint8).view(dtype)
    assert_same(sorter.argsort(keys.to(device)).cpu(), keys.float().argsort(stable=True))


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
def test_views_on_a_gpu(gpu, view):
    keys = view(torch.randn(4, 6, 30_001, device="cuda"))
    assert_same(sortwire.topk(keys, 50).indices, keys.argsort(stable=True, descending=True)[..., :50])


def test_every_k_may_be_zero(gpu):
    assert [part.tolist() for part in sortwire.topk(torch.ones(2, 3, device="cuda"), [0, 0])] == [
        [],
        [],
        [0, 0, 0],
    ]


def test_a_graph_replays_on_new_keys_of_any_pattern(gpu):
    keys = torch.randn(8, 200_000, device="cuda")
    sortwire.topk(keys, 1000)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        best, order = sortwire.topk(keys, 1000), sortwire.argsort(keys, descending=True)
    # Sorted and equal keys flood top-k's candidates, which it must prune within the same launches.
    for new_keys in (torch.randn_like(keys), keys.sort().values, torch.ones_like(keys)):
        keys.copy_(new_keys)
        graph.replay()
        expected = keys.argsort(stable=True, descending=True)
        assert_same(order, expected)
        assert_same(best.indices, expected[:, :1000])


@pytest.mark.skipif(os.environ.get("SORTWIRE_TEST_HUGE") != "1", reason="set SORTWIRE_TEST_HUGE=1")
def test_a_row_of_more_than_32_bits_of_keys(gpu):
    length, period = 2**32 + 5, 251
    keys = torch.arange(period, dtype=torch.uint8, device="cuda").repeat(length // period + 1)[:length]
    with pytest.raises(ValueError, match="too long"):
        sortwire.argsort(keys, index_dtype=torch.uint32)
    order, start = sortwire.argsort(keys), 0
    for key in range(period):
        places = torch.arange(key, length, period, device="cuda")
        assert torch.equal(order[start : start + len(places)], places)
        start += len(places)
