"""All that these tests need of the repository is a build, which SORTWIRE_BUILD_DIR names."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest

SECONDS = 300


@pytest.fixture(scope="session")
def build():
    named = os.environ.get("SORTWIRE_BUILD_DIR")
    return Path(named or Path(__file__).resolve().parents[3] / "build").resolve()


@pytest.fixture(scope="module", autouse=True)
def plain_environment(build):
    """The build's programs on the PATH, with none of the developer's settings or proxies."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if re.fullmatch(r"SORTWIRE_(?!REQUIRE_GPU).*|(?i:.*_proxy)", name):
                patch.delenv(name)
        patch.setenv("PATH", str(build / "bin"), prepend=os.pathsep)
        patch.setenv("SORTWIRE_BUILD_DIR", str(build))
        patch.setenv("SORTWIRE_LIBRARY", str(build / "lib/libsortwire.so.1"))
        patch.setenv("SORTWIRE_DEVICES", "cpu")
        patch.setenv("SORTWIRE_DEVICE_MEMORY", "256MiB")
        yield


@pytest.fixture(scope="session")
def run():
    """Runs a program, with further variables if given, and checks its exit status unless that is None."""

    def run(*command, stdin=b"", status=0, variables=(), cwd=None):
        command, env = list(map(str, command)), os.environ | {n: str(v) for n, v in dict(variables).items()}
        done = subprocess.run(command, input=stdin, capture_output=True, env=env, cwd=cwd, timeout=SECONDS)
        assert status in (None, done.returncode), (done.stdout + done.stderr).decode(errors="replace")
        return done

    return run


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (outcome := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.01)
        return outcome

    return wait


@pytest.fixture(scope="module")
def gpu(run):
    """Skips the test without a usable GPU, or fails it if one is required."""
    if run("sortwire-server", "--private", "--devices", "0", status=None).returncode != 0:
        (pytest.fail if os.environ.get("SORTWIRE_REQUIRE_GPU") == "1" else pytest.skip)("no usable GPU")


@pytest.fixture
def sockets():
    """A folder whose path is short enough for Unix sockets."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def secrets(run, tmp_path_factory):
    """A folder with a token, a CA, and the certificates that it signed for "server" and "client"."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("secrets")
    for name in ("ca", "server", "client"):
        command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2
            -subj /CN={name} -keyout {name}.key -out {name}.crt"""
        if name != "ca":
            command += f" -CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:{name}"
        run(*command.split(), cwd=folder)
    (folder / "token").write_text("open-sesame\n")
    return folder


class Server:
    """Listens on free ports of the loopback address, unless its flags or variables say otherwise."""

    def __init__(self, log, flags, variables):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.metrics_address = f"127.0.0.1:{free.getsockname()[1]}"
        env = {"SORTWIRE_LISTEN": "127.0.0.1:0", "SORTWIRE_METRICS_LISTEN": self.metrics_address}
        env = os.environ | env | {name: str(value) for name, value in dict(variables).items()}
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(["sortwire-server", *map(str, flags)], stderr=output, env=env)

    def addresses(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.findall(r'listening on ([^"\s]+)["\s]', self.log.read_text())

    def metrics(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics", timeout=SECONDS) as page:
            return page.read().decode()

    def calls(self, method):
        """How many calls of the method have ended with OK."""
        line = rf'^sortwire_calls_total(?=.*method="{method}")(?=.*status="OK").* (\S+)$'
        return sum(map(float, re.findall(line, self.metrics(), re.MULTILINE)))


@pytest.fixture(scope="module")
def serve(eventually, tmp_path_factory):
    servers = []

    def start(*flags, variables=()):
        servers.append(server := Server(tmp_path_factory.mktemp("server") / "log", flags, variables))
        server.address = eventually(server.addresses)[0]
        return server

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait(SECONDS)


@pytest.fixture(scope="module")
def server(serve):
    return serve()


@pytest.fixture(scope="module")
def secure(serve, secrets):
    """A server that wants mutual TLS and a token, and the settings that a client needs for it."""
    flags = ["--tls-cert", secrets / "server.crt", "--tls-key", secrets / "server.key"]
    server = serve(*flags, "--tls-client-ca", secrets / "ca.crt", "--token-file", secrets / "token")
    return server.address, {
        "tls_ca": secrets / "ca.crt",
        "tls_client_cert": secrets / "client.crt",
        "tls_client_key": secrets / "client.key",
        "tls_server_name": "server",
        "token_file": secrets / "token",
    }
