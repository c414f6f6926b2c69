"""Runs the server, `sortwire bench` and the echo service, each as a process of its own."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAMS = Path(os.environ["SORTWIRE_BUILD_DIR"], "bin")
SECONDS = 1.5

Figures = dict[str, Any]


def show(work: str, ours: float, theirs: float, peer_name: str, unit: str = "ms") -> None:
    ratio = theirs / ours if unit == "ms" else ours / theirs
    print(f"{work:48}{ours:10.4f}{theirs:10.4f} {unit:8}{ratio:7.2f}  {peer_name}", flush=True)


def by_turns(*measures: Callable[[], float]) -> list[float]:
    """Returns each one's median over three turns, since the load on a shared bus keeps changing."""
    rounds = [[measure() for measure in measures] for _ in range(3)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


@dataclass
class Server:
    address: str
    process_id: int

    def command(self, shape: str, *flags: str, seconds: float = SECONDS) -> list[str]:
        words = ["bench", "--json", "--server", self.address, "--shape", shape, "--duration", str(seconds)]
        return [str(PROGRAMS / "sortwire"), *words, *flags]

    def bench(self, shape: str, *flags: str, seconds: float = SECONDS) -> Figures:
        done = subprocess.run(self.command(shape, *flags, seconds=seconds), capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return dict(json.loads(done.stdout))

    def p50_ms(self, shape: str, *flags: str) -> float:
        """The run is short, since it is one of several."""
        return float(self.bench(shape, *flags, seconds=SECONDS / 3)["p50_ms"])

    def memory(self, field: str) -> int:
        """Bytes of a field of /proc/PID/status, such as VmRSS."""
        lines = Path(f"/proc/{self.process_id}/status").read_text().splitlines()
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


@contextlib.contextmanager
def server(
    *, shares_memory: bool = False, devices: str = "auto", device_memory: int = 24 << 30
) -> Iterator[Server]:
    """Listens on TCP, or else on a Unix socket and with shared memory."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--devices", devices, "--device-memory", str(device_memory)]
        if shares_memory:
            flags += ["--listen", f"unix:{folder}/socket", "--shared-socket", f"{folder}/shared"]
        else:
            flags += ["--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            [PROGRAMS / "sortwire-server", *flags], stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stderr is not None
            try:
                yield Server(
                    next(line for line in process.stderr if "listening on" in line).split()[-1], process.pid
                )
            finally:
                process.terminate()


@contextlib.contextmanager
def peer(*command: str | Path) -> Iterator[str]:
    """Yields the address of a service that prints it, and that ends with its standard input."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        yield process.stdout.readline().strip()


def echo(
    size: int,
    connections: int = 1,
    callers: int = 1,
    api: str = "sync",
    call: str = "unary",
    seconds: float = SECONDS,
) -> Figures:
    program = PROGRAMS / "sortwire-echo"
    with peer(program, api) as address:
        words = map(str, (size, connections, callers, seconds))
        return dict(json.loads(subprocess.check_output([program, call, address, *words])))
