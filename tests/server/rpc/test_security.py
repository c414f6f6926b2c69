"""TLS, mutual TLS and tokens, from all three clients. The CLI stands for the C++ one."""

import asyncio
import json
import os
import re
import subprocess

import grpc
import numpy as np
import pytest
import sortwire
from grpc import StatusCode
from sortwire.v1 import data_pb2, service_pb2

from tests.support.certificates import make_certificates
from tests.support.served import NOT_SERVING, SERVING, OpenCall, check_health, eventually, sort_of_zeros

TOKEN = "s3cret-t0ken"
GUARDED = [
    *(method.name for method in service_pb2.DESCRIPTOR.services_by_name["SortService"].methods),
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    "/no.such/Method",
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = make_certificates(tmp_path_factory.mktemp("credentials"))
    (folder / "token").write_text(f"{TOKEN}\n")
    (folder / "wrong").write_text(TOKEN[:-1])
    return folder


@pytest.fixture
def secure(serve, files):
    def start(*flags):
        tls = ["--tls-cert", files / "server.crt", "--tls-key", files / "server.key"]
        return serve(*tls, "--token-file", files / "token", *flags)

    return start


@pytest.fixture(params=["cli", "python", "asyncio"])
def failure_of(request, cli, files):
    """Sorts with some credentials. Returns the error's message, or None for a right result."""

    def attempt(address, count=10, **names):
        settings = {key: name if key == "tls_server_name" else files / name for key, name in names.items()}
        if request.param == "cli":
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
            try:
                cli("bench", "--server", address, "--shape", count, "--duration", 0, *flags)
            except AssertionError as error:
                return str(error)
            return None

        options = {"credentials": sortwire.Credentials(**settings), "max_attempts": 1}
        keys = np.arange(count)[::-1]

        async def awaited():
            async with sortwire.AsyncClient(address, **options) as client:
                return await client.argsort(keys)

        try:
            with sortwire.Client(address, **options) as client:
                order = client.argsort(keys) if request.param == "python" else asyncio.run(awaited())
        except (sortwire.UnauthenticatedError, sortwire.UnavailableError) as error:
            return str(error)
        assert np.array_equal(order, keys)
        return None

    return attempt


def test_every_transport_works_with_tls_and_a_token(secure, failure_of):
    server = secure()
    for count in (10, 300_000, 2_000_000):
        assert failure_of(server.address, count, tls_ca="ca.crt", token_file="token") is None
    called = " ".join(name for name, count in server.metrics().items() if count)
    assert all(
        f'method="{name}",status="OK"' in called for name in ("StreamSort", "WriteBuffer", "ReadBuffer")
    )
    assert "UNAUTHENTICATED" not in called


def test_a_client_needs_the_token_and_to_trust_the_server(secure, failure_of):
    address = secure().address
    assert "needs a bearer token" in failure_of(address, tls_ca="ca.crt")
    assert "is not one of this server's" in failure_of(address, tls_ca="ca.crt", token_file="wrong")
    assert "TLS" in failure_of(address, token_file="token")
    assert "not available" in failure_of(address, tls_ca="stranger.crt", token_file="token")
    assert "not available" in failure_of(
        address, tls_ca="ca.crt", tls_server_name="other", token_file="token"
    )
    assert failure_of(address, tls_ca="ca.crt", tls_server_name="server", token_file="token") is None


def test_mutual_tls_admits_only_certificates_of_its_ca(secure, files, failure_of):
    def as_holder_of(name):
        identity = {"tls_client_cert": f"{name}.crt", "tls_client_key": f"{name}.key"} if name else {}
        return failure_of(address, tls_ca="ca.crt", token_file="token", **identity)

    address = secure("--tls-client-ca", files / "ca.crt").address
    assert as_holder_of("client") is None
    assert "not available" in as_holder_of("stranger")
    assert "not available" in as_holder_of(None)


def test_the_token_covers_everything_but_health(serve, connect, files):
    channel = connect(serve("--token-file", files / "token").address)
    for method in GUARDED:
        for value in (None, "", "Bearer ", TOKEN, f"Bearer {TOKEN * 2}", f"Basic  {TOKEN}"):
            metadata = [] if value is None else [("authorization", value)]
            assert OpenCall(channel, method, b"", metadata=metadata).status() == StatusCode.UNAUTHENTICATED
    assert check_health(channel) == SERVING
    allowed = OpenCall(channel, "GetServerInfo", b"", metadata=[("authorization", f"bearer {TOKEN}")])
    assert allowed.status() == StatusCode.OK


def test_token_files_as_people_save_them(serve, files, failure_of):
    (files / "several").write_bytes(f"\ufeffold\r\n\r\n  {TOKEN}\t\r\n".encode())
    (files / "padded").write_bytes(f"\ufeff\r\n {TOKEN}\r\nunused".encode())
    address = serve("--token-file", files / "several").address
    assert failure_of(address, token_file="several") is None
    assert failure_of(address, token_file="padded") is None


def mount(folder, source):
    """As Kubernetes updates a Secret: each file is a link through one link, which is swapped."""
    folder.mkdir(exist_ok=True)
    (folder / "..new").symlink_to(source)
    (folder / "..new").replace(folder / "..data")
    for name in ("ca.crt", "server.crt", "server.key", "token"):
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")


def test_rotated_certificates_and_tokens_are_used_and_no_call_is_lost(serve, files, tmp_path):
    def client_of(folder):
        names = {"tls_ca": "ca.crt", "tls_client_cert": "client.crt", "tls_client_key": "client.key"}
        paths = {key: folder / name for key, name in names.items()}
        credentials = sortwire.Credentials(token_file=folder / "token", **paths)
        return sortwire.Client(server.address, credentials=credentials, max_attempts=1)

    live, new = tmp_path / "live", make_certificates(tmp_path / "new")
    (new / "token").write_text(f"fresh\n{TOKEN}\n")
    mount(live, files)
    tls = ["--tls-cert", live / "server.crt", "--tls-key", live / "server.key"]
    server = serve(*tls, "--tls-client-ca", live / "ca.crt", "--token-file", live / "token")
    with client_of(files) as old:
        assert old.sort([2, 1]) == [1, 2]
        mount(live, new)
        assert client_of(new).sort([2, 1]) == old.sort([2, 1]) == [1, 2]
        with pytest.raises(sortwire.UnavailableError):
            client_of(files).sort([2, 1])

        # Halfway through a rotation by hand: no token, and a key that is not the certificate's.
        (new / "token").write_text("")
        (new / "server.key").write_bytes((files / "server.key").read_bytes())
        eventually(lambda: old.sort([2, 1]) and server.find_in_log("keeping the old tokens"))
        (new / "token").write_text("fresh")
        assert client_of(new).sort([2, 1]) == [1, 2]
        with pytest.raises(sortwire.UnauthenticatedError):
            eventually(lambda: not old.sort([2, 1]))


def test_a_grpc_with_known_faults_gets_a_warning_beyond_loopback(serve, build):
    libraries = subprocess.check_output(["ldd", build / "bin/sortwire-server"], text=True)
    is_old = int(re.search(r"libgrpc\+\+\S*\.so\.1\.(\d+)", libraries)[1]) < 83
    assert bool(serve("--listen", "0.0.0.0:0").find_in_log("is built on gRPC")) == is_old
    assert not serve().find_in_log("is built on gRPC")


def test_the_environments_credentials_go_with_its_server_and_not_a_private_one(
    secure, files, cli, build, monkeypatch
):
    address = secure().address
    monkeypatch.setenv("SORTWIRE_TLS_CA", str(files / "ca.crt"))
    monkeypatch.setenv("SORTWIRE_TOKEN_FILE", str(files / "token"))
    monkeypatch.setenv("PATH", f"{build / 'bin'}:{os.environ['PATH']}")
    for server in ("", address):
        monkeypatch.setenv("SORTWIRE_SERVER", server)
        assert cli("sort", stdin=b"2\n1\n").stdout == b"1\n2\n"
        assert b"version" in cli("status").stdout
        with sortwire.Client() as client:
            assert client.sort([2, 1]) == [1, 2]


def test_probes_need_no_credentials_and_tell_liveness_from_readiness(secure, connect, files, build):
    def probe():
        command = [build / "bin/sortwire-server", "--probe", "--health-listen", server.probe_address]
        return subprocess.run(command, capture_output=True).returncode

    server = secure("--tls-client-ca", files / "ca.crt", "--drain-delay", 3)
    assert (server.health("liveness"), server.health("readiness"), probe()) == (SERVING, SERVING, 0)
    for method in GUARDED:
        call = OpenCall(
            connect(server.probe_address), method, metadata=[("authorization", f"Bearer {TOKEN}")]
        )
        assert call.status() == StatusCode.UNIMPLEMENTED
    server.process.terminate()
    eventually(lambda: server.health("readiness") == NOT_SERVING)
    assert (server.health("liveness"), server.health(""), probe()) == (SERVING, NOT_SERVING, 1)
    assert server.stop() == 0


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--listen 127.0.0.1:0", None),
        ("--listen 0.0.0.0:0", "has no authentication"),
        ("--listen 0.0.0.0:0 --tls-cert {0}/server.crt --tls-key {0}/server.key", "has no authentication"),
        ("--listen 0.0.0.0:0 --token-file {0}/token", "has no TLS"),
        (
            "--listen 0.0.0.0:0 --token-file {0}/token --tls-cert {0}/server.crt --tls-key {0}/server.key",
            None,
        ),
    ],
)
def test_an_address_that_is_open_to_the_network_gets_a_warning(serve, files, flags, warning):
    assert serve(*flags.format(files).split()).find_in_log(r"has no (authentication|TLS)") == warning


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_log_has_no_data_or_tokens_and_no_line_of_a_clients(serve, connect, files, log_format):
    server = serve("--token-file", files / "token", "--log-level", "debug", "--log-format", log_format)
    channel, token = connect(server.address), ("authorization", f"Bearer {TOKEN}")
    started = len(server.log)
    bad_offsets, bad_buffer = sort_of_zeros(4), sort_of_zeros(0)
    bad_offsets.row_offsets.uint64s.extend([0, 987654321, 4])
    bad_buffer.keys[0].data.buffer.CopyFrom(data_pb2.BufferRange(buffer_id="\nforged"))
    calls = [
        ("Sort", bad_offsets, [token, ("x-request-id", "order-17")]),
        ("Sort", bad_buffer, [token, ("x-request-id", 'a" forged="b')]),
        ("Sort", sort_of_zeros(4), [("authorization", f"Bearer {TOKEN}-forged")]),
        ("/forged/x", b"", [token]),
        ("/grpc.health.v1.Health/Check", b"\n\x07\nforged", []),
        ("/grpc.health.v1.Health/Check", b"\n\x02\xff\n", []),
    ]
    ids = []
    for method, message, metadata in calls:
        call = OpenCall(channel, method, message, metadata=metadata)
        assert call.status() != grpc.StatusCode.OK
        ids.append(dict(call.call.trailing_metadata())["x-request-id"])
    server.stop()
    assert ids[0] == "order-17"
    assert len(set(ids)) == len(calls)
    assert all(sum(request_id in line for line in server.log[started:]) == 1 for request_id in ids)
    assert not any(secret in "".join(server.log) for secret in (TOKEN, "987654321", "forged"))
    for line in server.log:
        assert (json.loads(line)["time"] if log_format == "json" else line.split()[0]).endswith("Z")


def test_what_grpc_logs_takes_the_servers_format(serve):
    server = serve("--log-format", "json", environment={"GRPC_TRACE": "no_such_tracer"})
    server.stop()
    messages = [json.loads(line)["message"] for line in server.log]
    assert any(text.startswith("gRPC: ") and "no_such_tracer" in text for text in messages)
