"""Times a row of four times a device's budget, beside the same with room to spare, and on the CPU."""

from bench.programs import server, show

KEYS = 2**30


def time_ms(devices: str, device_memory: int) -> float:
    with server(shares_memory=True, devices=devices, device_memory=device_memory) as local:
        figures = local.bench(str(KEYS), "--memory", "shared", seconds=5)
    print(f"{figures['calls']} calls on {figures['devices']}: {figures['mean_stage_ms']}")
    return float(figures["p50_ms"])


def main() -> None:
    ours = time_ms("0", KEYS)
    show("argsort 2^30 in 1 GiB of device memory", ours, time_ms("0", 40 * KEYS), "40 GiB")
    show("argsort 2^30 in 1 GiB of device memory", ours, time_ms("cpu", KEYS), "the CPU backend")


if __name__ == "__main__":
    main()
