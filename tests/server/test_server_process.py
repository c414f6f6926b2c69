"""Starting and stopping."""

import os
import subprocess
import tempfile
import time

import pytest


@pytest.fixture
def refusal(build):
    def run(*flags):
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        command = [build / "bin/sortwire-server", *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)
        assert done.returncode == 2
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--devices 0", "GPU 0 is not usable"),
        ("--devices 0,cpu", "GPU 0 is not usable"),
        ("--devices gpu", "expected auto, or a list of GPU numbers and cpu"),
        ("--devices 0,", "expected auto, or a list of GPU numbers and cpu"),
        ("--host-memory lots", '--host-memory: "lots" is not a size'),
        ("--host-memory 1.5GiB", "in whole units, such as 1536MiB"),
        ("--buffer-memory 512", '"512" is not a size from 1MiB'),
        ("--device-memory 99999999999999GiB", "is not a size from 1MiB to 1EiB"),
        ("--grace-period 30s", '--grace-period: "30s" is not a plain number of seconds'),
        ("--idle-timeout nan", "expected 0.1 to 86400 seconds"),
        ("--tls-cert /dev/null", "needs both --tls-cert and --tls-key"),
        ("--tls-cert /dev/null --tls-key /dev/null", "is not PEM"),
        ("--tls-client-ca /dev/null", "needs --tls-cert"),
        ("--token-file /dev/null", "expected a token"),
        ("--token-file /dev/zero", "1 MiB or more"),
        ("--token-file /proc/meminfo", "/proc/meminfo:1: expected TOKEN or NAME TOKEN"),
        ("--private --token-file /dev/null", "excludes"),
        ("--listen unix:/" + "x" * 120, "the limit is 107"),
    ],
)
def test_bad_settings(refusal, flags, cause):
    assert cause in refusal(*flags.split())


@pytest.mark.parametrize("wanted", ["127.0.0.1:0", "unix:{folder}/socket"])
def test_an_address_in_use_is_not_taken_over(cli, start_server, refusal, wanted):
    with tempfile.TemporaryDirectory() as folder:
        server, address = start_server("--listen", wanted.format(folder=folder), "--devices", "cpu")
        assert f"cannot listen on {address}" in refusal("--listen", address)
        assert cli("sort", "--server", address, stdin=b"2\n1\n").stdout == b"1\n2\n"
        server.terminate()
        assert server.wait(timeout=30) == 0


@pytest.mark.parametrize("flag", ["--health-listen", "--metrics-listen"])
def test_the_other_ports_must_be_free_too(serve, refusal, flag):
    address = serve().address
    assert f"cannot listen on {address}" in refusal("--listen", "127.0.0.1:0", flag, address)


def test_auto_says_what_it_chose_and_why(build):
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    command = [build / "bin/sortwire-server", "--private"]
    log = subprocess.run(
        command, input="", capture_output=True, text=True, check=True, env=environment
    ).stderr
    assert "no GPU: " in log
    assert "using cpu" in log


def test_a_list_may_have_a_gpu_and_the_cpu(gpu, serve):
    server = serve("--devices", "0,cpu")
    assert {'queue_depth{device="cuda:0"}', 'queue_depth{device="cpu"}'} <= server.metrics().keys()


def test_a_private_server_exits_cleanly_under_a_running_job(build):
    command = [build / "bin/sortwire-server", "--private", "--devices", "cpu", "--log-level", "off"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        load = ["--shape", "30000000", "--memory", "shared", "--server", server.stdout.readline().strip()]
        with subprocess.Popen([build / "bin/sortwire", "bench", *load], stderr=subprocess.PIPE) as client:
            assert b"measuring" in client.stderr.readline()
            time.sleep(0.1)
            server.stdin.close()
            assert server.wait(timeout=60) == 0
