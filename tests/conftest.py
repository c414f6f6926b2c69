import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# A shell starts a background job with SIGINT ignored, and the tests' own processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("SORTWIRE_BUILD_DIR", ROOT / "build")).resolve()


@pytest.fixture(autouse=True)
def no_named_server(monkeypatch):
    monkeypatch.delenv("SORTWIRE_SERVER", raising=False)


@pytest.fixture
def cli(build, tmp_path):
    """Runs the CLI in an empty folder, and checks its exit status."""

    def run(*arguments, stdin=b"", status=0, **options):
        command = [build / "bin/sortwire", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path, timeout=300, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def gpu(build):
    """Skips the test without a usable GPU, or fails it if one is required."""
    command = [build / "bin/sortwire-server", "--private", "--devices", "0", "--device-memory", "1MiB"]
    probe = subprocess.run(command, input="", capture_output=True, text=True)
    if probe.returncode != 0:
        (pytest.fail if os.environ.get("SORTWIRE_REQUIRE_GPU") == "1" else pytest.skip)(probe.stderr.strip())


@pytest.fixture
def start_server(build):
    """Starts a server, and returns it with the address that it listens on."""
    servers = []

    def start(*flags):
        server = subprocess.Popen([build / "bin/sortwire-server", *flags], stderr=subprocess.PIPE, text=True)
        servers.append(server)
        for line in server.stderr:
            if "listening on " in line:
                return server, line.split()[-1]
        pytest.fail("the server did not start")

    yield start
    for server in servers:
        server.terminate()
        server.communicate(timeout=60)
