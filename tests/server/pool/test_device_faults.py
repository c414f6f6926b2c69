"""A device that fails for good, and one that finds no memory. On a GPU, a kernel really traps."""

import ctypes

import numpy as np
import pytest
import sortwire
from grpc import StatusCode

from tests.support.served import (
    BREAKS_THE_DEVICE,
    FINDS_NO_MEMORY,
    NOT_SERVING,
    SERVING,
    WAITS_AT_THE_GATE,
    OpenCall,
    chunk,
    eventually,
    header,
    sort_of_zeros,
)


def test_a_sticky_error_ends_every_call_and_then_the_process(serve, connect, device):
    server = serve("--devices", device, faulty=True)
    channel = connect(server.address)
    watch = OpenCall(channel, "/grpc.health.v1.Health/Watch", b"").close()
    assert watch.read() == SERVING
    calls = [
        OpenCall(channel, "StreamSort", header(1000), chunk(10)),
        # Its worker never returns.
        OpenCall(channel, "Sort", sort_of_zeros(WAITS_AT_THE_GATE)),
    ]
    eventually(lambda: server.metrics()["calls_in_progress"] == 3)
    calls.append(OpenCall(channel, "Sort", sort_of_zeros(BREAKS_THE_DEVICE)))
    for call in calls:
        assert call.status() == StatusCode.UNAVAILABLE
        assert "sortwire-device-fault" in dict(call.call.trailing_metadata())
    assert watch.read() == server.health("liveness") == server.health("readiness") == NOT_SERVING
    assert server.process.wait(30) == 3
    eventually(lambda: server.find_in_log("critical (cpu|cuda:0) has failed"))


@pytest.mark.parametrize("client", ["python", "cli"])
@pytest.mark.parametrize("shares", [False, True])
@pytest.mark.parametrize("rows", [1, 64])
def test_one_request_takes_down_two_replicas_at_most(
    serve, cli, tmp_path, tmp_path_factory, client, shares, rows
):
    def flags():
        return ["--shared-socket", tmp_path_factory.mktemp("s") / "shared"] if shares else []

    servers = [serve(*flags(), faulty=True) for _ in range(4)]
    addresses = ",".join(server.address for server in servers)
    keys = np.zeros((rows, BREAKS_THE_DEVICE), "f4")
    np.save(tmp_path / "keys.npy", keys)
    if client == "python":
        with sortwire.Client(addresses) as python, pytest.raises(sortwire.DeviceFaultError):
            python.argsort(keys)
    else:
        done = cli("argsort", "keys.npy", "--server", addresses, status=2)
        assert b"has failed" in done.stderr
    assert cli("sort", "--server", addresses, stdin=b"2\n1\n").stdout == b"1\n2\n"
    eventually(lambda: [server.process.poll() for server in servers].count(3) == 2)
    assert [server.health() for server in servers if server.process.poll() is None] == [SERVING] * 2


def test_a_job_that_finds_no_device_memory_fails_alone(serve, connect, device):
    server = serve("--devices", device, faulty=True)
    channel = connect(server.address)
    refused = OpenCall(channel, "Sort", sort_of_zeros(FINDS_NO_MEMORY))
    assert refused.status() == StatusCode.UNAVAILABLE
    assert "another process" in refused.call.details()
    assert "sortwire-device-fault" not in dict(refused.call.trailing_metadata())
    assert OpenCall(channel, "Sort", sort_of_zeros(100_000)).status() == StatusCode.OK
    assert (server.health(), server.memory_in_use()) == (SERVING, 0)


@pytest.mark.alone
def test_the_server_carries_on_when_another_process_takes_all_free_device_memory(
    serve, gpu, tmp_path_factory
):
    server = serve("--devices", 0, "--shared-socket", tmp_path_factory.mktemp("s") / "shared")
    driver, context, taken = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), 0
    assert driver.cuInit(0) == driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    try:
        for size in (1 << shift for shift in range(36, 15, -1)):
            while driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(size)) == 0:
                taken += size
        assert taken > 1 << 30
        with sortwire.Client(server.address, max_attempts=1) as client:
            for shape in ((100,), (300, 2000), (20_000_000,)):
                keys = np.random.default_rng(0).integers(0, 30_000, shape, "i2")
                order = np.argsort(keys, kind="stable")
                assert np.array_equal(client.argsort(keys), order)
                assert np.array_equal(client.topk(keys, 9, largest=False).indices, order[..., :9])
    finally:
        driver.cuCtxDestroy_v2(context)
    assert server.health() == SERVING
