import asyncio
import itertools
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sortwire
from numpy.testing import assert_array_equal
from sortwire._transport.array_slice import ArraySlice, Inflow


def keys_of(*shape):
    """Few distinct values, so that ties abound and NumPy's stable sort is quick."""
    return np.random.default_rng(0).integers(-30000, 30000, shape, "i2")


def order_of(a):
    return np.argsort(a, kind="stable")


def transports(deliveries):
    return {transport for _, _, transport in deliveries()}


@pytest.mark.parametrize(
    ("shares", "shape", "transport"),
    [
        (False, (1000,), "a plain call"),
        (False, (50_000,), "a plain call"),
        (False, (400_000,), "a stream"),
        (False, (2_000_003,), "a remote buffer"),
        (False, (2048, 1000), "a stream"),
        (True, (1000,), "a plain call"),
        (True, (50_000,), "shared memory"),
        (True, (2_000_003,), "shared memory"),
        (True, (2048, 1000), "shared memory"),
    ],
)
def test_each_size_takes_its_transport(serve, deliveries, shares, shape, transport):
    a = keys_of(*shape)
    order, values = order_of(a), np.random.default_rng(1).integers(0, 256, (*shape, 3), "u1")
    with sortwire.Client(serve(shares=shares)[1]) as client:
        assert_array_equal(client.argsort(a), order, strict=True)
        assert transport in transports(deliveries)
        keys, moved = client.sort_by_key(a, values)
    assert_array_equal(keys, np.sort(a))
    assert_array_equal(moved, np.take_along_axis(values, order[..., None], len(shape) - 1))


@pytest.mark.parametrize("shares", [False, True])
def test_a_ragged_batch_is_cut_into_parts(serve, deliveries, shares):
    random = np.random.default_rng(2)
    lengths = np.concatenate([random.integers(0, 900, 1000), [0, 900_000, 0, 0], random.integers(0, 3, 1000)])
    offsets, k = np.concatenate([[0], np.cumsum(lengths)]), random.integers(0, 600, len(lengths))
    a = keys_of(offsets[-1])
    ids = np.arange(len(a))
    with sortwire.Client(serve(shares=shares)[1]) as client:
        top = client.topk(a, k, offsets=offsets, carry=ids)
    assert len(deliveries()) > 2
    rows = [order_of(-a[start:end])[:n] for start, end, n in zip(offsets, offsets[1:], k, strict=False)]
    assert_array_equal(top.indices, np.concatenate(rows))
    assert_array_equal(np.diff(top.offsets), np.minimum(k, lengths))
    assert_array_equal(top.carried, top.indices + np.repeat(offsets[:-1], np.diff(top.offsets)))
    assert_array_equal(top.values, a[top.carried])


def test_a_chunk_may_end_within_an_index():
    indices, data = np.empty(3, "i8"), np.array([1, 2**32 - 1, 70000], "u4").tobytes()
    inflow = Inflow(ArraySlice(indices, np.dtype("u4")))
    for piece in (data[:1], data[1:2], data[2:9], data[9:]):
        inflow.accept(memoryview(piece))
    inflow.check_complete()
    assert indices.tolist() == [1, 2**32 - 1, 70000]


def test_a_buffer_is_kept_between_calls_but_results_do_not_live_in_it(serve):
    address, a = serve(shares=True)[1], keys_of(500_000)
    with sortwire.Client(address) as client, sortwire.Client(address) as observer:
        first = client.sort(a)
        held = observer.server_info().buffer_memory_in_use_bytes
        client.sort(-a)
        assert observer.server_info().buffer_memory_in_use_bytes == held > 0
        client.close()
        assert observer.server_info().buffer_memory_in_use_bytes == 0
    assert_array_equal(first, np.sort(a))


@pytest.mark.parametrize("shares", [False, True])
@pytest.mark.parametrize("shape", [(1000,), (400_000,), (2_000_003,), (2048, 1000)])
def test_a_call_lets_go_of_its_arrays_with_no_collection(serve, eventually, no_collector, shares, shape):
    with sortwire.Client(serve(shares=shares)[1]) as client:
        a = keys_of(*shape)
        arrays = [
            a,
            client.sort(a),
            client.argsort(a),
            *client.sort_by_key(a, a),
            *client.topk(a, 3, carry=a),
        ]
        references = list(map(weakref.ref, arrays))
        del a, arrays
        eventually(lambda: all(reference() is None for reference in references))


def test_shared_arrays_and_their_views_are_not_copied(client, deliveries):
    a, order = client.shared_array((300, 1000), "i2"), client.shared_array((300, 1000), "i8")
    assert not a.any()
    a[:] = keys_of(300, 1000)
    client.argsort(a[100:], out=order[:200])
    assert [moved for moved, _, _ in deliveries()] == [0]
    assert_array_equal(order[:200], order_of(a[100:]))
    expected = np.sort(a)
    assert_array_equal(client.sort(a, out=a), expected)


def test_a_shared_array_lives_as_long_as_its_views(serve, eventually):
    address = serve("--lease-timeout", "1", shares=True)[1]
    with sortwire.Client(address) as client:
        view = client.shared_array(1000, "f4")[10:]
        view[:] = 7
    threading.Event().wait(1.5)  # Longer than a lease lasts without heartbeats.
    assert (view == 7).all()
    del view
    with sortwire.Client(address) as observer:
        eventually(lambda: observer.server_info().buffer_memory_in_use_bytes == 0)


def test_without_shared_memory_a_shared_array_is_ordinary(serve):
    with sortwire.Client(serve()[1]) as client:
        a = client.shared_array(3, "i4")
        a[0] = 5
        assert client.sort(a).tolist() == [0, 0, 5]
        assert client.shared_array((0, 2), "f4").shape == (0, 2)


def test_an_uploaded_array_travels_once(serve, deliveries):
    a = keys_of(4, 500_000)
    with sortwire.Client(serve()[1]) as client:
        uploaded = client.upload(a)
        assert_array_equal(client.topk(uploaded[1:], 5).indices, order_of(-a[1:])[:, :5])
        assert [moved for moved, _, _ in deliveries()] == [3 * 5 * (2 + 4)]
        with pytest.raises(ValueError, match="WRITEABLE"):
            uploaded.flags.writeable = True
        assert client.upload([]).shape == (0,)


def test_behind_a_proxy_a_long_row_is_streamed(serve, deliveries):
    replicas, a = itertools.cycle([serve()[1], serve()[1]]), keys_of(2_000_000)

    async def copy(reader, writer):
        try:
            while data := await reader.read(1 << 20):
                writer.write(data)
        finally:
            writer.close()

    async def forward(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*next(replicas).split(":"))
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    async def through_proxy():
        async with (
            await asyncio.start_server(forward, "127.0.0.1", 0) as proxy,
            sortwire.AsyncClient(f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}") as client,
        ):
            return await client.argsort(a)

    assert_array_equal(asyncio.run(through_proxy()), order_of(a))
    assert transports(deliveries) == {"a stream"}


def test_threads_share_a_client(client):
    arrays = [keys_of(size) for size in (10, 1000, 100_000, 700_000) * 6]
    with ThreadPoolExecutor(8) as threads:
        for a, order in zip(arrays, threads.map(client.argsort, arrays), strict=True):
            assert_array_equal(order, order_of(a))


@pytest.mark.skipif(os.environ.get("SORTWIRE_TEST_HUGE") != "1", reason="SORTWIRE_TEST_HUGE is not 1")
@pytest.mark.parametrize("shares", [False, True])
def test_three_gibibytes_need_no_setting(serve, shares):
    count, step = 3 << 28, 1_000_003
    a = np.arange(count, dtype="u8")
    a *= step
    a %= count  # A permutation, since the step is prime.
    a = a.astype("u4")
    with sortwire.Client(serve(shares=shares, device_memory="24GiB")[1]) as client:
        order = client.argsort(a)
    assert np.array_equal(a[order], np.arange(count, dtype="u4"))
