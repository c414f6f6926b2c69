import signal
import subprocess

import pytest

from tests.support.served import eventually


@pytest.fixture
def address(serve, device, tmp_path_factory):
    socket = tmp_path_factory.mktemp("s") / "shared"
    return serve("--devices", device, "--shared-socket", socket, "--lease-timeout", 2).address


@pytest.mark.parametrize(
    ("how", "flags"),
    [
        (signal.SIGKILL, ["--transport", "stream"]),
        (signal.SIGKILL, ["--transport", "remote"]),
        (signal.SIGKILL, ["--transport", "shared"]),
        (signal.SIGKILL, ["--memory", "uploaded"]),
        (signal.SIGKILL, ["--memory", "shared"]),
        (signal.SIGSTOP, ["--memory", "shared"]),
    ],
)
def test_memory_of_a_client_lost_in_mid_job_returns_to_the_budget(build, cli, address, how, flags):
    def is_idle():
        return b"host memory  0 B of" in cli("status", "--server", address).stdout

    job = ["bench", "--shape", "2x2000000", "--concurrency", "2", "--server", address]
    with subprocess.Popen(
        [build / "bin/sortwire", *job, "--duration", "60", *flags], stderr=subprocess.PIPE
    ) as client:
        try:
            assert b"measuring" in client.stderr.readline()
            eventually(lambda: not is_idle())
            assert client.poll() is None
            client.send_signal(how)
            eventually(is_idle)
        finally:
            client.kill()
    cli(*job, "--duration", "0", *flags)
