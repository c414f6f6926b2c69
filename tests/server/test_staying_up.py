"""The server goes on serving, or its health says that it does not."""

import re
import resource
import socket
import subprocess
import time
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from sortwire.v1 import service_pb2

from tests.support.served import (
    HOLDS_A_CALL_THREAD,
    NOT_SERVING,
    SERVING,
    WAITS_AT_THE_GATE,
    OpenCall,
    Relay,
    check_health,
    eventually,
    free_address,
    header,
    paused,
    read_metrics,
    sort_of_zeros,
)

WATCH = "/grpc.health.v1.Health/Watch"


def connect_socket(address):
    return socket.create_connection(
        tuple(address.removeprefix("http://").removesuffix("/metrics").split(":"))
    )


@pytest.mark.parametrize("is_read_again", [False, True])
def test_a_stalled_log_reader_costs_counted_lines_and_nothing_else(build, connect, is_read_again):
    address, metrics = free_address(), free_address()
    flags = ["--devices", "cpu", "--listen", address, "--metrics-listen", metrics, "--log-level", "debug"]
    with subprocess.Popen([build / "bin/sortwire-server", *flags], stderr=subprocess.PIPE) as server:
        try:
            call = connect(address).unary_unary("/sortwire.v1.SortService/GetServerInfo")
            for _ in range(6000):
                call(b"", timeout=30, wait_for_ready=True)
            eventually(lambda: read_metrics(f"http://{metrics}/metrics")["log_lines_dropped_total"] > 1000)
            if is_read_again:
                assert any(b"lines were dropped" in line for line in server.stderr)
            server.terminate()
            assert server.wait(30) == 0
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("devices", "length", "complaint"),
    [
        ("cpu", HOLDS_A_CALL_THREAD, "no thread has been free"),
        ("small", WAITS_AT_THE_GATE, "not ended a slab"),
    ],
)
def test_health_fails_while_work_stands_still(serve, connect, gate, devices, length, complaint):
    server = serve("--devices", devices, "--stall-timeout", 1, faulty=True)
    watch = OpenCall(connect(server.probe_address), WATCH, b"\n\x08liveness").close()
    assert watch.read() == SERVING
    stuck = [OpenCall(connect(server.address), "Sort", sort_of_zeros(length)) for _ in range(48)]
    assert watch.read() == server.health("readiness") == NOT_SERVING
    eventually(lambda: server.find_in_log(complaint))
    gate.unlink()
    assert watch.read() == SERVING
    assert {call.status() for call in stuck} == {StatusCode.OK}


def test_neither_a_long_job_on_the_cpu_nor_a_pause_fails_health(serve, connect):
    server = serve("--stall-timeout", 1, faulty=True)
    OpenCall(connect(server.address), "Sort", sort_of_zeros(WAITS_AT_THE_GATE))
    with paused(server.process):
        time.sleep(1.5)
    time.sleep(1.5)
    assert not server.find_in_log("failing health")


def test_after_descriptors_have_run_out_it_serves_or_is_not_alive(serve, connect):
    def serves():
        return (
            OpenCall(connect(server.address), "Sort", sort_of_zeros(1), timeout=1).status() == StatusCode.OK
        )

    server = serve("--stall-timeout", 1)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (128, 128))
    burst = [connect_socket(server.address) for _ in range(200)]
    time.sleep(0.5)
    for connection in burst:
        connection.close()
    eventually(lambda: serves() or server.health("liveness") == NOT_SERVING)


@pytest.mark.parametrize(
    "message",
    [
        # 1.3 million strings; 2 million empty columns; one field 2 million times; unknown fields.
        service_pb2.SortRequest(keys=[{"data": {"strings": ["y"] * 1_300_000}}]).SerializeToString(),
        b"\n\0" * 2_000_000,
        b"\x22\x02\n\0" * 1_000_000,
        b"\x78\0" * 2_000_000,
    ],
    ids=["strings", "columns", "repeats", "unknown"],
)
def test_parsing_a_request_takes_no_more_than_a_few_times_its_size(serve, connect, message):
    def peak():
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10
        )

    server = serve("--host-memory", "16MiB")
    channel = connect(server.address)
    assert OpenCall(channel, "Sort", sort_of_zeros(1)).status() == StatusCode.OK
    before = peak()
    assert OpenCall(channel, "Sort", message).status() in (
        StatusCode.RESOURCE_EXHAUSTED,
        StatusCode.INVALID_ARGUMENT,
    )
    assert peak() - before < 5 * len(message)


def test_a_connection_that_answers_no_ping_is_closed(serve, connect):
    server = serve("--idle-timeout", 10)
    relay = Relay(server.address)
    watch = OpenCall(connect(relay.address), WATCH, b"").close()
    assert watch.read() == SERVING
    relay.freeze()
    # The ping leaves after 10 s, and gRPC's own timeout would be a minute.
    eventually(lambda: server.metrics()["calls_in_progress"] == 0, seconds=45)


def test_it_raises_its_limit_on_descriptors(serve):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 512), hard))
    try:
        server = serve()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
@pytest.mark.parametrize(
    ("limit", "method", "messages"),
    [
        ("--max-in-transit", "StreamSort", []),
        ("--max-in-transit", "Sort", [sort_of_zeros(1 << 20)]),
        ("--max-calls", "StreamSort", [header(4)]),
    ],
    ids=["unsent", "unread", "unfinished"],
)
def test_one_connection_cannot_take_every_slot(
    serve, connect, tmp_path_factory, listen, limit, method, messages
):
    server = serve("--listen", listen.format(tmp_path_factory.mktemp("s")), limit, 8)
    greedy, other = connect(server.address), connect(server.address)
    held = [OpenCall(greedy, method, *messages) for _ in range(8)]

    def is_full():
        # An earlier probe may have had the slot that one of these wanted.
        held.append(OpenCall(greedy, method, *messages))
        return OpenCall(greedy, "GetServerInfo", b"").status() == StatusCode.UNAVAILABLE

    eventually(is_full)
    eventually(lambda: OpenCall(other, "Sort", sort_of_zeros(1)).status() == StatusCode.OK, seconds=5)
    for call in held:
        call.call.cancel()


def test_a_scrape_is_not_held_up_by_idle_connections(serve):
    server = serve()
    idle = [connect_socket(server.metrics_url) for _ in range(100)]
    assert server.memory_in_use() == 0
    # Had the scrape waited for these to time out, they would be closed by now.
    idle[0].setblocking(False)
    with pytest.raises(BlockingIOError):
        idle[0].recv(1)


def test_an_idle_connection_outlasts_its_clients_pings(serve):
    server = serve()
    pings = {"keepalive_time_ms": 100, "keepalive_permit_without_calls": 1, "http2.max_pings_without_data": 0}
    states = []
    with grpc.insecure_channel(server.address, [(f"grpc.{k}", v) for k, v in pings.items()]) as channel:
        assert check_health(channel) == SERVING
        channel.subscribe(states.append)
        time.sleep(5)
        assert states == [grpc.ChannelConnectivity.READY]


def test_health_lists_its_services_and_reflection_repeats_the_request(serve, connect):
    server = serve()
    listed = OpenCall(connect(server.probe_address), "/grpc.health.v1.Health/List", b"").read()
    assert b"\n\x08liveness\x12\x02" + SERVING in listed
    assert b"\n\x17sortwire.v1.SortService\x12\x02" + SERVING in listed
    request = b"\n\x04host\x3a\x01*"
    reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
    assert (
        b"\x12%c%s" % (len(request), request) in OpenCall(connect(server.address), reflection, request).read()
    )


@pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="needs a machine with no NVIDIA driver")
def test_with_no_driver_it_says_so(build):
    command = [build / "bin/sortwire-server", "--private", "--devices", "0"]
    words = subprocess.run(command, input="", capture_output=True, text=True).stderr
    assert "no NVIDIA driver was found" in words or "built without CUDA" in words
