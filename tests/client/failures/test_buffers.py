"""Shared and uploaded arrays, and idle buffers, through pauses and restarts. See conftest.py."""

import signal
import time
from pathlib import Path

import pytest

from tests.support.served import (
    Relay,
    buffer_bytes,
    eventually,
    free_address,
    paused,
)


def test_a_client_that_was_paused_keeps_its_arrays(serve, drive, sharing):
    server = serve("--lease-timeout", 0.5, *sharing())
    client = drive(server.address, attempts=1)
    assert [client(c) for c in ("share 0 1000", "upload 1 1000", "use 0")] == ["ok", "ok", "resident"]
    with paused(client.process):
        eventually(lambda: buffer_bytes(server) == 0)
    assert [client("use 0"), client("use 1")] == ["travelled", "resident"]
    assert [client("share 2 1000"), client("use 2")] == ["ok", "resident"]


def test_a_broken_connection_leaves_a_shared_array_its_contents(serve, drive, sharing):
    server = serve(*sharing())
    relay = Relay(server.address)
    client = drive(relay.address)
    assert [client("share 0 1000"), client("use 0")] == ["ok", "resident"]
    relay.cut()
    eventually(lambda: buffer_bytes(server) == 0)
    assert client("use 0") == "travelled"


def test_a_servers_own_pause_ends_no_lease(serve, drive, sharing):
    server = serve("--lease-timeout", 1, *sharing())
    client = drive(server.address)
    assert client("share 0 1000") == "ok"
    for _ in range(2):
        with paused(server.process):
            time.sleep(1.5)
        time.sleep(0.3)
    assert client("use 0") == "resident"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_arrays_and_idle_buffers_outlast_a_restart(serve, drive, sharing, how):
    flags = ("--listen", free_address(), *sharing())
    server = serve(*flags)
    client = drive(server.address)
    assert {client(c) for c in ("share 0 1000", "upload 1 1000", "argsort 1 300000")} == {"ok"}
    server.process.send_signal(how)
    server.process.wait()
    server = serve(*flags)
    assert [client("use 0"), client("argsort 1 300000")] == ["travelled", "ok"]
    assert client("use 1") == "resident"


def test_a_thousand_shared_arrays_take_one_call_and_no_more_threads_or_descriptors(serve, drive, sharing):
    server = serve(*sharing())
    client = drive(server.address)
    assert [client("share 0 10"), client("use 0")] == ["ok", "resident"]
    threads, descriptors = client.count("task"), client.count("fd")
    assert {client(f"share {i} 10") for i in range(1, 1000)} == {"ok"}
    assert client.count("task") < threads + 10
    assert client.count("fd") < descriptors + 10
    eventually(lambda: (buffer_bytes(server), server.metrics()["calls_in_progress"]) == (40_000, 1))
    assert {client(f"drop {i}") for i in range(1000)} == {"ok"}
    eventually(lambda: buffer_bytes(server) == server.metrics()["calls_in_progress"] == 0)


@pytest.mark.parametrize("command", ["share", "upload"])
def test_idle_buffers_make_room_for_an_array(serve, drive, sharing, command):
    client = drive(serve("--buffer-memory", "8MiB", *sharing()).address, timeout=3)
    assert client("argsort 1 700000") == "ok"
    assert client(f"{command} 0 1500000") == "ok"
    assert client(f"{command} 1 1500000") == "Unavailable"
    assert client(f"{command} 1 3000000") == "TooLarge"


def test_idle_buffers_close_by_themselves_and_give_back_their_pages(serve, drive, sharing):
    server = serve(*sharing())
    client = drive(server.address)
    assert client("argsort 1 300000") == "ok"
    assert buffer_bytes(server) > 0
    maps = Path(f"/proc/{client.process.pid}/maps")
    eventually(lambda: buffer_bytes(server) == 0 and "memfd:sortwire" not in maps.read_text())


def test_a_buffer_that_nobody_waits_for_any_more_is_closed(serve, drive, sharing):
    server = serve(*sharing())
    client = drive(server.address, timeout=0.5)
    assert client("share 0 1000") == "ok"
    with paused(server.process):
        assert client("share 1 5000") == "DeadlineExceeded"
    assert client("share 2 2000") == "ok"
    eventually(lambda: buffer_bytes(server) == 12_000)


def test_a_shared_array_finds_the_one_server_that_shares_while_other_calls_take_turns(serve, drive, sharing):
    client = drive(f"{serve().address},{serve(*sharing()).address}")
    client("start 3000 argsort 1 10")
    assert {client(f"share {number} 1000") for number in range(30)} == {"ok"}
    assert client("wait") == "ok"
    assert {client(f"use {number}") for number in range(30)} == {"resident"}
