"""Programs from the manual of 0.2.0: commands, Python, a stock gRPC client, C and C++."""

import gzip
import os
import shlex
import subprocess
import urllib.request
from pathlib import Path

import grpc
import numpy as np
import pyarrow as pa
import pytest
import sortwire
from sortwire.v1 import data_pb2, service_pb2, service_pb2_grpc

from tests.support.installed import build_project
from tests.support.served import free_address


@pytest.fixture(autouse=True)
def built_programs(build, monkeypatch):
    monkeypatch.setenv("PATH", str(build / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("SORTWIRE_LIBRARY", str(build / "lib/libsortwire.so.1"))
    monkeypatch.setenv("SORTWIRE_DEVICES", "cpu")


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
        keys, order = client.shared_array(3, np.float32), client.shared_array(3, np.uint32)
        keys[:] = 3, 1, 2
        client.argsort(keys, out=order)
        assert order.tolist() == [1, 2, 0]
        assert client.topk(client.upload(keys), 1, largest=False, timeout=60).values.tolist() == [1]


def test_the_replacements_for_torch():
    torch = pytest.importorskip("torch")
    import sortwire.torch

    x = torch.tensor([3.0, 1.0, 2.0])
    assert sortwire.torch.sort(x, dim=-1, descending=True).values.tolist() == [3, 2, 1]
    assert sortwire.torch.argsort(x).tolist() == [1, 2, 0]
    assert sortwire.torch.topk(x, 1).indices.tolist() == [0]
    assert sortwire.torch.kthvalue(x, 1).values.item() == 1
    assert sortwire.torch.median(x, 0).indices.item() == 2


def test_a_server_with_a_token_and_a_stock_client(start_server, tmp_path):
    token, metrics = os.urandom(32).hex(), free_address()
    (tmp_path / "token").write_text(f"{token}\n")
    flags = f"--listen 127.0.0.1:0 --host-memory 1GiB --metrics-listen {metrics} --token-file"
    _, address = start_server(*flags.split(), tmp_path / "token")
    request = service_pb2.TopKRequest(
        keys=[data_pb2.KeyColumn(data=data_pb2.Array(floats=[0.1, 0.9, 0.5, 0.7]))],
        values=[data_pb2.ValueColumn(data=data_pb2.Array(uint32s=[11, 12, 13, 14]))],
        row_offsets=data_pb2.Array(uint64s=[0, 3, 4]),
        k=2,
    )
    with grpc.insecure_channel(address) as channel:
        stub = service_pb2_grpc.SortServiceStub(channel)
        result = stub.TopK(request, metadata=[("authorization", f"Bearer {token}")]).result
    assert (result.values[0].uint32s, result.row_offsets.uint64s) == ([12, 13, 14], [0, 2, 3])
    with urllib.request.urlopen(f"http://{metrics}/metrics") as page:
        assert b'\nsortwire_calls_total{method="TopK",status="OK"} ' in page.read()


def test_c_and_cpp(build, tmp_path):
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("needs a build folder")
    programs = build_project(Path(__file__).with_name("native"), ["c_api", "client"], build, tmp_path)
    assert subprocess.check_output([programs / "with_c_api"]) == b"1 2 0\n"
    assert subprocess.check_output([programs / "with_client"]) == b"1.5 1 3 1.5 11 b 1 0.5\n"
