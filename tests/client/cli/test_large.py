"""Input that does not fit in the memory that -S allows."""

import contextlib
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

COUNT = 6000


def cells_of(kind, rng):
    """Most of these show their convention only near the end."""
    numbers = [rng.randrange(500) for _ in range(COUNT)]
    return {
        "integers": [rng.choice([str(n - 250), f"{n:04}", "", "NA"]) for n in numbers],
        "long decimals": [f"{rng.choice('+-')}0.{n % 3}{'0' * rng.choice([1, 18, 30])}{n}" for n in numbers],
        "text": [
            rng.choice(['"a\nb"', "NA", "", "é", "x" * 300]) if n % 2 else f"w{chr(n % 3) * (i > 99)}w"
            for i, n in enumerate(numbers)
        ],
        "a late decimal comma": [*(f"{n + 1}.{n:03}" if n % 2 else str(n * 9) for n in numbers), "2,5"],
        "a late month first": [*(f"{n % 12 + 1}/{n % 11 + 1}/2024" for n in numbers), "1/13/2024"],
        "one order either way": [f"1/{n % 12 + 1}/{2000 + n % 7}" for n in numbers],
        "numbers above words": [
            *map(str, range(1, 30)),
            *["9"] * 300,
            *(f"w{n}x{i}" for i, n in enumerate(numbers)),
        ],
        "late values": [*["", "null"] * 500, *map(str, numbers)],
        "late words": [*["null", "", "-"] * 500, *(f"w{n}" for n in numbers)],
        "a late doubt": [*map(str, numbers), "1,234"],
        "a late misfit": [*map(str, numbers), "oops", "1"],
        "words above numbers": [*["a", "b"] * 300, *map(str, numbers)],
    }[kind]


KINDS = [
    "integers",
    "long decimals",
    "text",
    "a late decimal comma",
    "a late month first",
    "one order either way",
]
KINDS += ["numbers above words", "late values", "late words"]
REFUSED = ["a late doubt", "a late misfit", "words above numbers"]


@pytest.mark.parametrize("kind", KINDS + REFUSED)
@pytest.mark.parametrize("command", ["sort -k key", "argsort -u -k key:desc -k group", "sort -ur -k key"])
def test_the_result_does_not_depend_on_the_memory(cli, tmp_path, kind, command):
    rng = random.Random(kind)
    rows = (
        f"{i}\t{cell}\t{rng.choice('ab')}\n" + "\n" * (i == 3000)
        for i, cell in enumerate(cells_of(kind, rng))
    )
    text = ("id\tkey\tgroup\n" + "".join(rows) + "The end\n").encode()
    (tmp_path / "in").write_bytes(text)
    words, status = [*command.split(), "--footer-lines", 1], 2 if kind in REFUSED else 0
    whole = cli(*words, stdin=text, status=status)
    piped = cli(*words, "-S", "20K", stdin=text, status=status)
    assert (piped.stdout, piped.stderr) == (whole.stdout, whole.stderr)
    assert cli(*words, "-S", "100K", "in", status=status).stdout == whole.stdout


def test_ties_keep_their_order_through_several_merges(cli):
    keys = np.random.default_rng(0).integers(0, 50, 50_000)
    done = cli("argsort", "-S", "16K", stdin="\n".join(map(str, keys)).encode())
    assert np.array_equal(np.array(done.stdout.split(), int), np.argsort(keys, kind="stable"))


def test_a_column_of_text_becomes_one_array(cli, tmp_path):
    keys = [*np.random.default_rng(0).integers(-999, 999, COUNT).tolist(), 0.5]
    cli("sort", "-u", "-S", "50K", "-o", "out.npy", stdin="\n".join(map(str, keys)).encode())
    assert np.load(tmp_path / "out.npy").tolist() == sorted(set(keys))


@pytest.mark.parametrize("shape", [(2, 30_000), (300, 100)])
@pytest.mark.parametrize("dtype", ["i1", ">f4", "u8"])
def test_arrays(cli, tmp_path, shape, dtype):
    keys = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    if dtype == ">f4":
        keys[:, ::7], keys[:, ::11] = np.nan, -0.0
    np.save(tmp_path / "in.npy", keys)
    cli("argsort", "-S", "64K", "in.npy", "-o", "order.npy")
    assert np.array_equal(np.load(tmp_path / "order.npy"), np.argsort(keys, kind="stable"))
    assert cli("sort", "-r", "-S", "64K", "in.npy").stdout == cli("sort", "-r", "in.npy").stdout


def test_a_row_may_be_longer_than_the_memory_but_not_endless(cli):
    rows = [b"b,1\n", b'"' + b"c\n" * 500_000 + b'",2\n', b"a,3\n"]
    done = cli("sort", "-S", "16K", "-k", "k", stdin=b"k,n\n" + b"".join(rows))
    assert done.stdout == b"k,n\n" + rows[2] + rows[0] + rows[1]
    endless = b"k,n\n" + b"a,1\n" * 300 + b'"' + b"x" * (140 << 20)
    assert b":302: this row goes on" in cli("sort", "-S", "1M", "-k", "k", stdin=endless, status=2).stderr


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


@pytest.mark.parametrize("place", [{"preexec_fn": limit_file_size}, {"env": {"TMPDIR": "/no/such/folder"}}])
def test_a_top_k_of_a_pipe_needs_the_disk_only_to_read_it_again(build, place):
    def top(text):
        return subprocess.run([build / "bin/sortwire", "topk", "2"], input=text, capture_output=True, **place)

    numbers = b"".join(b"%d\n" % i for i in range(3_000_000))
    assert top(numbers).stdout == b"2999999\n2999998\n"
    # The word makes them plain lines, in another order.
    done = top(numbers + b"word\n")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"(-T names another folder)" in done.stderr


def test_a_full_disk_leaves_the_input_and_the_old_output(cli, tmp_path):
    text = "2\n1\n" * 100_000
    (tmp_path / "data").write_text(text)
    done = cli("sort", "-S100K", "-T.", "data", "-o", "data", status=2, preexec_fn=limit_file_size)
    assert b"a temporary file in . (-T names another folder): File too large" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"data": text}


def test_a_killed_sort_leaves_no_file(build, tmp_path):
    def files_in_use():
        with contextlib.suppress(FileNotFoundError):
            return sum(link.readlink().is_relative_to(tmp_path) for link in descriptors.iterdir())

    command = [
        build / "bin/sortwire",
        "sort",
        "-S1M",
        "-T",
        tmp_path,
        "-k1:text",
        "--no-header",
        "-o",
        tmp_path / "out.xz",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        descriptors = Path(f"/proc/{process.pid}/fd")
        process.stdin.write(np.random.default_rng(0).bytes(4 << 20).hex("\n", 20).encode())
        process.stdin.close()
        while process.poll() is None and files_in_use() != 2:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not any(tmp_path.iterdir())
