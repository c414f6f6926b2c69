"""start, sorted and lengths, beside NumPy's stable sort of each row alone; and where, on a GPU too."""

import numpy as np
import pytest
import sortwire
import torch

ROWS = np.array([[3, 9, 3, 7, 1], [5, 4, 8, 6, 8]], "f4")


def expected_indices(rows, k, start, is_sorted, lengths):
    slots = np.full((len(rows), min(k, max(rows.shape[1] - start, 0))), -1)
    for slot, row, length in zip(slots, rows, lengths, strict=True):
        best = np.argsort(-row[: max(length, 0)], kind="stable")[start : start + k]
        slot[: len(best)] = best if is_sorted else np.sort(best)
    return slots


@pytest.mark.parametrize(("k", "start"), [(3, 0), (40, 7), (5, 2998), (2, 2**70)])
@pytest.mark.parametrize("is_sorted", [True, False])
@pytest.mark.parametrize("lengths", [None, [-4, 0, 9, 1700, 3000, 2**40]])
def test_every_option_with_every_other(sorter, device, k, start, is_sorted, lengths):
    rows = np.random.default_rng(0).integers(1, 500, (6, 3000)).astype("f4")
    given = None if lengths is None else torch.tensor(lengths, device=device)
    best = sorter.topk(torch.from_numpy(rows).to(device), k, start=start, sorted=is_sorted, lengths=given)
    indices = expected_indices(rows, k, start, is_sorted, lengths or [3000] * 6)
    assert best.indices.tolist() == indices.tolist()
    assert best.values.tolist() == (np.take_along_axis(rows, indices, 1) * (indices >= 0)).tolist()


def test_a_batch_that_travels_in_parts_keeps_each_rows_length(client):
    rows = np.random.default_rng(1).random((700, 2000), "f4")
    lengths = np.arange(700) * 3
    best = client.topk(rows, 9, start=2, sorted=False, lengths=lengths, index_dtype="i4")
    assert best.indices.tolist() == expected_indices(rows, 9, 2, False, lengths).tolist()


def test_an_unused_index_is_all_ones_in_every_type(sorter):
    for dtype, unused in (("i8", -1), ("i4", -1), ("u4", 2**32 - 1)):
        order = sorter.argsort(ROWS, lengths=[2, 4], index_dtype=dtype)
        assert order.tolist() == [[0, 1, unused, unused, unused], [1, 0, 3, 2, unused]]


def test_lengths_follow_the_axis_and_clear_every_kind_of_column(sorter):
    assert sorter.sort(ROWS, axis=0, lengths=[1, 2, 0, 2, 2]).tolist() == [[3, 4, 0, 6, 1], [0, 9, 0, 7, 8]]
    times = np.array(["NaT", 5, 2], "M8[s]")
    keys, (names, pairs) = sorter.sort_by_key(times, (["a", "b", "c"], np.ones((3, 2))), lengths=2)
    assert keys.tobytes() == np.array([5, "NaT", 0], "M8[s]").tobytes()
    assert names == ["b", "a", None]
    assert pairs.tolist() == [[1, 1], [1, 1], [0, 0]]


def test_start_with_ragged_rows_and_with_a_k_for_each(sorter):
    best = sorter.topk(ROWS.ravel(), 2, start=1, offsets=[0, 1, 3, 10])
    assert (best.values.tolist(), best.offsets.tolist()) == ([3, 8, 7], [0, 0, 1, 3])
    best = sorter.topk(ROWS, [9, 1], start=3, lengths=[4, 5], carry=ROWS.astype(object))
    assert (best.indices.tolist(), best.offsets.tolist()) == ([2, -1, 0], [0, 2, 3])
    assert best.carried.tolist() == [3, None, 5]


def test_an_unused_slot_has_no_gradient(device):
    x = torch.tensor(ROWS, device=device, requires_grad=True)
    values = sortwire.topk(x, 2, lengths=[1, 3]).values
    assert values.tolist() == [[3, 0], [8, 5]]
    assert torch.autograd.grad(values.sum(), x)[0].tolist() == [[1, 0, 0, 0, 0], [1, 0, 1, 0, 0]]


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_max_k_caps_each_k_and_fixes_the_size(sorter, device, needs_gradient):
    rows = torch.tensor(ROWS, device=device, requires_grad=needs_gradient)
    best = sorter.topk(rows, torch.tensor([1, 9], device=device), max_k=3)
    assert [part.tolist() for part in best] == [[9, 8, 8, 6, 0, 0], [1, 2, 4, 3, -1, -1], [0, 1, 4]]
    best = sorter.topk(rows.view(-1), [-1, 2], offsets=[0, 9, 10], max_k=2, carry=list("abcdefghij"))
    assert (best.indices.tolist(), best.carried) == ([0, -1, -1, -1], ["j", None, None, None])


def test_a_cuda_graph_replays_with_a_new_k_for_each_row(gpu):
    scores, k = torch.randn(3, 50_000, device="cuda"), torch.zeros(3, dtype=torch.int32, device="cuda")
    sortwire.topk(scores, k, max_k=50)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        best = sortwire.topk(scores, k, max_k=50)
    order = scores.argsort(descending=True, stable=True).tolist()
    for counts in ([50, 50, 50], [7, 0, 20]):
        k.copy_(torch.tensor(counts))
        graph.replay()
        used = [index for row, count in zip(order, counts, strict=True) for index in row[:count]]
        assert best.indices.tolist() == used + [-1] * (150 - len(used))
        assert best.offsets.diff().tolist() == counts


def test_a_masked_results_unused_slots_are_masked(sorter):
    masked = np.ma.array([[5, 1, 4], [9, 8, 7]], mask=[[0, 1, 0], [0, 0, 0]])
    assert sorter.sort(masked, lengths=[3, 2]).tolist() == [[4, 5, None], [8, 9, None]]
    assert sorter.sort(np.ma.array([2, 1, 3]), lengths=2).tolist() == [1, 2, None]


def test_a_cuda_graph_replays_with_new_lengths(gpu):
    scores = torch.randn(4, 50_000, device="cuda")
    lengths = torch.zeros(4, dtype=torch.int32, device="cuda")
    sortwire.topk(scores, 2048, sorted=False, lengths=lengths)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        best = sortwire.topk(scores, 2048, sorted=False, lengths=lengths, index_dtype=torch.int32)
    for counts in ([50_000, 3, 20_000, 2049], [0, 50_000, 2047, 33_333]):
        lengths.copy_(torch.tensor(counts))
        graph.replay()
        assert (
            best.indices.tolist() == expected_indices(scores.cpu().numpy(), 2048, 0, False, counts).tolist()
        )


@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_lengths_of_another_gpu_library(gpu_library, name):
    library = gpu_library(name)
    best = sortwire.topk(library.asarray(ROWS), 2, sorted=False, lengths=library.asarray([1, 5], "i4"))
    assert best.indices.tolist() == [[0, -1], [2, 4]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": -1}, "start is -1"),
        ({"start": 1.5}, "start is 1.5"),
        ({"sorted": "no"}, "sorted is 'no'"),
        ({"max_k": 1}, "max_k is a cap"),
        ({"lengths": [1, 2, 3]}, r"lengths has shape \(3,\)"),
        ({"lengths": [1.0, 2.0]}, "lengths has dtype float64"),
        ({"lengths": [True, False]}, "lengths has dtype bool"),
    ],
)
def test_a_wrong_argument_is_named(sorter, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sorter.topk(ROWS, 1, **options)


def test_ragged_rows_take_no_lengths(sorter):
    with pytest.raises(ValueError, match="leave out offsets"):
        sorter.sort(ROWS[0], offsets=[0, 5], lengths=[2])


def test_tensors_take_conditions_with_gradients_and_when_compiled(sorter, device):
    torch = pytest.importorskip("torch")
    scores = torch.tensor([[5.0, 1, 4, 2], [6, 9, 7, 8]], device=device, requires_grad=True)
    prices = torch.tensor([10, 60, 30, 70], device=device)
    best = sorter.topk(scores, 3, where=[(prices, "in", prices[::2])])
    assert best.indices.tolist() == [[0, 2, -1], [2, 0, -1]]
    best.values.sum().backward()
    assert scores.grad.tolist() == [[1, 0, 1, 0]] * 2

    def cheap(scores, prices, limit):
        return sortwire.topk(scores, 1, where=[(prices, "<", limit), (scores, "not in", [5, 9.5])]).indices

    compiled = torch.compile(cheap, backend="aot_eager", fullgraph=True)
    for limit, expected in [(20, [[-1], [0]]), (65, [[2], [1]]), (30.5, [[2], [2]]), (9.5, [[-1], [-1]])]:
        assert compiled(scores.detach(), prices, limit).tolist() == expected
    batched = torch.vmap(lambda row: cheap(row, prices, 65))(scores.detach())
    assert batched.tolist() == [[2], [1]]


@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_libraries_take_conditions_on_their_gpu(gpu_library, name):
    module = gpu_library(name)
    scores, prices = module.asarray([[5.0, 1, 4, 2]]), module.asarray([10, 60, 30, 70])
    assert sortwire.topk(scores, 3, where=[(prices, "<", 50)]).indices.tolist() == [[0, 2, -1]]
