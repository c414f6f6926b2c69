import grpc
import pytest

from tests.support.served import Served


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
