"""sortwire.dask on real clusters of worker processes, with real servers."""

import contextlib
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sortwire.dask import argsort, sort, topk

MB = 10**6
UNEVEN = (0, 5000, 1, 0, 0, 12_000, 2999, 0)


@contextlib.contextmanager
def cluster_of(build, workers, memory_limit=None, **config):
    """Each worker finds the server on its PATH."""
    variables = {"PATH": f"{build / 'bin'}:{os.environ['PATH']}", "SORTWIRE_DEVICE_MEMORY": "1GiB"}
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "memory_limit": memory_limit}
    # Dask imports CuPy if it can, which alone would fill a small worker, and pause it for good.
    options["preload"] = ["import sys; sys.modules['cupy'] = None"]
    with (
        dask.config.set(config),
        LocalCluster(n_workers=workers, env=variables | {"SORTWIRE_SERVER": ""}, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def shared_cluster(build):
    with cluster_of(build, 2) as client:
        yield client


@pytest.fixture(params=["p2p", "tasks"])
def cluster(request, shared_cluster):
    """Dask picks either way to exchange pieces, by their number."""
    with (
        shared_cluster.as_current(),
        dask.config.set({"scheduler": shared_cluster, "array.rechunk.method": request.param}),
    ):
        yield shared_cluster


def keys_of(kind, shape=20_000):
    random = np.random.default_rng(0)
    if kind == "floats":
        return random.choice([np.nan, -np.nan, 0.0, -0.0, np.inf, *random.normal(size=20)], shape).astype(
            "f4"
        )
    if kind == "times":
        return np.where(
            random.random(shape) < 0.1,
            np.datetime64("NaT", "s"),
            random.integers(0, 99, shape).astype("M8[s]"),
        )
    if kind == "swapped":
        return random.integers(-(2**31), 2**31, shape).astype(">i4")
    return {"equal": np.ones(shape, "u1"), "falling": -np.arange(np.prod(shape)).reshape(shape)}[kind]


def assert_same(lazy, expected):
    blocks = dask.compute(*lazy.to_delayed().flat)
    assert [block.shape for block in blocks] == [block.shape for block in lazy.blocks.ravel()]
    actual = lazy.compute()
    assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
    assert actual.astype(expected.dtype).tobytes() == expected.tobytes()


@pytest.mark.parametrize("chunks", [(UNEVEN,), 3000, -1])
@pytest.mark.parametrize("kind", ["floats", "times", "swapped", "equal", "falling"])
def test_equals_numpy(cluster, kind, chunks):
    keys = keys_of(kind)
    x, order = da.from_array(keys, chunks), np.argsort(keys, kind="stable")
    assert_same(sort(x), keys[order])
    assert_same(argsort(x), order)


def test_several_key_columns_need_not_be_chunked_alike(cluster):
    names = np.random.default_rng(0).choice(["b", "ab", "é", ""], 20_000)
    numbers = np.random.default_rng(1).integers(-50, 50, 20_000)
    columns = da.from_array(names, (UNEVEN,)), da.from_array(numbers, 7000)
    order = np.lexsort((-numbers, names))
    assert_same(argsort(columns, descending=(False, True)), order)
    for lazy, keys in zip(sort(columns, descending=[False, True]), (names, numbers), strict=True):
        assert_same(lazy, keys[order])
    best = topk(columns, 7, largest=(False, True))
    assert_same(best.indices, order[:7])
    assert_same(best.values[1], numbers[order[:7]])


@pytest.mark.parametrize("nans", ["last", "greatest"])
def test_descending_and_topk_equal_one_server(cluster, client, nans):
    keys = keys_of("floats")
    x = da.from_array(keys, (UNEVEN,))
    order = client.argsort(keys, descending=True, nans=nans)
    assert_same(argsort(x, descending=True, nans=nans), order)
    for k in (0, 7, 6000, 10**20):
        values, indices = topk(x, k, nans=nans)
        assert_same(values, keys[order[:k]])
        assert_same(indices, order[:k])


def test_topk_of_many_chunks_some_of_them_empty(cluster):
    keys = keys_of("floats", 3000)
    x = da.from_array(keys, ((0,) * 40 + (10,) * 300,))
    assert_same(topk(x, 25, largest=False).indices, np.argsort(keys, kind="stable")[:25])


@pytest.mark.parametrize(
    ("shape", "chunks", "axis"),
    [((50, 40), (10, 8), 0), ((2, 900, 2), (2, 100, 1), 1), ((6, 70), (2, -1), -1), ((0, 5), 2, 1)],
)
@pytest.mark.parametrize("kind", ["floats", "swapped"])
def test_any_axis(cluster, kind, shape, chunks, axis):
    keys = keys_of(kind, shape)
    x, order = da.from_array(keys, chunks), np.argsort(keys, axis, kind="stable")
    assert_same(argsort(x, axis=axis), order)
    assert_same(sort(x, axis=axis), np.take_along_axis(keys, order, axis))
    for k in (3, 300):
        assert_same(
            topk(x, k, largest=False, axis=axis).indices, order.take(range(min(k, shape[axis])), axis)
        )


@pytest.mark.parametrize("kind", ["floats", "equal", "falling"])
def test_sparse_samples_give_exact_and_even_chunks(cluster, kind):
    keys = keys_of(kind, 1_200_001)
    order = argsort(da.from_array(keys, ((700_000, 3, 0, 99_998, 400_000),)))
    assert order.chunks == ((300_000, 300_000, 300_000, 300_001),)
    assert_array_equal(order.compute(), np.argsort(keys, kind="stable"))


def test_a_thousand_chunks_take_a_few_tasks_each_and_nothing_runs_early(shared_cluster):
    def never(block):
        raise AssertionError("the input was computed")

    x = da.empty(10**10, dtype="f4", chunks=10**7).map_blocks(never, meta=np.empty(0, "f4"))
    with shared_cluster.as_current():
        for result in (sort(x), argsort(x), topk(x, 10).indices, topk(x, 10**9).values):
            assert len(result.dask) < 10 * 1000


@pytest.mark.parametrize("k", [1, 10, 256])
def test_topk_across_a_stack_of_images_makes_no_huge_chunks(k):
    x = da.empty((100, 2000, 2000), dtype="f4", chunks=(1, 2000, 2000))
    assert math.prod(topk(x, k, axis=0).values.chunksize) <= 2000 * 2000


def test_empty_results_may_have_many_rows():
    assert topk(da.zeros((10_000, 50), chunks=100), 0).indices.compute().shape == (10_000, 0)
    assert sort(da.zeros((0, 5000), chunks=100)).compute().shape == (0, 5000)


@pytest.mark.parametrize("chunks", [100, -1])
def test_chunks_that_are_not_of_their_stated_size_are_an_error(client, chunks):
    x = da.arange(300, chunks=chunks).map_blocks(lambda block: np.tile(block, 2), dtype=int)
    for result in (sort(x, servers=client.address), topk(x, 3, servers=client.address).indices):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            result.compute(scheduler="threads")


def test_mistakes_are_found_at_once():
    x = da.arange(10, chunks=3)
    for call, kind, words in (
        (lambda: sort(np.arange(3)), TypeError, "expected a Dask array"),
        (lambda: sort(x[x > 2]), ValueError, "compute_chunk_sizes"),
        (lambda: sort(x.astype(complex)), TypeError, "cannot sort complex"),
        (lambda: sort(x, axis=1), ValueError, "axis is 1"),
        (lambda: sort(x, nans="first"), ValueError, "nans is"),
        (lambda: sort(x, servers=[]), ValueError, "servers is"),
        (lambda: sort(x, servers=50051), ValueError, "servers is"),
        (lambda: sort(x, servers=[("host", 1)]), ValueError, "servers is"),
        (lambda: sort(x, credentials="token"), TypeError, "expected sortwire.Credentials"),
        (lambda: sort(x, axis=None), TypeError, "axis is None"),
        (lambda: sort((x, x[1:])), ValueError, "the key columns have shapes"),
        (lambda: sort(x.astype(object)), TypeError, "text of a fixed width"),
        (lambda: topk(x, -1), ValueError, "k is -1"),
        (lambda: topk(x, 2.0), TypeError, "k is 2.0"),
    ):
        with pytest.raises(kind, match=words):
            call()


def test_needs_no_cluster(client):
    x = da.from_array(keys_of("floats"), 200)
    assert_array_equal(
        sort(x, servers=client.address).compute(scheduler="threads"), np.sort(keys_of("floats"))
    )


def test_a_task_waits_for_a_private_server_that_is_busy(environment, tmp_path_factory):
    program = """
import concurrent.futures, pathlib, dask.array as da, sortwire.dask
def least_of(count):
    return sortwire.dask.sort(da.arange(count, 0, -1, chunks=-1))[0].compute()
least_of(1)
[socket] = pathlib.Path().glob("*/socket")
with sortwire.Client(f"unix:{socket}") as other, concurrent.futures.ThreadPoolExecutor() as threads:
    hog = other.shared_array(28 << 20, "u1")
    result = threads.submit(least_of, 1_200_000)
    assert concurrent.futures.wait([result], timeout=4).not_done
    del hog
    other.close()
    assert result.result() == 1 and list(pathlib.Path().glob("*/socket")) == [socket]
"""
    folder = tmp_path_factory.mktemp("private")
    environment |= {"SORTWIRE_HOST_MEMORY": "64MiB", "SORTWIRE_DEVICES": "cpu", "TMPDIR": str(folder)}
    assert (
        subprocess.run([sys.executable, "-c", program], env=environment, cwd=folder, timeout=200).returncode
        == 0
    )


def test_the_example_in_the_docs(environment):
    page = (Path(__file__).parents[3] / "docs/dask.md").read_text()
    example = page.split("```python")[1].split("```")[0]
    assert subprocess.run([sys.executable, "-c", example], env=environment, timeout=200).returncode == 0


def shuffled(count, chunks):
    """Each number below a count that 1000003 does not divide."""
    return da.arange(count, chunks=count // chunks) * 1_000_003 % count


def count_misplaced(x, result):
    return (result != da.arange(len(x), chunks=result.chunks)).sum()


def test_data_twice_the_workers_memory(build):
    buffers = {f"distributed.p2p.{name}.buffer": "16MB" for name in ("comm", "storage")}
    with cluster_of(build, 2, 350 * MB, **buffers) as client, client.as_current():
        x = shuffled(175 * MB, 175)
        assert x.nbytes == 2 * 2 * 350 * MB
        workers = client.run(os.getpid)
        assert client.compute(count_misplaced(x, sort(x))).result(timeout=600) == 0
        assert client.run(os.getpid) == workers


@pytest.mark.parametrize("named", [False, True], ids=["private", "listed"])
@pytest.mark.parametrize("stage", ["sortwire-run", "sortwire-argsort"])
def test_a_worker_and_a_server_are_killed_in_mid_sort(build, serve, eventually, named, stage):
    def has_begun(dask_scheduler):
        groups = dask_scheduler.task_groups.values()
        return any(
            stage in group.name and group.states["memory"] + group.states["released"] > 3 and group.duration
            for group in groups
        )

    servers = [serve() for _ in range(2 * named)]
    with cluster_of(build, 2) as client, client.as_current():
        x = shuffled(8 * MB, 80)
        order = argsort(x, servers=[address for _, address in servers] or None)
        outcome = client.compute(count_misplaced(x, order * 1_000_003 % len(x)))
        doomed, other = client.run(os.getpid).values()
        eventually(lambda: client.run_on_scheduler(has_begun))
        os.kill(doomed, signal.SIGKILL)
        (servers[0][0] if named else eventually(psutil.Process(other).children)[0]).kill()
        assert not outcome.done()
        assert outcome.result(timeout=300) == 0


def test_a_private_server_that_is_killed_as_it_starts_is_started_again(build, tmp_path):
    program = tmp_path / "bin/sortwire-server"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/sh\nmkdir "$0.tried" 2>/dev/null && kill -KILL $$\nexec "{build}/bin/sortwire-server" "$@"\n'
    )
    program.chmod(0o755)
    with cluster_of(tmp_path, 1) as client, client.as_current():
        order = client.compute(argsort(da.from_array(np.array([3, 1, 2]))))
        assert_array_equal(order.result(timeout=60), [1, 2, 0])
    assert (tmp_path / "bin/sortwire-server.tried").exists()


@pytest.mark.parametrize("is_announced", [True, False])
def test_masks_survive_whether_or_not_dask_knows_of_them(cluster, is_announced):
    data = np.ma.masked_greater(np.random.default_rng(0).integers(0, 100, 3000), 90)
    chunks = [data[:1000], data[1000:1003].filled(0), data[1003:]]
    data = np.ma.concatenate(chunks)
    meta = data[:0] if is_announced else None
    x = da.concatenate([da.from_delayed(dask.delayed(c), c.shape, c.dtype, meta) for c in chunks])
    order = np.ma.argsort(data, kind="stable", fill_value=100)
    assert sort(x).compute().tolist() == data[order].tolist()
    assert argsort((x, x)).compute().tolist() == order.tolist()
    for k in (3, 2990):
        values, indices = dask.compute(*topk(x, k, largest=False))
        assert (values.tolist(), indices.tolist()) == (data[order[:k]].tolist(), order[:k].tolist())
