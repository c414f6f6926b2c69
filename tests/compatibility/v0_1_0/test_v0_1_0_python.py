"""Python programs. They run with today's package, and again with the release's own."""

import asyncio
import runpy
import socket
import time
from pathlib import Path

import numpy as np
import pytest
import sortwire
import sortwire.aio
from numpy.testing import assert_array_equal

HERE = Path(__file__).parent
# Today's client may choose other transports. The release's never will, so the server must offer them.
IS_RELEASED_CLIENT = "sortwire-0.1.0-py3-none-any.whl" in sortwire.__file__
NAN = float("nan")
TIES = [2, NAN, -0.0, 2, 0.0]
GRID = [[3, 1, 2], [0, 5, 4]]
FLAT, OFFSETS = [3, 1, 2, 9, 8], [0, 3, 3, 5]
PAIR = ([1, 0, 1, 0], [0.5, 1.5, 2.5, 3.5])
NAMES = ["c", "a", "b", "i", "h"]
CALLS = [
    ("sort", {"a": [3, 1, 2]}, [1, 2, 3]),
    ("sort", {"a": []}, []),
    ("sort", {"a": [2**64 - 1, 2**64 - 2]}, [2**64 - 2, 2**64 - 1]),
    ("sort", {"a": GRID, "descending": True, "axis": 0, "timeout": 60}, [[3, 5, 4], [0, 1, 2]]),
    ("sort", {"a": FLAT, "offsets": OFFSETS, "nans": "last"}, [1, 2, 3, 8, 9]),
    ("sort", {"a": PAIR}, ([0, 0, 1, 1], [1.5, 3.5, 0.5, 2.5])),
    ("argsort", {"a": TIES}, [2, 4, 0, 3, 1]),
    ("argsort", {"a": TIES, "descending": True}, [0, 3, 2, 4, 1]),
    ("argsort", {"a": TIES, "descending": True, "nans": "greatest"}, [1, 0, 3, 2, 4]),
    ("argsort", {"a": GRID, "axis": 0, "timeout": 60}, [[1, 0, 0], [0, 1, 1]]),
    ("argsort", {"a": FLAT, "offsets": OFFSETS}, [1, 2, 0, 1, 0]),
    ("argsort", {"a": PAIR, "descending": (False, True)}, [3, 1, 2, 0]),
    (
        "sort_by_key",
        {"keys": FLAT, "values": NAMES, "offsets": OFFSETS, "timeout": 60},
        ("SortedByKey", {"keys": [1, 2, 3, 8, 9], "values": ["a", "b", "c", "h", "i"]}),
    ),
    (
        "sort_by_key",
        {"keys": [1, 2], "values": ([5, 6], ["x", "y"]), "descending": True, "axis": 0, "nans": "greatest"},
        ("SortedByKey", {"keys": [2, 1], "values": ([6, 5], ["y", "x"])}),
    ),
    ("topk", {"a": TIES, "k": 2, "timeout": 60}, ("TopK", {"values": [2, 2], "indices": [0, 3]})),
    ("topk", {"a": [1, 2], "k": 9, "nans": "greatest"}, ("TopK", {"values": [2, 1], "indices": [1, 0]})),
    (
        "topk",
        {"a": GRID, "k": 1, "largest": False, "axis": 0},
        ("TopK", {"values": [[0, 1, 2]], "indices": [[1, 0, 0]]}),
    ),
    (
        "topk",
        {"a": GRID, "k": [1, 2]},
        ("RaggedTopK", {"values": [3, 5, 4], "indices": [0, 1, 2], "offsets": [0, 1, 3]}),
    ),
    (
        "topk",
        {"a": FLAT, "k": 1, "carry": NAMES},
        ("CarriedTopK", {"values": [9], "indices": [3], "carried": ["i"]}),
    ),
    (
        "topk",
        {"a": FLAT, "k": 1, "carry": NAMES, "offsets": OFFSETS},
        (
            "RaggedCarriedTopK",
            {"values": [3, 9], "indices": [0, 0], "carried": ["c", "i"], "offsets": [0, 1, 1, 2]},
        ),
    ),
]
BASES = {
    "SortwireError": Exception,
    "InvalidArgumentError": ValueError,
    "TooLargeError": Exception,
    "UnavailableError": ConnectionError,
    "UnauthenticatedError": PermissionError,
    "DeviceFaultError": Exception,
    "DeadlineExceededError": TimeoutError,
    "NotFoundError": Exception,
}
EXAMPLES = {
    "particles.py": "starts: [0 1 2 2 2 2 2 2 4]\nin cell 7: [0.9 0.8 0.7] [0.6 0.9 0.5]\n",
    "rank_results.py": "gpu sort: ['onesweep', 'cub']\nflux capacitor: []\nradix: ['histogram', 'digits']\n",
    "sample_tokens.py": "[464, 262, 13]\n",
}


def keys_of(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def stable(keys):
    return np.argsort(keys, kind="stable")


@pytest.fixture(scope="module")
def client():
    with sortwire.Client() as private:
        yield private


def test_names():
    others = "AsyncClient Client Credentials DeviceInfo ServerInfo SortedByKey TopK RaggedTopK CarriedTopK"
    assert {*BASES, *others.split(), "RaggedCarriedTopK"} <= set(sortwire.__all__)
    assert isinstance(sortwire.__version__, str)
    assert sortwire.aio.AsyncClient is sortwire.AsyncClient
    for name, base in BASES.items():
        assert issubclass(getattr(sortwire, name), base)
        assert issubclass(getattr(sortwire, name), sortwire.SortwireError)


@pytest.mark.parametrize(("method", "arguments", "expected"), CALLS)
def test_calls(client, method, arguments, expected):
    async def awaited():
        async with sortwire.AsyncClient(client.address) as c:
            return await getattr(c, method)(**arguments)

    for result in (getattr(client, method)(**arguments), asyncio.run(awaited())):
        if method in ("sort", "argsort"):
            assert result == expected
        else:
            name, fields = expected
            assert isinstance(result, getattr(sortwire, name))
            assert list(result._asdict().items()) == list(fields.items())


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd", ">i4", "datetime64[s]", "timedelta64[ms]", "bfloat16"])
def test_key_types(client, dtype):
    dtype = pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
    keys = np.random.default_rng(0).integers(0, 100, (3, 80)).astype(dtype)[:, ::2]
    assert_array_equal(client.argsort(keys), stable(keys).astype(np.int64), strict=True)
    assert_array_equal(client.sort(keys), np.take_along_axis(keys, stable(keys), -1))
    assert client.sort(keys).dtype.type is keys.dtype.type


def test_out_and_index_dtype(client):
    keys, points = np.array([3.0, 1, 2]), np.arange(6).reshape(3, 2)
    for dtype in (np.int64, np.int32, np.uint32):
        assert client.argsort(keys, index_dtype=dtype).dtype == dtype
        assert client.topk(keys, 2, index_dtype=dtype).indices.dtype == dtype
        out = np.zeros(6, dtype)[::2]
        assert client.argsort(keys, out=out) is out
        assert out.tolist() == [1, 2, 0]
    best, moved = np.zeros(2), np.zeros_like(points)
    assert client.topk(keys, 2, out=(best, None)).indices.tolist() == [0, 2]
    assert client.sort_by_key(keys, points, out=(None, moved)).keys.tolist() == [1, 2, 3]
    client.sort(keys, out=keys)
    assert (best.tolist(), moved.tolist(), keys.tolist()) == ([3, 2], [[2, 3], [4, 5], [0, 1]], [1, 2, 3])


def test_server_info(client):
    info = client.server_info(timeout=60)
    device = info.devices[0]
    assert (type(info), type(device), device.name) == (sortwire.ServerInfo, sortwire.DeviceInfo, "cpu")
    assert all(isinstance(text, str) for text in (info.version, info.shared_socket, device.description))
    counts = [info.host_memory_bytes, info.host_memory_in_use_bytes, info.max_job_memory_bytes]
    counts += [info.buffer_memory_bytes, info.buffer_memory_in_use_bytes]
    counts += [device.memory_bytes, device.memory_in_use_bytes, device.allocations]
    assert all(isinstance(count, int) for count in counts)


def test_several_servers_and_the_other_async_methods(client, server):
    options = {"credentials": sortwire.Credentials(), "timeout": 60, "max_attempts": 3, "connections": 2}
    address = f"{server.address},{client.address}"
    both = sortwire.Client(address=address, **options)
    assert (both.address, both.sort([2, 1]), both.sort([4, 3])) == (address, [1, 2], [3, 4])
    both.close()

    async def program():
        c = sortwire.AsyncClient(address=client.address, **options)
        shared, uploaded = await asyncio.gather(c.shared_array(2, np.int64), c.upload(np.array([2, 1])))
        await c.sort(uploaded, out=shared)
        assert (c.address, shared.tolist()) == (client.address, [1, 2])
        assert isinstance(await c.server_info(), sortwire.ServerInfo)
        await c.close()

    asyncio.run(program())


def test_credentials(secure, monkeypatch):
    address, settings = secure
    with sortwire.Client(address, credentials=sortwire.Credentials(tls=True, **settings)) as c:
        assert c.sort([2, 1]) == [1, 2]
    tokenless = sortwire.Credentials(**settings | {"token_file": None})
    with sortwire.Client(address, credentials=tokenless) as c, pytest.raises(sortwire.UnauthenticatedError):
        c.sort([2, 1])
    for name, value in (settings | {"tls": 1, "server": address}).items():
        monkeypatch.setenv(f"SORTWIRE_{name.upper()}", str(value))
    found = sortwire.Credentials.from_environment()
    assert found.tls
    assert all(str(getattr(found, name)) == str(value) for name, value in settings.items())
    with sortwire.Client() as c:
        assert (c.address, c.sort([2, 1])) == (address, [1, 2])


def test_errors(client, serve, sockets):
    for wrong in ({"k": "one"}, {"k": -1}, {"k": 1, "nans": "?"}, {"k": 1, "offsets": [0, 2, 1, 2]}):
        with pytest.raises((TypeError, ValueError)):
            client.topk([1, 2], **wrong)
    with sortwire.Client(f"unix:{sockets}/s", max_attempts=1) as c, pytest.raises(sortwire.UnavailableError):
        c.sort([2, 1])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with sortwire.Client(address, timeout=0.2) as c, pytest.raises(sortwire.DeadlineExceededError):
            c.sort([2, 1])
    with sortwire.Client(serve("--host-memory", "8MiB").address) as c, pytest.raises(sortwire.TooLargeError):
        c.argsort(np.zeros(2**22, np.float32))


@pytest.mark.parametrize(
    ("shape", "shares", "methods"),
    [
        pytest.param(1000, False, {"Sort"}, id="plain"),
        pytest.param((600, 500), False, {"StreamSort"}, id="stream"),
        pytest.param(1_100_000, False, {"WriteBuffer", "Sort", "ReadBuffer"}, id="remote"),
        pytest.param((1100, 1000), True, {"Sort"}, id="shared"),  # Too large for a plain call.
    ],
)
def test_transports(serve, sockets, eventually, shape, shares, methods):
    server = serve(*(["--shared-socket", sockets / "shared"] if shares else []))
    keys = keys_of(shape)
    with sortwire.Client(server.address) as c:
        assert_array_equal(c.argsort(keys), stable(keys))
    if IS_RELEASED_CLIENT:
        eventually(lambda: all(map(server.calls, methods)))
        assert not any(map(server.calls, {"StreamSort", "WriteBuffer"} - methods))


def test_shared_and_uploaded_arrays_outlive_the_lease_timeout(serve, sockets):
    server = serve("--shared-socket", sockets / "shared", "--lease-timeout", 2)
    original = keys_of((1100, 1000))
    with sortwire.Client(server.address) as c:
        keys = c.shared_array(shape=original.shape, dtype=np.float32, timeout=60)
        order, uploaded = c.shared_array(original.shape, np.uint32), c.upload(a=original, timeout=60)
        assert not keys.any()
        assert not uploaded.flags.writeable
        keys[:] = original
        c.argsort(keys, out=order)
        assert_array_equal(order, stable(original))
        time.sleep(3)
        writes = server.calls("WriteBuffer")
        keys *= -1
        c.argsort(keys, out=order)
        assert_array_equal(c.topk(uploaded[1:], 3, largest=False).indices, stable(original)[1:, :3])
        if IS_RELEASED_CLIENT:
            assert server.calls("WriteBuffer") == writes > 0
            assert not server.calls("StreamSort")
    assert_array_equal(order, stable(-original))
    assert_array_equal(uploaded, original)


def test_dask(server, secure, monkeypatch):
    da = pytest.importorskip("dask.array")
    keys = keys_of((2, 300)).round(1)
    x = da.from_array(keys, chunks=(2, 100))
    monkeypatch.setenv("SORTWIRE_SERVER", server.address)
    named = {"servers": [secure[0]], "credentials": sortwire.Credentials(**secure[1]), "nans": "greatest"}
    top = sortwire.dask.topk(x=x.T, k=5, largest=False, axis=0, **named)
    for lazy, expected in [
        (sortwire.dask.sort(x), np.sort(keys)),
        (sortwire.dask.sort(x=x, descending=True, axis=0, **named), -np.sort(-keys, axis=0)),
        (sortwire.dask.argsort(x=x, descending=True, axis=1, **named), stable(-keys)),
        (sortwire.dask.topk(x, 5).indices, stable(-keys)[:, :5]),
        (top.values, np.sort(keys)[:, :5].T),
    ]:
        assert_array_equal(lazy.compute(scheduler="threads"), expected, strict=True)


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name, capsys):
    if name == "sample_tokens.py":
        pytest.importorskip("torch")
    runpy.run_path(str(HERE / "examples/python" / name), run_name="__main__")
    assert capsys.readouterr().out == EXAMPLES[name]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_tensors(client, request, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    torch = pytest.importorskip("torch")
    keys = torch.tensor(GRID, dtype=torch.bfloat16, device=device)
    values, indices = client.topk(keys, 2)
    assert (values.tolist(), values.dtype, values.device) == ([[3, 2], [5, 4]], keys.dtype, keys.device)
    assert (indices.tolist(), indices.dtype) == ([[0, 2], [1, 2]], torch.int64)
    assert client.argsort(keys, index_dtype=torch.int32).dtype == torch.int32


def test_local(gpu):
    torch = pytest.importorskip("torch")
    from sortwire import local

    grid, flat, ties = (torch.tensor(keys, device="cuda") for keys in (GRID, FLAT, TIES))
    assert local.sort(a=grid, descending=True, axis=0).tolist() == [[3, 5, 4], [0, 1, 2]]
    assert local.sort(flat, offsets=OFFSETS, nans="last").tolist() == [1, 2, 3, 8, 9]
    assert local.argsort(a=ties, descending=True, axis=0, nans="greatest").tolist() == [1, 0, 3, 2, 4]
    order = local.argsort(flat, offsets=OFFSETS, index_dtype=torch.int32)
    assert (order.tolist(), order.dtype) == ([1, 2, 0, 1, 0], torch.int32)
    top = local.topk(a=grid, k=1, largest=False, axis=-1, nans="last", index_dtype=torch.int64)
    assert isinstance(top, local.TopK)
    assert [part.tolist() for part in top] == [[[1], [0]], [[1], [0]]]
    top = local.topk(flat, [2, 1, 1], offsets=OFFSETS)
    assert isinstance(top, local.RaggedTopK)
    assert [part.tolist() for part in top] == [[3, 2, 9], [0, 2, 0], [0, 2, 2, 3]]
