"""Calls that meet dead, busy, small or changed servers. conftest.py describes the drivers."""

import contextlib
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from sortwire.v1 import service_pb2

from tests.support.certificates import make_certificates
from tests.support.served import (
    WAITS_AT_THE_GATE,
    buffer_bytes,
    calls_of,
    eventually,
    free_address,
    hold_memory,
    paused,
    replace_file,
)

# Keys whose arrays take each transport: one plain call; a stream; a remote buffer; a batch of streams.
SHAPES = ["1 100", "1 300000", "1 2000000", "2000 1000"]


def test_retries_find_a_server_that_comes_back(serve, drive):
    address = free_address()
    client = drive(address, attempts=2)
    assert client("argsort 1 10") == "Unavailable"
    server = serve("--listen", address)
    assert client("argsort 1 10") == "ok"
    server.stop()
    patient = drive(address, attempts=8)
    patient("start 1 argsort 1 10")
    time.sleep(0.3)
    serve("--listen", address)
    assert patient("wait") == "ok"


def test_the_parts_of_a_server_that_dies_go_to_another(serve, drive):
    doomed, other = serve(), serve()
    client = drive(f"{doomed.address},{other.address}", attempts=1)
    assert client("argsort 2000 1000") == "ok"
    eventually(lambda: calls_of(doomed, "StreamSort") and calls_of(other, "StreamSort"))
    doomed.process.send_signal(signal.SIGSTOP)
    client("start 2 argsort 2000 1000")
    time.sleep(0.3)
    doomed.process.kill()
    assert client("wait") == "ok"


@pytest.mark.parametrize("shares", [False, True])
def test_a_deadline_ends_a_call_to_a_frozen_server(serve, drive, sharing, shares):
    server = serve(*(sharing() if shares else ()))
    client = drive(server.address, timeout=0.7)
    assert client("argsort 1 40000") == "ok"
    with paused(server.process):
        assert {client(f"argsort {shape}") for shape in SHAPES} == {"DeadlineExceeded"}
    eventually(lambda: client("argsort 1 100") == "ok" and server.memory_in_use() == 0)


def test_after_a_timeout_the_server_writes_nothing_to_a_shared_array(serve, drive, sharing, gate):
    server = serve(*sharing(), faulty=True)
    client = drive(server.address, timeout=1)
    length = WAITS_AT_THE_GATE + 10
    assert [client(f"share 0 {length}"), client(f"into 0 {WAITS_AT_THE_GATE}")] == ["ok", "DeadlineExceeded"]
    # What lies past the destination is kept.
    assert client("sum 0") == str(sum(range(10)))
    gate.unlink()
    eventually(lambda: server.memory_in_use() == buffer_bytes(server))
    assert client("sum 0") == str(sum(range(10)))
    assert client(f"into 0 {length}") == "ok"


def test_a_refusal_leaves_a_shared_array_shared(serve, drive, sharing, connect):
    server = serve("--host-memory", "64MiB", *sharing())
    client = drive(f"{server.address},{free_address()}")
    assert client("share 0 1000000") == "ok"
    holder = hold_memory(server, connect(server.address))
    client("start 1 into 0 1000000")
    eventually(lambda: calls_of(server, "Sort") + calls_of(server, "StreamSort") > 1)
    holder.call.cancel()
    assert client("wait") == "ok"
    # The client leaves out a server that has refused for so long.
    time.sleep(2)
    assert client("use 0") == "resident"


def test_a_busy_server_is_waited_for_whatever_the_number_of_attempts(serve, drive, connect):
    server = serve("--host-memory", "64MiB")
    holder = hold_memory(server, connect(server.address))
    client = drive(server.address, attempts=1)
    client("start 1 argsort 1 600000")
    eventually(lambda: server.metrics()["waiting_jobs"] == 1)
    time.sleep(2)
    holder.call.cancel()
    assert client("wait") == "ok"
    server.settle()
    assert server.metrics()['calls_total{method="StreamSort",status="UNAVAILABLE"}'] == 0


def test_of_several_busy_servers_the_first_with_room_gets_the_call(serve, drive, connect):
    servers = [serve("--host-memory", "64MiB") for _ in range(2)]
    holders = [hold_memory(server, connect(server.address)) for server in servers]
    client = drive(",".join(server.address for server in servers), attempts=1)
    client("start 4 argsort 1 600000")
    eventually(lambda: servers[0].metrics()["waiting_jobs"] == 1)
    holders[1].call.cancel()
    assert client("wait") == "ok"
    assert not holders[0].call.done()


def test_headers_reach_the_log_and_an_error_has_its_request_id(serve, drive):
    server = serve("--max-job-memory", "1MiB", "--log-level", "debug")
    client = drive(server.address, timeout=1)
    assert client("argsort 1 300000") == "TooLarge"
    eventually(lambda: server.find_in_log(f'request_id="{client("id")}".*RESOURCE_EXHAUSTED'))
    client("header x-request-id order-17")
    client(f"header traceparent 00-{'ab' * 16}-{'cd' * 8}-01")
    assert client("argsort 1 10") == "ok"
    eventually(lambda: server.find_in_log(f'request_id="order-17" trace_id="{"ab" * 16}"'))
    with paused(server.process):
        assert [client("argsort 1 10"), client("id")] == ["DeadlineExceeded", "order-17"]


def test_a_limit_on_the_servers_file_size_costs_only_shared_memory(serve, drive, sharing):
    server = serve(*sharing())
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    assert drive(server.address)("argsort 1 400000") == "ok"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "dns:///localhost", "ipv4:127.0.0.1"])
def test_a_local_address_bypasses_a_proxy(serve, drive, host):
    address = serve().address.replace("127.0.0.1", host)
    client = drive(address, https_proxy=f"http://{free_address()}", no_proxy="", no_grpc_proxy="")
    assert client("argsort 1 10") == "ok"


@pytest.mark.parametrize("shares", [False, True])
@pytest.mark.parametrize("limit", ["--max-job-memory", "--host-memory"])
def test_a_batch_is_cut_to_fit_the_server_but_a_row_is_not(serve, drive, sharing, shares, limit):
    client = drive(serve(limit, "4MiB", *(sharing() if shares else ())).address, attempts=10)
    assert client("argsort 1000 2000") == "ok"
    assert client("argsort 2 1000000") == "TooLarge"


def test_a_job_too_large_for_buffers_is_streamed(serve, drive, sharing):
    server = serve("--buffer-memory", "1MiB", *sharing())
    assert drive(server.address)("argsort 1 2000000") == "ok"
    server.settle()
    assert calls_of(server, "StreamSort") == 1


def test_many_columns_take_few_calls_and_too_many_move_no_data(serve, drive):
    server = serve("--max-columns", 1500)
    client = drive(server.address)
    assert client("carry 1499 1001") == "ok"
    server.settle()
    assert 0 < calls_of(server, "ReadBuffer") <= 16
    before = calls_of(server, "WriteBuffer")
    assert [client("carry 1500 1001"), client("carry 1500 1"), client("carry 20000 1")] == ["TooLarge"] * 3
    server.settle()
    assert calls_of(server, "WriteBuffer") == before


def test_a_large_job_gets_its_turn_among_smaller_ones(serve, drive):
    server = serve("--host-memory", "128MiB")
    others = [drive(server.address, attempts=30) for _ in range(4)]
    for other in others:
        other("start 100000 argsort 1 500000")
    eventually(lambda: calls_of(server, "StreamSort") > 8)
    assert drive(server.address, attempts=12)("argsort 1 5500000") == "ok"


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_a_fork_during_a_call_harms_neither_side(serve, drive, sharing, shape):
    server = serve(*sharing())
    client = drive(server.address, attempts=1)
    assert client("share 0 1000") == "ok"
    client(f"start {3000 if shape == SHAPES[0] else 150} argsort {shape}")
    assert {client("fork") for _ in range(10)} == {"ok"}
    assert [client("wait"), client("use 0")] == ["ok", "resident"]


def test_a_token_that_is_replaced_at_both_ends_loses_no_call(serve, drive, tmp_path):
    token = tmp_path / "token"
    token.write_text("first" * 4)
    server = serve("--token-file", token)
    client = drive(server.address, attempts=1, token_file=token)
    assert client("argsort 1 10") == "ok"
    replace_file(token, b"# Rotated.\nshop " + b"second" * 4)
    eventually(lambda: client("argsort 1 10") != "ok" or server.find_in_log("read the new --token-file"))
    assert {client(f"argsort {shape}") for shape in SHAPES} == {"ok"}


def test_a_new_connection_has_the_new_certificates(serve, drive, tmp_path):
    def serve_with(folder):
        return serve(
            "--listen", address, "--tls-cert", folder / "server.crt", "--tls-key", folder / "server.key"
        )

    address, old, new = (
        free_address(),
        make_certificates(tmp_path / "old"),
        make_certificates(tmp_path / "new"),
    )
    server = serve_with(old)
    client = drive(address, ca=old / "ca.crt")
    assert client("argsort 1 10") == "ok"
    server.stop()
    replace_file(old / "ca.crt", (new / "ca.crt").read_bytes())
    serve_with(new)
    assert client("argsort 1 10") == "ok"


def test_a_client_stops_trusting_a_ca_whose_file_is_emptied(serve, drive, tmp_path):
    files = make_certificates(tmp_path)
    server = serve("--tls-cert", files / "server.crt", "--tls-key", files / "server.key")
    client = drive(server.address, attempts=2, ca=files / "ca.crt")
    assert client("argsort 1 10") == "ok"
    (files / "ca.crt").write_text("")
    # This one needs a new connection.
    assert client("argsort 1 300000") == "Unavailable"


@contextlib.contextmanager
def ignoring_start(address):
    """Stands before a server, and makes it look like one that ignores a field which it does not know."""

    def request(message):
        if isinstance(message, service_pb2.TopKRequest):
            message.start = 0
        elif message.HasField("top_k"):
            message.top_k.start = 0
        return message

    def reply(message):
        result = message.result if isinstance(message, service_pb2.TopKResponse) else message.header
        if result.revision:
            result.revision = 0
        return message

    def forward(kind, name, handle):
        asks, answers = getattr(service_pb2, f"{name}Request"), getattr(service_pb2, f"{name}Response")
        call = getattr(channel, kind)(
            f"/sortwire.v1.SortService/{name}", asks.SerializeToString, answers.FromString
        )
        make = getattr(grpc, f"{kind}_rpc_method_handler")
        return make(lambda given, _: handle(call, given), asks.FromString, answers.SerializeToString)

    with grpc.insecure_channel(address) as channel:
        methods = {
            "TopK": forward("unary_unary", "TopK", lambda call, given: reply(call(request(given)))),
            "StreamSort": forward(
                "stream_stream", "StreamSort", lambda call, given: map(reply, call(map(request, given)))
            ),
            "GetServerInfo": forward(
                "unary_unary", "GetServerInfo", lambda *_: service_pb2.GetServerInfoResponse()
            ),
        }
        proxy = grpc.server(
            ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("sortwire.v1.SortService", methods)]
        )
        port = proxy.add_insecure_port("127.0.0.1:0")
        proxy.start()
        yield f"127.0.0.1:{port}"
        proxy.stop(None).wait()


@pytest.mark.parametrize("length", [100, 600_000])
def test_the_answer_of_a_server_that_ignores_start_is_refused(serve, drive, length):
    server = serve()
    assert drive(server.address)(f"second {length}") == "ok"
    with ignoring_start(server.address) as address:
        client = drive(address)
        assert client("argsort 1 300000") == "ok"
        assert client(f"second {length}") == "Error"
    server.settle()
    assert calls_of(server, "TopK") + calls_of(server, "StreamSort") == 3
