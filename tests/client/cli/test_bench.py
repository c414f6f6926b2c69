import json

import pytest


@pytest.mark.parametrize(
    ("choice", "transports"),
    [
        ("", ["unary"]),
        *((f"--transport {name}", [name]) for name in ("unary", "stream", "remote", "shared")),
        ("--memory shared", ["shared"]),
        ("--memory uploaded", ["unary", "remote"]),
    ],
)
@pytest.mark.parametrize(
    ("job", "bytes_a_call", "kernel"),
    [
        ("--op sort --type i16", 4000 * (2 + 2), "cpu_sort"),
        ("--op argsort --type f64", 4000 * (8 + 4), "cpu_sort"),
        ("--op topk --type bf16 -k 5", 4000 * 2 + 10 * (2 + 4), "cpu_select"),
    ],
)
def test_figures_describe_the_job(cli, choice, transports, job, bytes_a_call, kernel):
    flags = f"--shape 2x2000 --concurrency 2 --burst 2 --duration 0 {choice} --json"
    figures = json.loads(cli("bench", *job.split(), *flags.split()).stdout)
    assert figures["calls"] == 4
    assert figures["keys_per_second"] == pytest.approx(4000 * figures["calls_per_second"])
    assert figures["bytes_per_second"] == pytest.approx(bytes_a_call * figures["calls_per_second"])
    assert figures["p50_ms"] <= figures["p99_ms"]
    assert (figures["devices"], figures["kernels"]) == (["cpu"], [kernel])
    assert figures["transports"] == transports
    assert list(figures["mean_stage_ms"]) == ["queue", "upload", "kernel", "download"]


def test_shared_memory_needs_a_server_that_offers_it(cli, start_server):
    _, address = start_server("--listen", "127.0.0.1:0", "--devices", "cpu")
    for flag in ("--transport", "--memory"):
        assert b"--shared-socket" in cli("bench", flag, "shared", "--server", address, status=2).stderr


def test_a_table_by_default(cli):
    assert b"calls       1 in " in cli("bench", "--duration", "0").stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--shape 3x", "--shape"),
        ("--shape 0x5", "--shape"),
        ("--shape 1x2x3", "--shape"),
        ("--shape 1000000x1000000000", "the keys alone take"),
        ("--op topk -k 0", "-k"),
        ("--type f8", "--type"),
        ("--concurrency 0", "--concurrency"),
        ("--connections 0", "--connections"),
        ("--duration -1", "--duration"),
        ("--duration nan", "--duration"),
        ("--shape 2000000 --type u8 --transport unary", "use StreamSort"),
    ],
)
def test_bad_flags(cli, flags, cause):
    assert cause in cli("bench", *flags.split(), status=2).stderr.decode()
