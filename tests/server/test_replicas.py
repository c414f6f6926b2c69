"""Several servers, as stock clients reach them: directly, or through the manual's proxies."""

import contextlib
import json
import re
import subprocess
import threading
import time
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode

from tests.support.served import (
    BREAKS_THE_DEVICE,
    FINDS_NO_MEMORY,
    SERVICE,
    OpenCall,
    chunk,
    eventually,
    free_address,
    header,
    sort_of_zeros,
)

ROOT = Path(__file__).parents[2]
MIB = 1 << 20
REQUEST = sort_of_zeros(9).SerializeToString()


def channel_to(servers, config):
    addresses = ",".join(server.address for server in servers)
    options = [("grpc.service_config", json.dumps(config)), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(f"ipv4:{addresses}", options)


def published_config():
    return json.loads((ROOT / "proto/service_config.json").read_text())


def sorts_of(server):
    return server.metrics()['call_seconds_count{method="Sort"}']


@contextlib.contextmanager
def calling(channel):
    """Makes calls without a pause, on several threads. Gives the list of those that fail."""
    failures, done = [], threading.Event()

    def call():
        while not done.is_set():
            try:
                channel.unary_unary(SERVICE + "Sort")(REQUEST, timeout=30)
            except grpc.RpcError as error:
                failures.append(error)

    threads = [threading.Thread(target=call) for _ in range(4)]
    for thread in threads:
        thread.start()
    try:
        yield failures
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_a_stopping_server_costs_a_round_robin_client_no_call(serve, connect):
    servers = [serve() for _ in range(4)]
    with (
        channel_to(servers, {"loadBalancingConfig": [{"round_robin": {}}]}) as channel,
        calling(channel) as failures,
    ):
        eventually(lambda: all(map(sorts_of, servers)))
        assert [servers[0].stop(), servers[1].stop()] == [0, 0]
        # This one has a call to finish, long after its clients have left.
        stream = OpenCall(connect(servers[2].address), "StreamSort", header(4))
        eventually(servers[2].memory_in_use)
        servers[2].process.terminate()
        time.sleep(1)
        stream.send(chunk(4))
        assert stream.close().status() == StatusCode.OK
        assert servers[2].stop() == 0
    assert failures == []


def test_the_published_config_leaves_a_server_that_is_not_ready(serve):
    servers = [serve("--drain-delay", 3), serve()]
    with channel_to(servers, published_config()) as channel, calling(channel) as failures:
        eventually(lambda: all(map(sorts_of, servers)))
        servers[0].process.terminate()
        time.sleep(1)
        before = sorts_of(servers[0])
        time.sleep(0.5)
        assert sorts_of(servers[0]) == before
    assert failures == []


@pytest.mark.parametrize(("length", "attempts"), [(FINDS_NO_MEMORY, 5), (BREAKS_THE_DEVICE, 2)])
def test_the_published_config_retries_a_refusal_often_and_a_device_fault_once(serve, length, attempts):
    servers = [serve("--log-level", "debug", faulty=True) for _ in range(4)]
    with channel_to(servers, published_config()) as channel, pytest.raises(grpc.RpcError):
        channel.unary_unary(SERVICE + "Sort")(sort_of_zeros(length).SerializeToString(), timeout=30)
    for server in servers:
        server.stop()
    assert sum('method="Sort"' in line for server in servers for line in server.log) == attempts


@pytest.mark.parametrize("name", ["haproxy", "nginx"])
def test_a_proxy_passes_on_large_calls_and_the_refusal_of_one_that_is_still_sending(
    serve, connect, proxy, name
):
    channel = connect(proxy(name, [serve("--max-job-memory", "128MiB") for _ in range(2)]))
    assert (
        OpenCall(channel, "StreamSort", header(8 * MIB), *[chunk(MIB)] * 8).close().status() == StatusCode.OK
    )
    for _ in range(10):
        refused = OpenCall(channel, "StreamSort", header(100 * MIB), *[chunk(MIB)] * 8)
        assert refused.status() == StatusCode.RESOURCE_EXHAUSTED


def test_a_rolling_restart_behind_haproxy_loses_no_call(serve, connect, proxy, build):
    addresses = [free_address(), free_address()]
    servers = [serve("--listen", address, "--drain-delay", 2) for address in addresses]
    front = proxy("haproxy", servers)
    load = [build / "bin/sortwire", "bench", "--server", front, "--duration", "9", "--shape"]
    with contextlib.ExitStack() as stack, calling(connect(front)) as failures:
        callers = [stack.enter_context(subprocess.Popen([*load, shape])) for shape in ("64x20000", "2000000")]
        for old, address in zip(servers, addresses, strict=True):
            assert old.stop() == 0
            new = serve("--listen", address, "--drain-delay", 2)
            eventually(lambda new=new: new.metrics()['calls_total{method="Check",status="OK"}'] > 1)
        assert [caller.wait(60) for caller in callers] == [0, 0]
    assert failures == []


def test_the_manifest_gives_clients_time_to_find_each_new_pod():
    manifest = (ROOT / "docker/kubernetes/deployment.yaml").read_text()
    pause, age = (
        int(re.search(rf"{key}(\d+)", manifest)[1]) for key in ("minReadySeconds: ", "connection-age=")
    )
    jitter, dns_cache, time_between_lookups = 1.1, 30, 30
    assert pause >= jitter * age + dns_cache + time_between_lookups
