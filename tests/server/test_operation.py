"""Settings, limits and metrics."""

import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import sortwire
from grpc import StatusCode
from sortwire.v1 import buffers_pb2

from tests.support.served import (
    SERVING,
    OpenCall,
    chunk,
    eventually,
    header,
    sort_of_zeros,
)

ROOT = Path(__file__).parents[2]


def test_every_setting_is_a_variable_and_is_in_the_docs(build):
    def run(*flags, **variables):
        command = [build / "bin/sortwire-server", *flags]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, timeout=60)

    flags = re.findall(r"^ +(--[a-z-]+) (?!Excludes)[A-Z]", run("--help").stdout, re.MULTILINE)
    assert len(flags) > 20
    for flag in flags:
        assert f"`{flag} " in (ROOT / "docs/server.md").read_text()
        variables = {"SORTWIRE_LISTEN": "127.0.0.1:0", "SORTWIRE_DEVICES": "cpu"}
        done = run(**variables | {"SORTWIRE" + flag[1:].upper().replace("-", "_"): "unix:/no/such/place"})
        assert done.returncode == 2, flag
        assert flag in done.stderr or "unix:/no/such/place" in done.stderr


def test_a_flag_wins_over_its_variable(serve):
    variables = {"SORTWIRE_HOST_MEMORY": "64MiB", "SORTWIRE_BUFFER_MEMORY": "2MiB"}
    metrics = serve("--buffer-memory", "3MiB", environment=variables).metrics()
    assert metrics['memory_limit_bytes{pool="host"}'] == 64 << 20
    assert metrics['memory_limit_bytes{pool="buffers"}'] == 3 << 20


def test_each_limit_is_named_by_its_refusal(serve, connect):
    server = serve("--max-job-memory", "1MiB", "--max-columns", 2, "--max-buffers", 1)
    channel = connect(server.address)
    three_columns = sort_of_zeros(1)
    three_columns.keys.extend([three_columns.keys[0]] * 2)
    opening = buffers_pb2.OpenBufferRequest(open=buffers_pb2.BufferSpec(size_bytes=1))
    lease = OpenCall(channel, "OpenBuffer", opening)
    lease.read()
    for method, message, status, words in (
        ("StreamSort", header(300_000), StatusCode.RESOURCE_EXHAUSTED, "--max-job-memory"),
        ("Sort", three_columns, StatusCode.RESOURCE_EXHAUSTED, "--max-columns is 2"),
        ("Sort", sort_of_zeros(5 << 20), StatusCode.RESOURCE_EXHAUSTED, "through StreamSort"),
        ("OpenBuffer", opening, StatusCode.UNAVAILABLE, "the limits are 1 and"),
    ):
        call = OpenCall(channel, method, message)
        assert call.status() == status
        assert words in call.call.details()
    assert lease.close().status() == StatusCode.OK


def test_stalled_health_calls_do_not_fail_a_probe(serve, connect):
    server = serve("--max-calls", 100)
    channel = connect(server.probe_address)
    watches = [OpenCall(channel, "/grpc.health.v1.Health/Watch", b"").close() for _ in range(100)]
    stalled = [OpenCall(channel, "/grpc.health.v1.Health/Check") for _ in range(100)]
    assert watches[0].status() == stalled[0].status() == StatusCode.UNAVAILABLE
    assert server.health("liveness") == SERVING
    assert OpenCall(channel, "/grpc.health.v1.Health/Watch", b"", b"").status() == StatusCode.INVALID_ARGUMENT


def test_a_call_outlives_its_connections_age(serve, connect):
    server = serve("--max-connection-age", 0.2, "--log-level", "debug")
    channel = connect(server.address)
    old = OpenCall(channel, "StreamSort", header(4))
    time.sleep(2)
    old.send(chunk(4))
    assert OpenCall(channel, "Sort", sort_of_zeros(1)).status() == old.close().status() == StatusCode.OK
    server.stop()
    assert len(set(re.findall(r"peer=\S+", "".join(server.log)))) == 2


def test_shutdown_waits_for_a_reply_that_is_still_leaving(serve, connect):
    server = serve()
    slow = OpenCall(connect(server.address), "Sort", sort_of_zeros(3 << 20)).close()
    eventually(lambda: server.metrics()['stage_seconds_count{stage="kernel"}'])
    server.process.terminate()
    time.sleep(1.5)
    assert slow.status() == StatusCode.OK
    assert server.stop() == 0


def test_requests_that_are_still_arriving_are_limited(serve, connect):
    server = serve("--max-in-transit", 8)
    channel = connect(server.address)
    unsent = [OpenCall(channel, "Sort") for _ in range(8)]
    eventually(lambda: server.metrics()["calls_in_progress"] == 8)
    assert OpenCall(channel, "Sort", sort_of_zeros(1)).status() == StatusCode.UNAVAILABLE
    unsent[0].send(sort_of_zeros(1))
    assert unsent[0].status() == OpenCall(channel, "Sort", sort_of_zeros(1)).status() == StatusCode.OK


def test_metrics_count_what_was_done(serve, connect, device):
    server = serve("--devices", device)
    name, kernel = ("cpu", "cpu_sort") if device == "cpu" else ("cuda:0", "bitonic")
    before = server.metrics()
    with sortwire.Client(server.address) as client:
        for _ in range(3):
            client.sort(np.zeros((100, 8)))
    assert OpenCall(connect(server.address), "TopK", b"").status() == StatusCode.INVALID_ARGUMENT
    server.settle()
    allocations = f'scratch_allocations_total{{device="{name}"}}'
    expected = {
        'calls_total{method="Sort",status="OK"}': 3,
        'calls_total{method="TopK",status="INVALID_ARGUMENT"}': 1,
        'call_seconds_count{method="Sort"}': 3,
        **{f'stage_seconds_count{{stage="{s}"}}': 3 for s in ("queue", "upload", "kernel", "download")},
        f'keys_total{{kernel="{kernel}"}}': 2400,
        f'queue_depth{{device="{name}"}}': 0,
        allocations: before[allocations],
        f'build_info{{version="{sortwire.__version__}"}}': 1,
        "ready": 1,
        "waiting_jobs": 0,
    }
    metrics = server.metrics()
    assert {key: metrics.get(key) for key in expected} == expected
    assert metrics.keys() == before.keys()
    assert (metrics[allocations] > 0) == (device != "cpu")
    assert metrics['stage_seconds_sum{stage="kernel"}'] > 0
    documented = set(re.findall(r"sortwire_(\w+)", (ROOT / "docs/operations.md").read_text()))
    alerted = set(re.findall(r"sortwire_(\w+)", (ROOT / "docker/prometheus/alerts.yaml").read_text()))
    assert alerted <= documented
    served = {re.sub(r"(_bucket|_count|_sum)?({.*)?$", "", key) for key in metrics}
    assert served <= documented
