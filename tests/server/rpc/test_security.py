"""TLS, mutual TLS and tokens, from all three clients. The CLI stands for the C++ one."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
import sortwire
from grpc import StatusCode
from sortwire.v1 import data_pb2, service_pb2

from tests.support.certificates import make_certificates
from tests.support.served import (
    NOT_SERVING,
    SERVING,
    OpenCall,
    check_health,
    eventually,
    replace_file,
    sort_of_zeros,
)

TOKEN, OTHER = "s3cret-t0ken-for-tests", "an0ther-t0ken-for-tests"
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
    def start(*flags, token_file=files / "token"):
        tls = ["--tls-cert", files / "server.crt", "--tls-key", files / "server.key"]
        return serve(*tls, "--token-file", token_file, *flags)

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
    server.settle()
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
    (files / "several").write_bytes(f"\ufeff{OTHER} # Old.\r\n\r\n  shop\t{TOKEN}\t\r\n".encode())
    (files / "padded").write_bytes(f"\ufeff# Ours.\r\n\r\n shop {TOKEN} #1\r\nunused".encode())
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
    (new / "token").write_text(f"{OTHER}\n{TOKEN}\n")
    mount(live, files)
    tls = ["--tls-cert", live / "server.crt", "--tls-key", live / "server.key"]
    server = serve(*tls, "--tls-client-ca", live / "ca.crt", "--token-file", live / "token")
    with client_of(files) as old:
        assert old.sort([2, 1]) == [1, 2]
        mount(live, new)
        assert client_of(new).sort([2, 1]) == old.sort([2, 1]) == [1, 2]
        with pytest.raises(sortwire.UnavailableError):
            client_of(files).sort([2, 1])

        # Halfway through a rotation by hand: a key that is not the certificate's.
        (new / "server.key").write_bytes((files / "server.key").read_bytes())
        eventually(lambda: server.metrics()['reload_failing{file="tls-cert"}'])
        eventually(lambda: server.find_in_log("keeping the old certificate"))
        replace_file(new / "token", OTHER.encode())
        assert client_of(new).sort([2, 1]) == [1, 2]
        with pytest.raises(sortwire.UnauthenticatedError):
            eventually(lambda: not old.sort([2, 1]))


def status_with(token, channel):
    return OpenCall(channel, "GetServerInfo", b"", metadata=[("authorization", f"Bearer {token}")]).status()


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("", [], []),
        (None, [], []),
        (f"# {TOKEN}\n#\n{OTHER}\n", [OTHER], ["#"]),
        (f"short\nthree words here\n\xe9{TOKEN}\n{OTHER}\n", [OTHER], ["short", "here"]),
        ("x" * (1 << 20), [], []),
    ],
    ids=["empty", "missing", "comments", "bad lines", "huge"],
)
def test_a_removed_token_stops_working_whatever_the_file_holds(serve, connect, tmp_path, text, good, bad):
    (path := tmp_path / "token").write_text(TOKEN)
    server = serve("--token-file", path)
    channel, bearer = connect(server.address), [("authorization", f"Bearer {TOKEN}")]
    lease = OpenCall(channel, "OpenBuffer", b"\n\x02\x08\x01", metadata=bearer)
    lease.read()
    path.unlink() if text is None else replace_file(path, text.encode())
    assert lease.status() == StatusCode.UNAVAILABLE
    assert {status_with(token, channel) for token in (TOKEN, *bad)} == {StatusCode.UNAUTHENTICATED}
    assert all(status_with(token, channel) == StatusCode.OK for token in good)
    is_faulty = "#" not in (text or "")
    eventually(lambda: server.metrics()['reload_failing{file="token-file"}'] == is_faulty)
    eventually(lambda: bool(server.find_in_log("error --token-file")) == is_faulty)
    replace_file(path, TOKEN.encode())
    assert status_with(TOKEN, channel) == StatusCode.OK
    eventually(lambda: server.metrics()['reload_failing{file="token-file"}'] == 0)


@pytest.mark.parametrize("new_ca", ["stranger.crt", "server.key", None])
def test_a_removed_ca_is_not_trusted_while_the_certificate_is_bad(serve, tmp_path, new_ca):
    def is_admitted():
        credentials = sortwire.Credentials(
            tls_ca=files / "ca.crt", tls_client_cert=files / "client.crt", tls_client_key=files / "client.key"
        )
        with sortwire.Client(server.address, credentials=credentials, max_attempts=1) as client:
            with contextlib.suppress(sortwire.UnavailableError):
                return client.sort([2, 1]) == [1, 2]
            return False

    files = make_certificates(tmp_path)
    trusted = Path(shutil.copy(files / "ca.crt", files / "trusted"))
    server = serve(
        "--tls-cert", files / "server.crt", "--tls-key", files / "server.key", "--tls-client-ca", trusted
    )
    (files / "server.crt").write_bytes((files / "server.crt").read_bytes()[:200])
    assert is_admitted()
    trusted.write_bytes((files / new_ca).read_bytes() if new_ca else b"")
    assert not is_admitted()
    shutil.copy(files / "ca.crt", trusted)
    assert is_admitted()


def test_a_certificates_expiry_is_logged_and_measured(serve, files, tmp_path):
    flags = ["--tls-key", files / "server.key", "--tls-cert"]
    server = serve(*flags, files / "server.crt")
    days_left = (
        server.metrics()['certificate_expiry_timestamp_seconds{file="tls-cert"}'] - time.time()
    ) / 86400
    assert 1.9 < days_left <= 2
    assert server.find_in_log("warning --tls-cert: a certificate expires at 20")
    command = ["openssl", "x509", "-in", files / "server.crt", "-signkey", files / "server.key", "-days", "0"]
    subprocess.run([*command, "-out", tmp_path / "old.crt"], check=True, capture_output=True)
    assert serve(*flags, tmp_path / "old.crt").find_in_log("error --tls-cert: a certificate expired at 20")


@pytest.mark.parametrize(("line", "name"), [(f"shop {TOKEN}", "shop"), (TOKEN, "CN=client")])
def test_a_clients_name_labels_its_calls_and_bytes(secure, files, tmp_path, line, name):
    (token := tmp_path / "token").write_text(line)
    server = secure("--tls-client-ca", files / "ca.crt", "--log-level", "debug", token_file=token)
    identity = {"tls_client_cert": files / "client.crt", "tls_client_key": files / "client.key"}
    credentials = sortwire.Credentials(tls_ca=files / "ca.crt", token_file=token, **identity)
    with sortwire.Client(server.address, credentials=credentials) as client:
        client.topk(np.zeros(1000, "f4"), 100, index_dtype="u4")
    eventually(lambda: server.find_in_log(f'client="{name}" method="TopK"'))
    metrics = server.metrics()
    assert metrics[f'calls_total{{client="{name}",method="TopK",status="OK"}}'] == 1
    assert metrics[f'calls_total{{client="{name}",method="Sort",status="INTERNAL"}}'] == 0
    assert 4000 < metrics[f'received_bytes_total{{client="{name}"}}'] < 4100
    assert 800 < metrics[f'sent_bytes_total{{client="{name}"}}'] < 900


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
        ("Sort", bad_buffer, [token, ("x-request-id", 'a" forged="b'), ("traceparent", "00-forged" * 9)]),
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
