"""Times the CLI through a running server, from file to file, beside NumPy doing the same in this process."""

import functools
import os
import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np


def main() -> None:
    programs = Path(os.environ["SORTWIRE_BUILD_DIR"], "bin")
    command = [str(programs / "sortwire-server"), "--private", "--log-level", "warn"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
    ):
        assert server.stdout is not None
        address = server.stdout.readline().strip()
        keys, ours, theirs = (Path(folder, f"{name}.npy") for name in ("keys", "ours", "theirs"))
        cli = [
            str(part) for part in (programs / "sortwire", "argsort", keys, "-o", ours, "--server", address)
        ]
        contenders = (
            functools.partial(subprocess.run, cli, check=True),
            lambda: np.save(theirs, np.argsort(np.load(keys))),
            lambda: np.save(theirs, np.argsort(np.load(keys), kind="stable")),
        )
        print(f"{'f32 argsort, ms':16}{'sortwire':>10}{'NumPy':>10}{'stable':>10}")
        for exponent in (16, 18, 20, 24):
            np.save(keys, np.random.default_rng(0).standard_normal(2**exponent, np.float32))
            times = [1000 * statistics.median(timeit.repeat(run, number=1, repeat=3)) for run in contenders]
            if not np.array_equal(np.load(ours), np.load(theirs)):
                raise AssertionError(f"wrong result for 2^{exponent} keys")
            print(f"2^{exponent:<14}" + "".join(f"{time:10.1f}" for time in times))


if __name__ == "__main__":
    main()
