"""A server whose memory is full, as stock clients meet it. admission_test.cc has the rules in detail."""

import pytest
from grpc import StatusCode
from sortwire.v1 import service_pb2

from tests.support.served import OpenCall, chunk, eventually, header, hold_memory, sort_of_zeros

MIB = 1 << 20


def waiting(server):
    return server.metrics()["waiting_jobs"]


def start_waiting(server, channel, kind, **options):
    before = waiting(server)
    messages = [sort_of_zeros(3 * MIB)] if kind == "Sort" else [header(3 * MIB), *[chunk(MIB)] * 3]
    call = OpenCall(channel, kind, *messages, **options).close()
    eventually(lambda: waiting(server) > before)
    return call


@pytest.fixture(params=["Sort", "StreamSort"])
def kind(request):
    return request.param


def test_a_job_waits_for_memory_while_small_ones_pass(serve, connect, kind):
    server = serve("--host-memory", "64MiB")
    channel = connect(server.address)
    holder = hold_memory(server, channel)
    call = start_waiting(server, channel, kind)
    assert OpenCall(channel, "Sort", sort_of_zeros(100)).status() == StatusCode.OK
    holder.call.cancel()
    replies = list(call.call)
    if kind == "Sort":
        assert service_pb2.SortResponse.FromString(replies[0]).report.queue_time.ToNanoseconds() > 1_000_000
    eventually(lambda: server.memory_in_use() == waiting(server) == 0)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"timeout": 1}, StatusCode.DEADLINE_EXCEEDED),
        ({"metadata": [("sortwire-max-wait-ms", "1000")]}, StatusCode.UNAVAILABLE),
    ],
)
def test_a_wait_ends_with_the_calls_time(serve, connect, kind, options, status):
    server = serve("--host-memory", "64MiB")
    channel = connect(server.address)
    holder = hold_memory(server, channel)
    assert start_waiting(server, channel, kind, **options).status() == status
    eventually(lambda: waiting(server) == 0)
    assert not holder.call.done()


def test_half_of_the_calls_in_transit_may_be_waiting(serve, connect, kind):
    server = serve("--host-memory", "64MiB", "--max-in-transit", 6)
    channel = connect(server.address)
    holder = hold_memory(server, channel)
    calls = [start_waiting(server, connect(server.address, 4 * MIB), kind) for _ in range(3)]
    late = OpenCall(channel, "Sort", sort_of_zeros(3 * MIB))
    assert late.status() == StatusCode.UNAVAILABLE
    assert "3 jobs wait already" in late.call.details()
    holder.call.cancel()
    assert [call.status() for call in calls] == [StatusCode.OK] * 3


def test_a_stalled_upload_gives_way_long_before_its_idle_timeout(serve, connect, kind):
    server = serve("--host-memory", "64MiB", "--idle-timeout", 12)
    channel = connect(server.address)
    holder = hold_memory(server, channel)
    assert start_waiting(server, channel, kind).status() == StatusCode.OK
    assert holder.status() == StatusCode.UNAVAILABLE


def test_one_name_cannot_keep_another_out(serve, connect, tmp_path):
    def bearer(name):
        return [("authorization", f"Bearer {name * 8}")]

    (tmp_path / "tokens").write_text("".join(f"{name} {name * 8}\n" for name in ("greedy", "modest")))
    server = serve("--host-memory", "256MiB", "--idle-timeout", 600, "--token-file", tmp_path / "tokens")
    channel = connect(server.address)
    greedy = [OpenCall(channel, "StreamSort", header(3 * MIB), metadata=bearer("greedy")) for _ in range(60)]
    eventually(lambda: waiting(server) > 40)
    modest = OpenCall(
        connect(server.address), "Sort", sort_of_zeros(3 * MIB), metadata=bearer("modest"), timeout=60
    )
    assert modest.status() == StatusCode.OK
    assert not greedy[0].call.done()


def test_jobs_that_wait_are_served_by_a_stopping_server(serve, connect, kind):
    server = serve("--host-memory", "64MiB")
    channel = connect(server.address)
    holder = hold_memory(server, channel)
    call = start_waiting(server, channel, kind)
    server.process.terminate()
    eventually(lambda: server.find_in_log("no longer listening") and server.metrics()["ready"] == 0)
    holder.call.cancel()
    assert call.status() == StatusCode.OK
    assert server.stop() == 0
