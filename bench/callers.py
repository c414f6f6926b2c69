"""Counts the calls that 32 callers complete each second over TCP, beside a peer in the same run."""

import json
import subprocess

from bench.programs import SECONDS, Server, echo, server, show

CALLERS = 32


def rate_of(target: Server, clients: int, shape: str, *flags: str) -> float:
    """Each client is a process."""
    command = target.command(shape, "--concurrency", str(CALLERS // clients), *flags, seconds=2 * SECONDS)
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(clients)
    ]
    return sum(float(json.loads(process.communicate()[0])["calls_per_second"]) for process in processes)


def best_echo(size: int) -> tuple[float, str]:
    ways = [("sync", "unary"), ("callback", "unary")] if size < 4 << 20 else []
    ways += [("sync", "stream")] if size >= 1 << 20 else []
    return max(
        (
            echo(size, connections, CALLERS, api, call, SECONDS / 2)["calls_per_second"],
            f"echo, {api} {call} on {connections}",
        )
        for api, call in ways
        for connections in (8, CALLERS)
    )


def main() -> None:
    with server() as tcp:
        for name, *job in (("argsort", "16384"), ("argsort", "65536"), ("top-50", "128256", "--op", "topk")):
            show(
                f"{name} of {job[0]}, one client",
                rate_of(tcp, 1, *job),
                rate_of(tcp, 8, *job),
                "8 clients",
                "calls/s",
            )
        for kibibytes in (4, 16, 64, 256, 1024, 4096):
            show(
                f"argsort of {kibibytes} KiB",
                rate_of(tcp, 1, str(256 * kibibytes)),
                *best_echo(kibibytes << 10),
                "calls/s",
            )


if __name__ == "__main__":
    main()
