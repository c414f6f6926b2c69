"""Draws the sweep's CSV: python -m bench.plot SWEEP.csv PICTURE.svg"""

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt

SERIES = ("argsort", "top-1", "top-50", "top-1024", "top half")


def series_of(row: dict[str, str]) -> set[str]:
    if row["op"] == "argsort":
        return {"argsort"}
    return {f"top-{row['k']}", "top half" if int(row["k"]) == int(row["cols"]) // 2 else ""}


def main() -> None:
    with Path(sys.argv[1]).open() as file:
        rows = list(csv.DictReader(file))
    plt.rcParams["svg.fonttype"] = "none"
    figure, (times, ratios) = plt.subplots(2, 1, figsize=(9, 7), sharex=True, layout="constrained")
    for name in SERIES:
        points = [row for row in rows if name in series_of(row)]
        lengths = [int(row["cols"]) for row in points]
        times.plot(lengths, [float(row["ours_us"]) for row in points], label=name)
        ratios.plot(lengths, [float(row["peer_us"]) / float(row["ours_us"]) for row in points])
    times.set(ylabel="sortwire's time for 2^24 f32 keys, µs", ylim=0)
    times.legend()
    ratios.axhline(1, color="black", linewidth=1)
    ratios.set(xlabel="row length", ylabel="the fastest peer's time over ours", yscale="log")
    ratios.set_xscale("log", base=2)
    ratios.set_yticks((1, 2, 5, 10, 20), ("1x", "2x", "5x", "10x", "20x"))
    for axes in (times, ratios):
        axes.grid(alpha=0.3)
    figure.savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
