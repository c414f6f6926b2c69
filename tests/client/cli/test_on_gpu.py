import os

import numpy as np
import pytest

HUGE = pytest.mark.skipif(os.environ.get("SORTWIRE_TEST_HUGE") != "1", reason="set SORTWIRE_TEST_HUGE=1")


@pytest.fixture
def on_gpu(gpu, cli, start_server, tmp_path):
    def run(array, arguments, kernel):
        _, address = start_server("--listen", "127.0.0.1:0", "--devices", "0")
        np.save(tmp_path / "in.npy", array)
        report = cli(*arguments.split(), "in.npy", "-o", "out.npy", "-v", "--server", address).stderr.decode()
        assert f"ran [{kernel}] on [cuda:0]" in report
        return np.load(tmp_path / "out.npy")

    return run


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_batch_of_rows(on_gpu):
    keys = normal(16384, 1024)
    assert np.array_equal(on_gpu(keys, "argsort", "block_sort"), np.argsort(keys, kind="stable"))


def test_top_k_of_logits(on_gpu):
    keys = normal(64, 128256)
    expected = np.argsort(-keys, kind="stable")[:, :50]
    assert np.array_equal(on_gpu(keys, "topk 50 --indices", "tournament"), expected)


@HUGE
def test_one_huge_array(on_gpu):
    keys = normal(2**28)
    order = on_gpu(keys, "argsort", "device_placement, device_radix")
    # Equal keys at rising indices: the one order that NumPy's stable argsort gives, without its minutes.
    ordered = keys[order]
    assert np.array_equal(ordered, np.sort(keys))
    assert order.min() == 0
    assert np.all((ordered[1:] != ordered[:-1]) | (order[1:] > order[:-1]))
