"""The server's flags, variables, modes, exit statuses, log and metrics."""

import json
import re
import select
import signal
import subprocess

import pytest

SETTINGS = {
    "devices": "cpu",
    "log-level": "debug",
    "log-format": "json",
    "host-memory": "1GiB",
    "buffer-memory": "256MiB",
    "max-job-memory": "500MB",
    "device-memory": "268435456",
    "max-columns": "16",
    "max-calls": "100",
    "max-in-transit": "100",
    "max-buffers": "10",
    "idle-timeout": "30",
    "lease-timeout": "20.5",
    "max-connection-age": "600",
    "drain-delay": "0.1",
    "grace-period": "5",
    "busy-poll": "0",
}
METRICS = {
    "calls_total": ['method="Sort"', 'status="OK"'],
    "calls_in_progress": [],
    "call_seconds_bucket": ['method="Sort"'],
    "stage_seconds_bucket": [f'stage="{stage}"' for stage in ("queue", "upload", "kernel", "download")],
    "keys_total": ["kernel="],
    "queue_depth": ['device="cpu"'],
    "memory_in_use_bytes": ['pool="host"', 'pool="buffers"'],
    "memory_limit_bytes": ['pool="host"', 'pool="buffers"'],
    "scratch_allocations_total": ["device="],
}


def variable_of(flag):
    return "SORTWIRE_" + flag.upper().replace("-", "_")


def sorts(run, address, *flags):
    return run("sortwire", "sort", "--server", address, *flags, stdin=b"2\n1\n").stdout == b"1\n2\n"


@pytest.mark.parametrize("form", ["flags", "variables"])
def test_every_setting(serve, run, eventually, secrets, sockets, form):
    settings = SETTINGS | {
        "listen": f"127.0.0.1:0,unix:{sockets}/calls",
        "health-listen": f"unix:{sockets}/health",
        "metrics-listen": "127.0.0.1:0",
        "shared-socket": sockets / "shared",
        "tls-cert": secrets / "server.crt",
        "tls-key": secrets / "server.key",
        "tls-client-ca": secrets / "ca.crt",
        "token-file": secrets / "token",
    }
    if form == "flags":
        server = serve(*(word for name, value in settings.items() for word in (f"--{name}", value)))
    else:
        server = serve(variables={variable_of(name): value for name, value in settings.items()})
    probe = ["sortwire-server", "--probe", "--health-listen", settings["health-listen"]]
    eventually(lambda: run(*probe, status=None).returncode == 0)
    assert sorts(run, f"unix:{sockets}/calls", "--token-file", secrets / "token")
    assert (sockets / "shared").is_socket()
    server.process.terminate()
    assert server.process.wait(60) == 0
    run(*probe, status=1)
    for line in server.log.read_text().splitlines():
        assert {"time", "level", "message"} <= set(json.loads(line))


@pytest.mark.parametrize("name", SETTINGS)
def test_each_variable_is_read_and_its_flag_wins(run, name):
    variables = {variable_of(name): "nonsense"}
    run("sortwire-server", "--private", variables=variables, status=2)
    run("sortwire-server", "--private", f"--{name}", SETTINGS[name], variables=variables)


@pytest.mark.parametrize(
    "flags",
    ["--help", "--version", "--private --devices auto", "--private --log-format text"]
    + [f"--private --log-level {level}" for level in ("info", "warning", "error", "off")],
)
def test_other_flags(run, flags):
    run("sortwire-server", *flags.split(), variables={"SORTWIRE_HOST_MEMORY": ""})


def test_a_list_of_gpus(gpu, serve, run):
    assert sorts(run, serve("--devices", "0,0").address)


def test_it_cannot_start(run, server):
    assert run("sortwire-server", "--private", "--no-such-flag", status=2).stderr
    assert run("sortwire-server", "--listen", server.address, status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_logs_its_addresses_and_stops_on_a_signal(serve, run, eventually, sockets, stop):
    server = serve("--listen", "127.0.0.1:0", "--listen", f"unix:{sockets}/calls")
    eventually(lambda: len(server.addresses()) == 2)
    assert all(sorts(run, address) for address in server.addresses())
    server.process.send_signal(stop)
    assert server.process.wait(60) == 0


def test_a_private_server_ends_with_its_input(run):
    with subprocess.Popen(
        ["sortwire-server", "--private"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        try:
            assert select.select([server.stdout], [], [], 60)[0]
            assert sorts(run, server.stdout.readline().decode().strip())
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()


def test_metrics(server, run, eventually):
    assert sorts(run, server.address)
    eventually(lambda: server.calls("Sort"))
    for name, labels in METRICS.items():
        for label in labels or [""]:
            eventually(lambda line=rf"(?m)^sortwire_{name}\b.*{label}": re.search(line, server.metrics()))
