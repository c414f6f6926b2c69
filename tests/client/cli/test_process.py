"""Files, servers and signals."""

import os
import resource
import select
import signal
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


def test_output_may_be_the_input_and_keeps_its_links_and_mode(cli, tmp_path):
    data = tmp_path / "data.txt"
    data.write_text("2\n1\n")
    data.chmod(0o640)
    (tmp_path / "link.txt").symlink_to("data.txt")
    cli("sort", "data.txt", "-o", "link.txt")
    assert data.read_text() == "1\n2\n"
    assert data.stat().st_mode & 0o777 == 0o640


def test_a_replaced_file_keeps_its_acl_and_attributes(cli, tmp_path):
    data = tmp_path / "data.txt"
    data.write_text("b\na\n")
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 6, 12345), (4, 0, nobody), (16, 6, nobody), (32, 0, nobody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    attributes = {"system.posix_acl_access": acl, "user.origin": b"payroll"}
    try:
        for name, value in attributes.items():
            os.setxattr(data, name, value)
    except OSError:
        pytest.skip("this file system has no extended attributes")
    cli("sort", data, "-o", data)
    assert data.read_text() == "a\nb\n"
    assert {name: os.getxattr(data, name) for name in attributes} == attributes


def test_a_files_name_stays_text_in_a_message(cli):
    assert cli("sort", "a\x1b[2J\nb", status=2).stderr.startswith(rb"sortwire: a\x1b[2J\nb: No such")


def test_output_goes_where_a_shell_would_send_it(build, cli, tmp_path):
    (tmp_path / "link.txt").symlink_to("new.txt")
    cli("sort", "-o", "link.txt", stdin=b"1\n")
    with (tmp_path / "new.txt").open("a") as log:
        subprocess.run(
            [build / "bin/sortwire", "sort", "-o", "/dev/stdout"], input=b"3\n2\n", stdout=log, check=True
        )
    assert (tmp_path / "new.txt").read_text() == "1\n2\n3\n"


def test_a_failed_write_keeps_the_old_file(cli, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "out.txt").write_text("old")
    done = cli("sort", "-o", "out.txt", stdin=b"1\n" * 1000, status=2, preexec_fn=limit_file_size)
    assert b"out.txt: File too large" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.txt": "old"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sort missing.txt", "missing.txt: No such file"),
        ("sort .", "Is a directory"),
        ("sort -o missing/out.txt", "missing/out.txt: No such file"),
        ("sort -o /dev/full", "No space left"),
        ("sort --server unix:missing", "the server at unix:missing is not available"),
        ("topk -1", "K is"),
        ("topk", "K is required"),
        ("shuffle", "shuffle"),
        ("", "sort, argsort, topk, status or bench"),
    ],
)
def test_trouble_exits_with_2(cli, arguments, cause):
    assert cause in cli(*arguments.split(), stdin=b"1\n", status=2).stderr.decode()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_private_server_ends_with_the_cli(build, tmp_path, how):
    with tempfile.TemporaryDirectory() as folder:
        command = [build / "bin/sortwire", "bench", "--duration", "600"]
        process = subprocess.Popen(
            command, cwd=tmp_path, env={**os.environ, "TMPDIR": folder}, stderr=subprocess.PIPE
        )
        assert eventually(lambda: any(Path(folder).iterdir()))
        process.send_signal(how)
        process.communicate(timeout=30)  # The server shares this pipe, so it has ended too.
        assert process.returncode == -how
        assert not any(Path(folder).iterdir())


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_it_quietly(build, tmp_path, handler):
    (tmp_path / "in.txt").write_text("2\n1\n" * 500_000)
    process = subprocess.Popen(
        [build / "bin/sortwire", "sort", tmp_path / "in.txt"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handler),
    )
    assert process.stdout.readline() == b"1\n"
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == -signal.SIGPIPE


@pytest.mark.parametrize("is_piped", [False, True])
def test_progress_shows_on_a_terminal_and_not_in_a_pipe(build, is_piped):
    screen, terminal = os.openpty()
    command = [build / "bin/sortwire", "sort"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE if is_piped else terminal, stderr=terminal
    ) as process:
        is_shown = bool(select.select([screen], [], [], 2 if is_piped else 30)[0])
        process.communicate(b"2\n1\n")
    assert is_shown != is_piped
    if is_shown:
        text = b""
        while not text.endswith(b"2\r\n"):
            text += os.read(screen, 4096)
        assert b"sortwire: reading" in text
        assert text.endswith(b"\r\x1b[K1\r\n2\r\n")
    os.close(screen)
    os.close(terminal)


def test_help_has_examples(cli):
    for command in ([], ["topk"]):
        assert b"sortwire topk 10 -k score results.csv" in cli(*command, "--help").stdout


@pytest.mark.parametrize("count", [3, 100_000])
def test_the_work_stays_in_the_process_unless_a_server_is_named(cli, start_server, count):
    _, address = start_server("--listen", "127.0.0.1:0", "--devices", "cpu")
    rows = [(f"street of the {i * 7919 % 1000:x} elms" if i % 10 else "", i % 7) for i in range(count)]
    ordered = sorted(rows, key=lambda row: (not row[0], row[0], -row[1]))
    table, expected = ("".join(f"{a},{b}\n" for a, b in each).encode() for each in (rows, ordered))
    for server in ([], ["--server", address]):
        done = cli("sort", "-v", "-t,", "--no-header", "-k1", "-k2:desc", *server, stdin=table)
        assert done.stdout == expected
        assert (b"by [this process]" in done.stderr) == (not server)


def test_a_named_server_is_used(cli, start_server, monkeypatch):
    _, address = start_server("--listen", "127.0.0.1:0", "--devices", "cpu", "--host-memory", "1MiB")
    done = cli("sort", "-v", "--server", address, stdin=b"2\n1\n")
    assert done.stdout == b"1\n2\n"
    assert b"ran [cpu_sort] on [cpu]" in done.stderr

    monkeypatch.setenv("SORTWIRE_SERVER", address)
    assert b"0 B of 1.0 MiB in use" in cli("status").stdout
    assert b"--host-memory" in cli("sort", stdin=b"1\n" * 1_000_000, status=2).stderr
