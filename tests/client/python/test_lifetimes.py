"""Starting, stopping, waiting and giving up."""

import asyncio
import contextlib
import inspect
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
import sortwire

from tests.support.served import paused


@pytest.fixture
def python(environment):
    """Starts a script that has imported what these tests need."""
    with contextlib.ExitStack() as stack:

        def start(script, *arguments):
            script = "import os, signal, sys, numpy as np, sortwire\n" + textwrap.dedent(script)
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [sys.executable, "-u", "-c", script, *arguments]
            process = subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def frozen_server(serve):
    """The address of a server that takes connections and never answers."""
    server, address = serve()
    server.send_signal(signal.SIGSTOP)
    yield address
    server.send_signal(signal.SIGCONT)


def socket_of(address):
    return Path(address.strip().removeprefix("unix:"))


def test_importing_loads_neither_torch_nor_grpc_and_the_clients_load_no_torch(python):
    process = python("""
        print("grpc" in sys.modules)
        sortwire.Client, sortwire.AsyncClient
        print("torch" in sys.modules)
    """)
    assert process.communicate(timeout=60)[0].split() == ["False", "False"]


def test_the_environment_names_the_server(serve, monkeypatch):
    address = serve("--devices", "cpu")[1]
    monkeypatch.setenv("SORTWIRE_SERVER", address)
    with sortwire.Client() as client:
        assert client.address == address
        info = client.server_info()
    assert (info.version, [device.name for device in info.devices]) == (sortwire.__version__, ["cpu"])


def test_with_no_server_the_error_says_how_to_start_one(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sortwire._transport.private_server.PROGRAMS", tmp_path)
    with pytest.raises(sortwire.UnavailableError, match="scripts/run serve"):
        sortwire.Client()


def test_a_private_server_ends_with_its_client(build, monkeypatch, eventually):
    monkeypatch.setenv("PATH", str(build / "bin"))
    with sortwire.Client() as client:
        shared = client.shared_array(3, "i4")
        shared[:] = 7
        assert socket_of(client.address).exists()
    assert not socket_of(client.address).exists()
    assert shared.tolist() == [7, 7, 7]
    with pytest.raises(ValueError, match="closed"):
        client.sort([1])

    forgotten = socket_of(sortwire.Client().address)
    eventually(lambda: not forgotten.exists())


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("os.kill(os.getpid(), signal.SIGKILL)", -9)])
def test_exit_without_close_is_quiet_and_leaves_no_server(python, eventually, ending, status):
    process = python(f"""
        client = sortwire.Client()
        kept = client.shared_array(10, "f4"), client.upload([1, 2]), client.sort(np.zeros(10**6))
        print(client.address)
        {ending}
    """)
    address, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (status, "")
    eventually(lambda: not socket_of(address).parent.exists())


def test_ctrl_c_spares_the_private_server(python):
    process = python("""
        client = sortwire.Client()
        try:
            os.killpg(0, signal.SIGINT)
            signal.pause()
        except KeyboardInterrupt:
            print(client.sort([2, 1]))
    """)
    assert process.communicate(timeout=60)[0] == "[1, 2]\n"


@pytest.mark.parametrize("shape", ["3", "(4000, 1000)"])
def test_ctrl_c_ends_a_call(python, frozen_server, shape):
    script = f"""
        client, keys = sortwire.Client(sys.argv[1]), np.zeros({shape})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            client.sort(keys)
        except KeyboardInterrupt:
            client.close()
            print("interrupted")
    """
    assert python(script, frozen_server).communicate(timeout=15)[0] == "interrupted\n"


def test_after_ctrl_c_the_server_writes_nothing_to_a_shared_array(python, serve):
    address = serve("--devices", "cpu", shares=True)[1]
    script = """
        import time
        client = sortwire.Client(sys.argv[1])
        keys, out = client.shared_array(10**6, "u4"), client.shared_array(10**6, "u4")
        client.argsort(keys, out=out)
        idle = client.server_info().host_memory_in_use_bytes
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for delay in (0.001, 0.003, 0.01):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    client.argsort(keys, out=out)
            except KeyboardInterrupt:
                out[:] = 7
            time.sleep(0.1)
            while client.server_info().host_memory_in_use_bytes > idle + 2 * out.nbytes:
                time.sleep(0.01)
            print((out == 7).all())
    """
    assert python(script, address).communicate(timeout=60) == ("True\n" * 3, "")


def test_bad_metadata_is_refused_before_any_call(client):
    for metadata in ({"Upper": "x"}, {"grpc-timeout": "1S"}, {"note": "two\nlines"}, {"x-request-id": "a b"}):
        with pytest.raises(ValueError, match=r"metadata|header"):
            client.sort([1], metadata=metadata)
    with pytest.raises(TypeError, match="bytes after -bin"):
        sortwire.Client(client.address, metadata=[("note", b"x")])
    assert client.sort([2, 1], metadata={"note-bin": b"\0\n"}) == [1, 2]


def test_a_signal_handler_may_close_the_client_during_a_call(python, frozen_server):
    process = python(f"""
        client = sortwire.Client({frozen_server!r})
        signal.signal(signal.SIGALRM, lambda *_: (client.close(), sys.exit(7)))
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        client.sort([2, 1])
    """)
    assert process.wait(20) == 7


def test_a_client_may_be_closed_while_python_ends(python, serve):
    process = python(f"""
        def results():
            with sortwire.Client({serve()[1]!r}) as client:
                yield client.sort([2, 1])

        sys.suspended = results()
        next(sys.suspended)
    """)
    assert process.wait(20) == 0


def test_a_forked_child_is_told_to_spawn_and_does_the_parent_no_harm(python):
    process = python("""
        client = sortwire.Client()
        shared = client.shared_array(2, "i4")
        shared[:] = 2, 1
        if os.fork() == 0:
            for attempt in (lambda: client.sort([1]), lambda: sortwire.Client(client.address).sort([1])):
                try:
                    attempt()
                except sortwire.SortwireError as error:
                    print("spawn" in str(error))
            client.close()
            del client, shared
            os._exit(0)
        os.wait()
        print(client.sort(shared))
    """)
    assert process.communicate(timeout=30)[0] == "True\nTrue\n[1 2]\n"


def test_a_fork_before_the_first_call_is_harmless(python):
    process = python("""
        with sortwire.Client() as client:
            if os.fork():
                os.wait()
            print(client.sort([2, 1]))
    """)
    assert process.communicate(timeout=30) == ("[1, 2]\n" * 2, "")


def test_ctrl_c_at_any_moment_ends_the_call_and_returns_its_buffers(python, serve, eventually):
    address = serve(shares=True)[1]
    script = """
        client, keys = sortwire.Client(sys.argv[1]), np.arange(100_000)[::-1]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        interruptions = []
        for delay in np.random.default_rng(0).uniform(1e-5, 5e-3, 400):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    client.argsort(keys)
                    client.argsort(keys[:10])
            except KeyboardInterrupt as interruption:
                interruptions.append(interruption)
        print(np.array_equal(client.argsort(keys), keys))
        client.close()
        input()
    """
    process = python(script, address)
    assert process.stdout.readline() == "True\n"
    with sortwire.Client(address) as observer:
        eventually(lambda: observer.server_info().host_memory_in_use_bytes == 0)


def test_cancelled_tasks_return_their_buffers_with_no_collection(serve, eventually, no_collector):
    address, keys = serve(shares=True)[1], np.arange(500_000)[::-1]

    async def main():
        async with sortwire.AsyncClient(address) as client:
            for delay in np.random.default_rng(0).uniform(0, 0.02, 100):
                calls = [asyncio.wait_for(client.argsort(keys), delay) for _ in range(3)]
                await asyncio.gather(*calls, return_exceptions=True)

    asyncio.run(main())
    with sortwire.Client(address) as observer:
        eventually(lambda: observer.server_info().host_memory_in_use_bytes == 0)


@pytest.mark.parametrize("length", [2, 1_000_000])
def test_cancelled_calls_leave_no_socket_open(serve, eventually, length):
    server, address = serve("--devices", "cpu")

    def connections():
        lines = [line for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
        return [line for line in lines if f":{int(address.split(':')[1]):04X} 01 " in line]

    async def give_up():
        async with sortwire.AsyncClient(address) as client:
            await client.sort([2, 1])
            assert connections()
            with paused(server), pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(client.sort(np.zeros(length)), 0.3)

    asyncio.run(give_up())
    eventually(lambda: not connections(), 10)


def test_a_call_does_not_wait_for_anothers_upload(serve, tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('server')}/socket"
    server, _ = serve("--lease-timeout", "0.2", listen=address)
    with sortwire.Client(address) as client, ThreadPoolExecutor() as threads:
        uploaded = client.upload([2, 1])
        server.terminate()
        server.wait()
        server, _ = serve(listen=address)
        with paused(server):
            patient = threads.submit(client.sort, uploaded)
            assert wait([patient], 0.5).not_done
            with pytest.raises(sortwire.DeadlineExceededError):
                client.sort(uploaded, timeout=0.1)
        assert patient.result().tolist() == [1, 2]


@pytest.mark.parametrize("shape", [3, 10**6, (4000, 1000)])
def test_a_deadline_ends_a_call(frozen_server, shape):
    with sortwire.Client(frozen_server, timeout=0.1) as client:
        with pytest.raises(sortwire.DeadlineExceededError, match="raise `timeout`"):
            client.sort(np.zeros(shape))
        with pytest.raises(TimeoutError):
            client.upload(np.zeros(shape), timeout=0.05)


def test_a_server_that_never_comes_is_named(tmp_path):
    with (
        sortwire.Client(f"unix:{tmp_path}/absent", max_attempts=2) as client,
        pytest.raises(sortwire.UnavailableError, match=r"absent is not available.*runs there"),
    ):
        client.sort([1])


def test_a_busy_server_is_tried_again(serve):
    with sortwire.Client(serve("--buffer-memory", "1MiB")[1], max_attempts=1) as client:
        in_the_way = [client.upload(np.zeros(700_000, "u1"))]
        with pytest.raises(sortwire.UnavailableError):
            client.upload(np.ones(700_000, "u1"), timeout=1)
        threading.Timer(0.1, in_the_way.clear).start()
        assert client.topk(client.upload(np.ones(700_000, "u1")), 1).values == [1]


def test_the_asyncio_client_has_every_method(client):
    for name, method in inspect.getmembers(sortwire.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            assert inspect.signature(getattr(sortwire.AsyncClient, name)) == inspect.signature(method)
    large = np.random.default_rng(0).random((2000, 500))

    async def main():
        async with sortwire.AsyncClient(client.address) as c:
            shared, uploaded = await c.shared_array(2, "i4"), await c.upload([1, 3, 2])
            assert (await c.argsort(uploaded)).tolist() == [0, 2, 1]
            assert await c.sort(np.array([2, 1], "i4"), out=shared) is shared
            assert (await c.server_info()).version == sortwire.__version__
            return await asyncio.gather(c.sort(large), c.topk([1, 3], 1), c.sort_by_key([2, 1], ["a", "b"]))

    ordered, top, by_key = asyncio.run(main())
    assert np.array_equal(ordered, np.sort(large))
    assert (top, by_key) == (([3], [1]), ([1, 2], ["b", "a"]))


@pytest.mark.parametrize("shape", [3, (4000, 1000)])
def test_cancelling_a_task_ends_its_call(python, frozen_server, shape):
    script = f"""
        import asyncio

        async def main():
            async with sortwire.AsyncClient(sys.argv[1]) as client:
                for method in (client.sort, client.upload):
                    try:
                        await asyncio.wait_for(method(np.zeros({shape})), 0.1)
                    except asyncio.TimeoutError:
                        print("cancelled")

        asyncio.run(main())
    """
    assert python(script, frozen_server).communicate(timeout=15) == ("cancelled\n" * 2, "")
