"""Times sortwire's C API beside its peers, on data that is already on the GPU."""

import argparse
import csv
import functools
import itertools
import statistics
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import torch

from bench import peers, workloads
from bench.peers import Contender
from bench.workloads import Case

# It is several times any L2 cache.
ROTATION_BYTES = 2**28
TIME_FOR_EACH_US = 10_000
COLUMNS = ("op", "dtype", "rows", "cols", "k", "keys", "ours_us", "peer", "peer_us", "floor_us")


def time_each(calls: Sequence[Callable[[], object]]) -> list[float]:
    """Microseconds between events around each call.

    The GPU is kept busy while the host enqueues the calls, so that nobody pays for Python.
    """
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in calls]
    torch.cuda._sleep(300_000 * len(calls))
    for call, (start, end) in zip(calls, events, strict=True):
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return [1000 * start.elapsed_time(end) for start, end in events]


def copy_bandwidth() -> float:
    """Bytes read plus bytes written, each microsecond."""
    source = torch.randn(2**28, device="cuda")
    target = torch.empty_like(source)
    return 2 * int(source.nbytes) / statistics.median(time_each([lambda: target.copy_(source)] * 11))


class Trial:
    """One case with its inputs, which are used in rotation."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.offsets = workloads.row_offsets(case)
        self.count = int(self.offsets[-1])
        self.width: int = workloads.DTYPES[case.dtype].itemsize
        copies = min(max(ROTATION_BYTES // (self.count * self.width), 2), 16)
        self.inputs = [workloads.make_keys(case, self.count) for _ in range(copies)]
        self.answers = [workloads.right_answer(case, keys, self.offsets) for keys in self.inputs]

    def bytes_that_must_move(self) -> int:
        widths = {"sort": self.width, "argsort": 4, "sort_by_key": self.width + 8, "median": 0}
        results = self.count if self.case.k is None else self.case.rows * self.case.k
        return self.count * self.width + results * widths.get(self.case.op, self.width + 4)

    def check(
        self, contender: Contender, keys: torch.Tensor, right: tuple[torch.Tensor, torch.Tensor]
    ) -> None:
        values, indices = contender.tidy(contender.run(keys))
        if contender.is_unordered and values is not None:
            values, right_keys = (v.view(self.case.rows, -1).sort().values for v in (values, right[0]))
            right = right_keys.flatten(), right[1]
        if (values is not None and not torch.equal(workloads.comparable(values).flatten(), right[0])) or (
            indices is not None and not torch.equal(indices.flatten().long(), right[1])
        ):
            raise AssertionError(f"{contender.name} is wrong for {self.case}")

    def time(self, contender: Contender, best_us: float = float("inf")) -> float:
        """The median. A contender far behind `best_us` is timed once."""
        inputs = [-keys for keys in self.inputs] if contender.negates else self.inputs
        self.check(contender, inputs[0], self.answers[0])
        (estimate,) = time_each([lambda: contender.run(inputs[0])])
        if estimate > 3 * best_us + 100:
            return estimate
        for keys, right in zip(inputs[1:], self.answers[1:], strict=True):
            self.check(contender, keys, right)
        repeats = min(max(int(TIME_FOR_EACH_US / estimate), 5), 31)
        calls = [
            functools.partial(contender.run, keys)
            for keys in itertools.islice(itertools.cycle(inputs), repeats)
        ]
        return statistics.median(time_each(calls))


@dataclass
class Timing:
    ours_us: float
    peer: str
    peer_us: float
    floor_us: float


def measure(case: Case, bandwidth: float, suite: str) -> Timing:
    trial = Trial(case)
    timing = Timing(
        trial.time(peers.ours(case, trial.offsets, trial.count)),
        "",
        float("inf"),
        trial.bytes_that_must_move() / bandwidth,
    )
    if suite == "patterns":
        return timing
    for peer in peers.peers(case, trial.offsets, trial.count, top_k_by_sorting=suite == "sweep"):
        timing.peer_us, timing.peer = min(
            (timing.peer_us, timing.peer), (trial.time(peer, timing.peer_us), peer.name)
        )
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suite", nargs="?", choices=("headline", "top_k", "sweep", "patterns"), default="headline"
    )
    parser.add_argument("--csv", type=Path, help="where to write the figures (default: SUITE.csv)")
    arguments = parser.parse_args()
    suites = {
        "headline": workloads.headline_cases,
        "top_k": workloads.top_k_cases,
        "sweep": workloads.sweep_cases,
        "patterns": workloads.pattern_cases,
    }
    targets = workloads.headline_cases()

    torch.manual_seed(0)
    bandwidth = copy_bandwidth()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, copies at {bandwidth / 1e6:.2f} TB/s")
    print(f"{'case':66}{'floor us':>9}{'ours us':>9}{'peer us':>9}{'ratio':>7}{'aim':>6}  peer")
    timings: dict[Case, Timing] = {}
    with (arguments.csv or Path(f"{arguments.suite}.csv")).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for case in suites[arguments.suite]():
            timing = timings[case] = measure(case, bandwidth, arguments.suite)
            aim = targets[case] if arguments.suite == "headline" else 0.9
            if arguments.suite == "patterns":
                timing.peer, timing.peer_us, aim = (
                    "sortwire on normal keys",
                    timings[replace(case, keys="normal")].ours_us,
                    1 / 2,
                )
            ratio = timing.peer_us / timing.ours_us
            cols = case.cols or "ragged"
            label = (
                f"{case.op} {case.dtype} {case.rows} x {cols}{f' k={case.k}' if case.k else ''} {case.keys}"
            )
            times = f"{timing.floor_us:9.1f}{timing.ours_us:9.1f}{timing.peer_us:9.1f}"
            print(
                f"{label:66}{times}{ratio:7.2f}{aim:6.2f}{'!' if ratio < aim else ' '} {timing.peer}",
                flush=True,
            )
            figures = (round(value, 1) if isinstance(value, float) else value for value in astuple(timing))
            writer.writerow((case.op, case.dtype, case.rows, cols, case.k, case.keys, *figures))


if __name__ == "__main__":
    main()
