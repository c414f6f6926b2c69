"""The installed platform wheel. scripts/test-wheel runs these, and some of the other tests, on it."""

import itertools
import re
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import sortwire

PACKAGE = Path(sortwire.__file__).parent
COMMANDS = Path(sys.executable).parent

pytestmark = pytest.mark.skipif(not (PACKAGE / "programs").exists(), reason="needs the platform wheel")

STEPS = (
    "import sortwire, numpy; assert sortwire.argsort(-numpy.arange(10**6))[-1] == 0",
    "import grpc, pyarrow.compute as c; assert c.sum([1, 2]).as_py() == 3",
    "import torch; assert '2.5' in str(torch.tensor([2.5]).sort())",
)


@pytest.mark.parametrize("steps", list(itertools.permutations(STEPS)))
def test_it_needs_no_environment_and_may_be_imported_in_any_order(steps, tmp_path):
    last = "with sortwire.Client() as client: print(client.sort([2, 1]), sortwire.sort(torch.tensor([2, 1])))"
    command = [sys.executable, "-c", "\n".join((*steps, last))]
    assert subprocess.check_output(command, env={}, cwd=tmp_path, text=True) == "[1, 2] tensor([1, 2])\n"


def test_the_commands_are_the_programs_themselves():
    assert subprocess.check_output([COMMANDS / "sortwire", "sort"], input=b"2\n1\n", env={}) == b"1\n2\n"
    version = subprocess.check_output([COMMANDS / "sortwire-server", "--version"], env={}, text=True)
    assert sortwire.__version__ in version


def test_a_reader_that_leaves_ends_the_cli_quietly(tmp_path):
    (numbers := tmp_path / "numbers.txt").write_text("1\n" * 200_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMANDS / "sortwire", "sort", numbers], **pipes) as cli:
        cli.stdout.close()
        assert (cli.stderr.read(), cli.wait()) == (b"", -signal.SIGPIPE)


def test_its_openssl_looks_for_files_only_where_root_can_put_them():
    (library,) = (PACKAGE / "programs/lib").glob("libcrypto.so*")
    folders = re.findall(rb'(?:OPENSSL|ENGINES|MODULES)DIR: "([^"]*)"', library.read_bytes())
    assert folders
    assert all(folder.startswith(b"/usr/lib/sortwire/") for folder in folders)


def device_images(program):
    """Yields the kind and the first bytes of every image in the program's fat binaries."""
    data = program.read_bytes()
    for fatbin in re.finditer(b"\x50\xed\x55\xba\x01\x00\x10\x00", data):
        place = fatbin.end() + 8
        end = place + struct.unpack_from("<Q", data, fatbin.end())[0]
        while place < end:
            kind, header_size, size = struct.unpack_from("<H2xIQ", data, place)
            yield {1: "ptx", 2: "machine code"}[kind], data[place + header_size : place + header_size + 4]
            place += header_size + size


@pytest.mark.parametrize("name", ["lib/libsortwire.so.1", "programs/bin/sortwire-server"])
def test_its_kernels_are_not_compressed_with_zstd_which_needs_driver_550(name):
    images = set(device_images(PACKAGE / name))
    assert {start for kind, start in images if kind == "machine code"} == {b"\x7fELF"}
    assert ("ptx", b"\x28\xb5\x2f\xfd") not in images


def test_what_it_bundles_has_its_notices():
    notices = (PACKAGE / "notices/NOTICES.txt").read_text()
    for name in ("libgrpc", "openssl", "libhwy", "tbb", "cuda-cudart-static_linux-64"):
        assert f"\n{name} " in notices
        assert any((PACKAGE / "notices" / name).iterdir())
