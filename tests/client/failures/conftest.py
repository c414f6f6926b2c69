"""What can go wrong between a client and its servers. Every scenario runs on both clients.

Each client has a driver: a process that reads a command, and answers "ok", "wrong" or the kind of error.

argsort ROWS LENGTH    Sorts ordinary keys, and checks the result.
second LENGTH          Finds the second largest key, by a top-k with a start.
carry COLUMNS LENGTH   The same for one row with so many value columns.
share N LENGTH         Makes and fills shared array number N. `upload` does the same, and `drop N` lets go.
use N                  Checks the array and a top-k of it. It answers "resident" or "travelled" for "ok".
into N LENGTH          Sorts ordinary keys into the start of a shared array. `clear N` zeroes it.
header NAME VALUE      Gives later argsorts a header. `id` answers with the request id of the latest error.
fork                   Forks a child, which must be refused a call, and then lets go of everything.
cut CONNECTIONS ROWS LENGTH GROWTH K TEXT_BYTES
                       Answers with the row at which each part of a batch ends. Each row has GROWTH more keys
                       than the last. K is 0 for an argsort, and TEXT_BYTES for u32 keys.
start COUNT COMMAND    Repeats a command on a thread until it fails. `wait` gives its last answer.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sortwire

from tests.server.conftest import connect, gate, proxy, serve

__all__ = ["connect", "gate", "proxy", "serve"]


class Driver:
    def __init__(self, process):
        self.process = process

    def __call__(self, command):
        print(command, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def count(self, what):
        return len(list(Path(f"/proc/{self.process.pid}/{what}").iterdir()))


@pytest.fixture(params=["cpp", "python"])
def drive(request, build):
    python = [sys.executable, Path(__file__).with_name("driver.py")]
    program = [build / "bin/sortwire-failure-driver"] if request.param == "cpp" else python
    paths = [str(Path(sortwire.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    with contextlib.ExitStack() as stack:

        def start(address, timeout=60, attempts=6, ca="", token_file="", **variables):
            command = [*program, *map(str, (address, timeout, attempts, ca, token_file))]
            environment = os.environ | {"PYTHONPATH": ":".join(paths)} | variables
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, text=True, env=environment, **pipes))
            stack.callback(process.kill)
            return Driver(process)

        yield start


@pytest.fixture
def sharing(tmp_path_factory):
    return lambda: ("--shared-socket", tmp_path_factory.mktemp("s") / "shared")
