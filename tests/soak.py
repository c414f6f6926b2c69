"""Usage: scripts/soak [SECONDS] [DEVICES]

64 clients send jobs of mixed sizes, cancel some, and are killed at random. Every result is checked. It
fails on a wrong result, a hang, a budget that does not return to zero, or memory that grows after warm-up.
"""

import asyncio
import collections
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import sortwire

from tests.support.served import Served, eventually

PROGRAMS = Path(os.environ["SORTWIRE_BUILD_DIR"], "bin")
PYTHON_PROCESSES, CLIENTS_EACH, CLI_PROCESSES = 6, 8, 16
ROUNDS = 5
PATIENCE = 60
BUDGET = 2 << 30


def draw_shape():
    """From a few keys to a few million, in one row or many."""
    count = int(2 ** random.uniform(0, 21.5 if random.random() < 0.3 else 14))
    rows = random.choice([1, int(count ** random.random())])
    return rows, count // rows


async def check_one_job(client):
    keys = np.random.default_rng().integers(-3000, 3000, draw_shape(), "i2")
    sent, k = keys.astype(random.choice(["i2", "f4", "f8"])), random.choice([None, random.randrange(200)])
    timeout = random.uniform(0, 0.05) if random.random() < 0.1 else PATIENCE
    call = client.argsort(sent, timeout=timeout) if k is None else client.topk(sent, k, timeout=timeout)
    try:
        result = await asyncio.wait_for(call, random.uniform(0, 0.05) if random.random() < 0.1 else None)
    except sortwire.DeadlineExceededError:
        assert timeout < PATIENCE, "a call hung"
    except (asyncio.TimeoutError, sortwire.UnavailableError):
        pass
    else:
        order = np.argsort(keys if k is None else -keys, kind="stable")[:, :k]
        assert np.array_equal(result if k is None else result.indices, order), "a result is wrong"


async def be_clients(address):
    async def be_one():
        async with sortwire.AsyncClient(address, connections=random.choice([1, 4])) as client:
            while True:
                await check_one_job(client)

    await asyncio.gather(*(be_one() for _ in range(CLIENTS_EACH)))


def start_client(number, address):
    """Returns the process, and when it must have ended."""
    if number < PYTHON_PROCESSES:
        return subprocess.Popen([sys.executable, "-m", "tests.soak", "--client", address]), float("inf")
    seconds = random.uniform(1, 10)
    flags = {
        "--server": address,
        "--shape": "{}x{}".format(*draw_shape()),
        "--op": random.choice(["sort", "argsort", "topk"]),
        "--type": random.choice(["u8", "bf16", "f32", "i64"]),
        "--transport": random.choice(["auto", "stream", "remote", "shared"]),
        "--memory": random.choice(["ordinary", "ordinary", "shared", "uploaded"]),
        "--duration": seconds,
    }
    command = [PROGRAMS / "sortwire", "bench", *(f"{flag}={value}" for flag, value in flags.items())]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return process, time.monotonic() + seconds + PATIENCE


def sort_round(server, seconds):
    """Returns how many processes it killed."""
    clients = [start_client(i, server.address) for i in range(PYTHON_PROCESSES + CLI_PROCESSES)]
    kills, end = 0, time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            time.sleep(0.1)
            for i, (process, deadline) in enumerate(clients):
                assert time.monotonic() < deadline, f"{process.args} hung"
                if random.random() < 0.004:
                    process.kill()
                    kills += 1
                if process.poll() is not None:
                    words = process.communicate()[1] or ""
                    is_fine = process.returncode in (0, -signal.SIGKILL) or "server is busy" in words
                    assert is_fine, (process.args, words)
                    clients[i] = start_client(i, server.address)
    finally:
        for process, _ in clients:
            process.kill()
            process.communicate()
    eventually(lambda: server.memory_in_use() == server.metrics()["calls_in_progress"] == 0)
    return kills


def mebibytes(server, field):
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) >> 10 for line in lines if line.startswith(field))


def kibibytes_by_mapping(server):
    """Resident, by file; or for anonymous memory by size, which tells stacks from heaps."""
    resident = collections.Counter()
    for line in Path(f"/proc/{server.process.pid}/smaps").read_text().splitlines():
        words = line.split(maxsplit=5)
        if not words[0].endswith(":"):
            begin, end = (int(address, 16) for address in words[0].split("-"))
            name = (
                words[5]
                if words[5:]
                else f"anonymous, of about {1 << (end - begin - 1).bit_length() - 10} KiB"
            )
        elif words[0] == "Rss:":
            resident[name] += int(words[1])
    return resident


def soak(seconds="600", devices="cpu"):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--devices", devices, "--host-memory", BUDGET, "--shared-socket", f"{folder}/shared"]
        server = Served(PROGRAMS / "sortwire-server", *flags)
        try:
            at_start, at_rest, mappings = mebibytes(server, "VmRSS"), [], []
            for _ in range(ROUNDS):
                kills = sort_round(server, float(seconds) / ROUNDS)
                time.sleep(3)
                at_rest.append(mebibytes(server, "VmRSS"))
                mappings.append(kibibytes_by_mapping(server))
                files = len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))
                print(f"{kills} kills; at rest {at_rest[-1]} MiB and {files} descriptors", flush=True)
            calls = collections.Counter()
            for name, value in server.metrics().items():
                if name.startswith("calls_total"):
                    calls[name.split('"')[3]] += int(value)
            peak = mebibytes(server, "VmHWM")
            print(f"{at_start} MiB at the start and {peak} at the peak; calls: {dict(calls)}")
        finally:
            status = server.stop()
    print("KiB gained since warm-up:", dict((mappings[-1] - mappings[1]).most_common(5)))
    assert (status, calls["INTERNAL"]) == (0, 0), server.log[-20:]
    assert peak - at_start < BUDGET >> 20, "the server outgrew its budget"
    assert at_rest[-1] < 1.1 * max(at_rest[:2]), "memory grew after warm-up"


if __name__ == "__main__":
    asyncio.run(be_clients(sys.argv[2])) if "--client" in sys.argv else soak(*sys.argv[1:])
