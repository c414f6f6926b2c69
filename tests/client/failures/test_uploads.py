"""Uploads behind proxies, and through restarts. See conftest.py."""

import pytest

from tests.support.served import buffer_bytes, calls_of, eventually, free_address

LENGTH = 700_000


@pytest.mark.parametrize("name", ["haproxy", "nginx", "their own addresses"])
def test_each_replica_gets_an_upload_at_most_once(serve, drive, proxy, name):
    servers = [serve("--max-connection-age", 1) for _ in range(2)]
    addresses = ",".join(server.address for server in servers)
    client = drive(proxy(name, servers) if name in ("haproxy", "nginx") else addresses)
    assert client(f"upload 0 {LENGTH}") == "ok"
    assert {client("use 0") for _ in range(60)} == {"resident"}
    held = [buffer_bytes(server) for server in servers]
    assert set(held) <= {0, 4 * LENGTH}
    if name == "nginx":
        assert min(calls_of(server, "TopK") for server in servers) > 20
    assert client("drop 0") == "ok"
    for server in servers:
        eventually(lambda server=server: buffer_bytes(server) == 0)
        server.settle()
    assert sum(server.metrics()["received_bytes_total"] for server in servers) < 2.2 * 4 * LENGTH


@pytest.mark.parametrize("name", ["haproxy", "nginx"])
def test_an_upload_outlasts_a_rolling_restart(serve, drive, proxy, name):
    addresses = [free_address(), free_address()]
    servers = [serve("--listen", address, "--drain-delay", 1) for address in addresses]
    client = drive(proxy(name, servers))
    assert client(f"upload 0 {LENGTH}") == "ok"
    for old, address in zip(servers, addresses, strict=True):
        old.process.terminate()
        while old.process.poll() is None:
            assert client("use 0") in ("resident", "travelled")
        new = serve("--listen", address, "--drain-delay", 1)
        # nginx leaves a server that has failed out for ten seconds.
        eventually(
            lambda new=new: (
                client("use 0") == "resident" and calls_of(new, "TopK") + calls_of(new, "Check") > 1
            )
        )
    assert {client("use 0") for _ in range(30)} == {"resident"}


def test_an_upload_travels_to_a_replica_that_has_no_room_for_it(serve, drive):
    flags = ("--listen", free_address())
    server = serve(*flags)
    client = drive(server.address)
    assert client(f"upload 0 {LENGTH}") == "ok"
    server.stop()
    serve(*flags, "--buffer-memory", "1MiB")
    assert client("use 0") == "travelled"
