"""What 0.2.0 added to the CLI and to Python. It needs only a build, which SORTWIRE_BUILD_DIR names."""

import gzip
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import sortwire

BUILD = Path(os.environ.get("SORTWIRE_BUILD_DIR") or Path(__file__).resolve().parents[3] / "build").resolve()


@pytest.fixture(autouse=True)
def built_programs(monkeypatch):
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("SORTWIRE_LIBRARY", str(BUILD / "lib/libsortwire.so.1"))
    monkeypatch.setenv("SORTWIRE_DEVICES", "cpu")
    monkeypatch.delenv("SORTWIRE_SERVER", raising=False)


# "/" ends a line.
@pytest.mark.parametrize(
    ("arguments", "stdin", "stdout"),
    [
        ("sort -h", "1G/5K/20M/", "5K/20M/1G/"),
        ("sort -k 1:size", "1GB/5KB/", "5KB/1GB/"),
        ("sort -V", "1.10.0/1.9.2/", "1.9.2/1.10.0/"),
        ("sort -k 1:version", "1.10.0/1.9.2/", "1.9.2/1.10.0/"),
        ("sort -k 1:locale", "b/a/", "a/b/"),
        ("sort -bdfi", "Z/ -y/a/", "a/ -y/Z/"),
        ("sort -M", "Feb/Jan/", "Jan/Feb/"),
        ("sort -rn", "3 foo/12 baz/", "12 baz/3 foo/"),
        ("sort -k2n -k1,3r", "a 10/b 9/c 9/", "c 9/b 9/a 10/"),
        ("sort --na=? --na . --footer-lines 1", "?/10/./9/sum/", "9/10/?/./sum/"),
        ("argsort -k a --keep-empty-rows", "a,b/5,1/,/3,2/", "2/0/1/"),
        ("topk 1 --skip 1", "1/3/2/", "2/"),
        ("sort -S 1M -T . - /dev/null", "2/1/", "1/2/"),
        ("sort -m", "1/2/", "1/2/"),
        ("sort -c", "1/2/", ""),
    ],
)
def test_commands(tmp_path, arguments, stdin, stdout):
    data = gzip.compress(stdin.replace("/", "\n").encode())
    output = subprocess.check_output(["sortwire", *shlex.split(arguments)], input=data, cwd=tmp_path)
    assert output.decode() == stdout.replace("/", "\n")


def check_calls(sorter):
    assert sorter.sort(["b", None, "a"], nulls="first") == [None, "a", "b"]
    assert sorter.argsort([3, 1, 2]) == [1, 2, 0]
    assert sorter.sort_by_key([2, 1], ["x", "y"]).values == ["y", "x"]
    assert sorter.topk([1, 7, 9, 8], 2, start=1, sorted=False).indices == [1, 3]
    padded = np.array([[2, 1, 0], [5, 4, 3]])
    assert sorter.argsort(padded, lengths=[2, 3]).tolist() == [[1, 0, -1], [2, 1, 0]]
    table = pa.table({"city": ["b", "a", "a"], "n": [1, 2, 3]})
    assert sorter.sort(table, by=["city", "n"], descending=[False, True])["n"].to_pylist() == [3, 2, 1]


def test_the_functions():
    check_calls(sortwire)


def test_a_client():
    with sortwire.Client() as client:
        check_calls(client)


def test_the_replacements_for_torch():
    torch = pytest.importorskip("torch")
    import sortwire.torch

    x = torch.tensor([3.0, 1.0, 2.0])
    assert sortwire.torch.sort(x, dim=-1, descending=True).values.tolist() == [3, 2, 1]
    assert sortwire.torch.argsort(x).tolist() == [1, 2, 0]
    assert sortwire.torch.topk(x, 1).indices.tolist() == [0]
    assert sortwire.torch.kthvalue(x, 1).values.item() == 1
    assert sortwire.torch.median(x, 0).indices.item() == 2
