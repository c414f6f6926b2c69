"""Times sortwire's CPU backend beside NumPy, and on all cores beside one."""

import ctypes
import os
import statistics
import time
from collections.abc import Callable
from ctypes import c_int, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.float32]
Result = NDArray[np.generic]

run_f32 = ctypes.CDLL(str(Path(os.environ["SORTWIRE_BUILD_DIR"], "lib/libbench_cpu.so"))).run_f32
run_f32.argtypes = (c_void_p, c_uint64, c_uint64, c_uint64, c_void_p, c_void_p, c_int)


def argsort(keys: Keys, threads: int = 1, k: int = 0) -> Result:
    indices = np.empty((len(keys), k or keys.shape[1]), np.int64)
    run_f32(keys.ctypes.data, *keys.shape, k, None, indices.ctypes.data, threads)
    return indices


def sort(keys: Keys) -> Result:
    result = np.empty_like(keys)
    run_f32(keys.ctypes.data, *keys.shape, 0, result.ctypes.data, None, 1)
    return result


def compare(
    label: str,
    shape: tuple[int, int],
    ours: Callable[[Keys], Result],
    peer: Callable[[Keys], Result],
    right: Callable[[Keys], Result] | None = None,
) -> None:
    """It prints medians over fresh inputs. Our answer must equal `right`'s, or else the peer's."""
    random = np.random.default_rng(0)
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(15 if np.prod(shape) <= 2**20 else 3):
        keys = random.standard_normal(shape, np.float32)
        answers = []
        for function, seconds in zip((ours, peer), times, strict=True):
            start = time.perf_counter()
            answers.append(function(keys))
            seconds.append(time.perf_counter() - start)
        if not np.array_equal(answers[0], right(keys) if right else answers[1]):
            raise AssertionError(f"wrong result: {label}")
    ours_ms, peer_ms = (1000 * statistics.median(seconds) for seconds in times)
    print(f"{label:52}{ours_ms:9.2f}{peer_ms:9.2f}{peer_ms / ours_ms:7.2f}", flush=True)


def main() -> None:
    def stable_argsort(keys: Keys) -> Result:
        return np.argsort(keys, kind="stable")

    cores = len(os.sched_getaffinity(0))
    row = (1, 2**20)
    print(f"NumPy {np.__version__}, {cores} cores\n{'f32':52}{'ours ms':>9}{'peer ms':>9}{'ratio':>7}")
    compare("argsort of 2^20, beside kind='stable'", row, argsort, stable_argsort)
    compare("argsort of 2^20, beside the default kind", row, argsort, np.argsort, stable_argsort)
    compare("argsort of 2^17 x 8, beside kind='stable'", (2**17, 8), argsort, stable_argsort)
    compare("sort of 2^20", row, sort, np.sort)
    compare(
        "top-100 of 2^20, beside argpartition",
        row,
        lambda keys: argsort(keys, k=100),
        lambda keys: np.argpartition(keys, -100),
        lambda keys: stable_argsort(-keys)[:, :100],
    )
    for shape in ((16384, 1024), (1, 2**26)):
        compare(
            f"argsort of {shape[0]} x {shape[1]}, all cores beside one",
            shape,
            lambda keys: argsort(keys, cores),
            argsort,
        )


if __name__ == "__main__":
    main()
