"""sortwire.sample, beside a reference in float64."""

import ml_dtypes
import numpy as np
import pytest
import scipy.stats
import sortwire
import torch
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.arrays import host


def zipf(rows, length, exponent, seed=0):
    ranks = np.random.default_rng(seed).permuted(np.tile(np.arange(1, length + 1), (rows, 1)), axis=1)
    return (-exponent * np.log(ranks)).astype("float32")


def test_each_filter_keeps_what_it_says():
    logits = np.log(np.array([0.1, 0.4, 0.2, 0.3], "float32"))

    def kept(**settings):
        return int(sortwire.sample(logits, 0.5, **settings).kept)

    assert [kept(), kept(top_k=3), kept(top_k=-1), kept(top_p=0.69), kept(top_p=0.71), kept(top_p=0)] == [
        4,
        3,
        4,
        2,
        3,
        1,
    ]
    assert [kept(min_p=0.6), kept(min_p=1), kept(top_k=2, top_p=0.55), kept(temperature=0)] == [2, 1, 1, 1]
    indices, probabilities, _ = sortwire.sample(np.tile(logits, (4, 1)), [0, 0.44, 0.45, 0.99], top_k=3)
    assert indices.tolist() == [1, 1, 2, 3]
    assert_allclose(probabilities, [4 / 9, 4 / 9, 2 / 9, 3 / 9], 1e-6)


@pytest.mark.parametrize("length", [1, 1000, 50257])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_rows_are_the_references_in_any_library_and_batch(to_library, length, dtype):
    random = np.random.default_rng(length)
    logits = np.concatenate([zipf(6, length, 1.6), zipf(6, length, 1) + 1000 * (dtype == "float32")])
    logits = logits.astype(getattr(ml_dtypes, dtype, dtype))
    settings = {
        "uniform": random.random(12, "float32"),
        "temperature": random.uniform(0.3, 2, 12).astype("float32"),
        "top_k": random.choice([0, 0, 50, 5000], 12).astype("int32"),
        "top_p": random.choice([0.5, 0.9, 0.99, 1], 12).astype("float32"),
    }
    given = to_library(logits.astype("float32"))
    if dtype == "bfloat16" and type(given).__module__ == "cupy":
        pytest.skip("CuPy may lack bfloat16")
    given = given.to(getattr(torch, dtype)) if torch.is_tensor(given) else given.astype(logits.dtype)
    found = sortwire.sample(given, **{name: to_library(each) for name, each in settings.items()})
    assert {type(each) for each in found} == {type(given)}
    assert_array_equal([*map(host, sortwire.sample(given, **settings))], [*map(host, found)])
    for i, (index, probability, kept) in enumerate(zip(*map(host, found), strict=True)):
        own = {name: each[i].item() for name, each in settings.items()}
        assert sortwire.sample(logits[i], **own) == (index, probability, kept)
        row = logits[i].astype(float)
        order = np.argsort(-row, kind="stable")[: own["top_k"] or None]
        weights = np.exp((row - row.max()) / own["temperature"])
        shares = np.concatenate([[0], weights[order].cumsum() / weights[order].sum()])
        assert shares[kept - 1] - 1e-5 < own["top_p"] < shares[kept] + 1e-5
        assert index in order[:kept]
        assert_allclose(probability, weights[index] / weights[order[:kept]].sum(), 1e-5)


@pytest.mark.parametrize("exponent", [1, 1.6])
def test_draws_fit_their_distribution(device, exponent):
    row, count = zipf(1, 300, exponent)[0], 100_000
    logits = torch.tensor(row, device=device).expand(count, -1)
    indices, _, kept = map(host, sortwire.sample(logits, torch.rand(count, device=device), 0.8, top_p=0.95))
    nucleus = np.argsort(-row)[: kept[0]]
    weights = np.exp(row[nucleus].astype(float) / 0.8)
    drawn = np.bincount(indices, minlength=300)[nucleus]
    assert scipy.stats.chisquare(drawn, weights / weights.sum() * count).pvalue > 0.001


def test_strided_rows_batches_and_empty_input(device):
    logits, uniform = torch.randn(3, 4, 777, device=device), torch.rand(3, 4, device=device)
    whole = sortwire.sample(
        logits.requires_grad_(), uniform, torch.tensor(0.5, device=device, dtype=torch.bfloat16)
    )
    last = sortwire.sample(logits[:, -1], uniform[:, -1], 0.5)
    torch.testing.assert_close(tuple(last), tuple(each[:, -1] for each in whole), rtol=0, atol=0)
    assert sortwire.sample(logits[:0], uniform[:0]).indices.shape == (0, 4)
    assert sortwire.sample(logits[0, :, :0], 0.5).indices.tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("settings", "error", "advice"),
    [
        ({"uniform": 1}, ValueError, "less than 1"),
        ({"uniform": [0.5, -0.1]}, ValueError, "has the entry -0.1"),
        ({"uniform": [0.5] * 3}, ValueError, "one for each row"),
        ({"uniform": None}, TypeError, "expected numbers"),
        ({"temperature": -1}, ValueError, "0 or more"),
        ({"temperature": torch.tensor([1, torch.nan])}, ValueError, "0 or more"),
        ({"top_k": 0.9}, ValueError, "a whole number"),
        ({"top_p": 90}, ValueError, "0 to 1"),
        ({"min_p": np.array([0, 2])}, ValueError, "0 to 1"),
        ({"logits": np.zeros((2, 3))}, TypeError, "float32, float16 or bfloat16"),
        ({"logits": np.ma.zeros((2, 3), "float32")}, TypeError, "masked"),
    ],
)
def test_bad_settings_on_the_host_get_advice(device, settings, error, advice):
    with pytest.raises(error, match=advice):
        sortwire.sample(**{"logits": torch.zeros(2, 3, device=device), "uniform": 0.5} | settings)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("tracer", ["compile", "export", "jit", "vmap"])
def test_a_traced_draw_follows_its_tensors(device, tracer):
    class Sampler(torch.nn.Module):
        def forward(self, logits, uniform, top_p):
            return tuple(sortwire.sample(logits, uniform, 0.7, 40, top_p))

    if tracer == "jit" and not hasattr(torch.jit, "trace"):
        pytest.skip("this torch has no torch.jit.trace")
    first, second = ((torch.randn(5, 900, device=device), *torch.rand(2, 5, device=device)) for _ in range(2))
    traced = {
        "compile": lambda: torch.compile(Sampler(), fullgraph=True, dynamic=True, backend="aot_eager"),
        "export": lambda: torch.export.export(Sampler(), first).module(),
        "jit": lambda: torch.jit.trace(Sampler(), first),
        "vmap": lambda: torch.vmap(Sampler()),
    }[tracer]()
    for arguments in (first, second):
        torch.testing.assert_close(traced(*arguments), Sampler()(*arguments), rtol=0, atol=0)


def test_a_graph_replays_with_new_settings_and_clamps_them(gpu):
    logits = torch.tensor(zipf(4, 128256, 1.2), device="cuda")
    settings = [
        torch.zeros(4, device="cuda", dtype=kind) for kind in (torch.float64, None, torch.int64, None, None)
    ]
    sortwire.load_kernels()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = sortwire.sample(logits, *settings)
    allowed = [[0.1, 0.9, 0, 1 - 2**-53], [1, 0.5, 0, 2], [0, 50, 7, 0], [0.9, 1, 0, 1], [0, 0.1, 0, 1]]
    wild = [
        [0.1, 0.9, -3, 7],
        [1, 0.5, -1, 2],
        [-5, 50, 7, 2**40],
        [0.9, 4, -1, torch.nan],
        [-1, 0.1, torch.nan, 9],
    ]
    expected = sortwire.sample(logits.cpu(), *allowed)
    for values in (allowed, wild):
        for setting, each in zip(settings, values, strict=True):
            setting.copy_(torch.tensor(each, dtype=setting.dtype))
        graph.replay()
        torch.testing.assert_close(tuple(each.cpu() for each in found), tuple(expected), rtol=0, atol=0)
