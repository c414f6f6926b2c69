import contextlib
import re
import shutil
import subprocess
from pathlib import Path

import grpc
import pytest

from tests.support.served import SERVICE, Served, free_address, sort_of_zeros

ROOT = Path(__file__).parents[2]


@pytest.fixture
def gate(tmp_path):
    """While this file exists, the faulty server holds certain jobs in their workers."""
    (tmp_path / "gate").touch()
    return tmp_path / "gate"


@pytest.fixture
def serve(build, gate):
    servers = []

    def start(*flags, faulty=False, environment=None):
        program = build / "bin" / ("sortwire-faulty-server" if faulty else "sortwire-server")
        if faulty and not program.exists():
            pytest.skip("a wheel has no faulty server")
        servers.append(
            Served(program, *flags, environment={"SORTWIRE_TEST_GATE": gate} | (environment or {}))
        )
        return servers[-1]

    yield start
    gate.unlink(missing_ok=True)
    for server in servers:
        server.stop()


@pytest.fixture
def connect(serve):
    """Makes channels that each have a socket of their own, and that take only so much unread data."""
    channels = []

    def make(address, window=1 << 16):
        options = {"use_local_subchannel_pool": 1, "http2.bdp_probe": 0, "http2.lookahead_bytes": window}
        channels.append(grpc.insecure_channel(address, [(f"grpc.{k}", v) for k, v in options.items()]))
        return channels[-1]

    yield make
    for channel in channels:
        channel.close()


@pytest.fixture(params=["cpu", "0"], ids=["cpu", "gpu"])
def device(request):
    if request.param != "cpu":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def proxy(tmp_path):
    """Starts HAProxy as it is shipped, or nginx as the manual shows it, and returns its address."""
    with contextlib.ExitStack() as stack:

        def start(name, servers):
            front, first, second = free_address(), *(server.address for server in servers)
            flags = ["-db", "-f", ROOT / "docker/haproxy.cfg"]
            if name == "nginx":
                text = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)[1]
                text = text.replace("listen 50050", f"listen {front}")
                text = text.replace("gpu-1:50051", first).replace("gpu-2:50051", second)
                folders = "".join(
                    f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
                )
                (tmp_path / "conf").write_text(
                    f"pid pid; events {{}} http {{ access_log off; {folders} {text} }}"
                )
                flags = [
                    "-p",
                    tmp_path,
                    "-c",
                    "conf",
                    "-e",
                    "stderr",
                    "-g",
                    "daemon off; master_process off;",
                ]
            names = {"SORTWIRE_PROXY": front, "SORTWIRE_FIRST": first, "SORTWIRE_SECOND": second}
            process = subprocess.Popen([shutil.which(name) or f"/usr/sbin/{name}", *flags], env=names)
            stack.enter_context(process)
            stack.callback(process.kill)
            with grpc.insecure_channel(front) as channel:
                channel.unary_unary(SERVICE + "Sort")(
                    sort_of_zeros(9).SerializeToString(), wait_for_ready=True, timeout=30
                )
            return front

        yield start
