"""Each kind of call, at each stage, meets each way of ending early. The budget must return to zero."""

import tempfile
import time

import pytest
from grpc import StatusCode
from sortwire.v1 import buffers_pb2, data_pb2

from tests.support.served import (
    SERVING,
    WAITS_AT_THE_GATE,
    OpenCall,
    Relay,
    chunk,
    eventually,
    header,
    sort_of_zeros,
)

MIB = 1 << 20
LANES = 4
NO_WAIT = [("sortwire-max-wait-ms", "0")]


def open_buffer(channel, **options):
    request = buffers_pb2.OpenBufferRequest(open=buffers_pb2.BufferSpec(size_bytes=32 * MIB))
    return OpenCall(channel, "OpenBuffer", request, **options)


class Scene:
    """A server with one call held at a stage. Other calls, on a connection of their own, set that up."""

    def __init__(self, server, direct, kind):
        self.server, self.direct, self.kind = server, direct, kind
        self.others = []
        if kind.endswith("queued"):
            self.others = [OpenCall(direct, "Sort", sort_of_zeros(WAITS_AT_THE_GATE)) for _ in range(LANES)]
            eventually(lambda: server.metrics()["calls_in_progress"] == LANES)
            time.sleep(0.1)
        if kind.startswith("buffer"):
            self.others = [open_buffer(direct)]
            self.buffer_id = buffers_pb2.OpenBufferResponse.FromString(self.others[0].read()).lease.buffer_id
        self.baseline = self.state()

    def state(self):
        metrics = self.server.metrics()
        queued = sum(value for name, value in metrics.items() if name.startswith("queue_depth"))
        return metrics["calls_in_progress"], queued, metrics['memory_in_use_bytes{pool="host"}']

    def start(self, channel, **options):
        def call(method, *messages):
            return OpenCall(channel, method, *messages, **options)

        match self.kind:
            case "unary unsent":
                return call("Argsort")
            case "unary queued" | "unary running":
                return call("Sort", sort_of_zeros(WAITS_AT_THE_GATE)).close()
            case "stream sending":
                return call("StreamSort", header(MIB, 8), chunk(MIB))
            case "stream queued" | "stream running":
                return call("StreamSort", header(WAITS_AT_THE_GATE), chunk(WAITS_AT_THE_GATE)).close()
            case "stream unread":
                return call("StreamSort", header(MIB, 8), *[chunk(MIB)] * 8).close()
            case "lease":
                return open_buffer(channel, **options)
            case "buffer write":
                return call(
                    "WriteBuffer", buffers_pb2.WriteBufferRequest(buffer_id=self.buffer_id, data=b"x")
                )
            case "buffer read":
                whole = data_pb2.BufferRange(buffer_id=self.buffer_id, length=32 * MIB)
                return call("ReadBuffer", buffers_pb2.ReadBufferRequest(range=whole)).close()
            case "reflection":
                return call("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
            case "watch":
                return call("/grpc.health.v1.Health/Watch", b"").close()

    def hold(self, channel, **options):
        call = self.start(channel, **options)
        calls, _, memory = self.baseline
        held = (calls + 1, self.kind.endswith("queued"), self.kind not in HOLD_NO_MEMORY)
        eventually(lambda: (*(state := self.state())[:2], state[2] > memory) == held)
        time.sleep(0.1)
        return call

    def check_all_returns(self, gate):
        if self.kind.endswith("running"):
            eventually(lambda: self.state()[0] == 0)
            assert self.state()[2] > 0, "the memory was released while a worker still used it"
        else:
            eventually(lambda: self.state() == self.baseline)
        gate.unlink()
        assert all(other.close().status() == StatusCode.OK for other in self.others)
        eventually(lambda: self.state() == (0, 0, 0))


HOLD_NO_MEMORY = ["unary unsent", "buffer read", "reflection", "watch"]
AWAIT_THE_SERVER = ["unary queued", "unary running", "stream queued", "stream running"]
KINDS = [*AWAIT_THE_SERVER, "stream sending", "stream unread", "lease", "buffer write", *HOLD_NO_MEMORY]


@pytest.fixture
def set_scene(serve, connect, device):
    def make(kind, *flags):
        server = serve("--devices", device, *flags, faulty=True)
        return Scene(server, connect(server.address), kind)

    return make


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ending", ["cancel", "deadline", "disconnect"])
def test_a_call_that_its_client_ends(set_scene, connect, gate, kind, ending):
    scene = set_scene(kind)
    relay = Relay(scene.server.address)
    held = scene.hold(connect(relay.address), timeout=2 if ending == "deadline" else None)
    if ending == "cancel":
        held.call.cancel()
    if ending == "disconnect":
        relay.cut()
    scene.check_all_returns(gate)
    assert held.status() != StatusCode.OK


@pytest.mark.parametrize("kind", KINDS)
def test_a_call_past_the_limit_is_refused_and_harms_no_other(set_scene, gate, kind):
    scene = set_scene(kind, "--max-calls", 6)
    held = scene.hold(scene.direct)
    fillers = [OpenCall(scene.direct, "StreamSort") for _ in range(7)]
    eventually(lambda: scene.state()[0] == 6 + (kind == "watch"))
    late = scene.start(scene.direct)
    if kind == "watch":
        assert late.read() == SERVING
    else:
        assert late.status() == StatusCode.UNAVAILABLE
        assert "--max-calls is 6" in late.call.details()
    assert not held.call.done()
    for call in (held, late, *fillers):
        call.call.cancel()
    scene.check_all_returns(gate)


@pytest.mark.parametrize("kind", ["unary running", "stream sending", "lease", "buffer write"])
def test_a_call_that_finds_no_memory_and_may_not_wait_is_refused(set_scene, gate, kind):
    scene = set_scene(kind, "--host-memory", "96MiB")
    fillers = []
    for length in (4 * MIB, MIB // 4, MIB // 64):
        while not fillers or not fillers[-1].call.done():
            before = scene.server.memory_in_use()
            fillers.append(OpenCall(scene.direct, "StreamSort", header(length), metadata=NO_WAIT))
            fillers[-1].call.add_done_callback(lambda _: None)
            eventually(lambda before=before: fillers[-1].call.done() or scene.server.memory_in_use() > before)
        assert fillers.pop().status() == StatusCode.UNAVAILABLE
    assert scene.start(scene.direct, metadata=NO_WAIT).status() == StatusCode.UNAVAILABLE
    assert scene.server.memory_in_use() <= 96 * MIB
    for call in fillers + scene.others:
        call.call.cancel()
    eventually(lambda: scene.state() == (0, 0, 0))


@pytest.mark.parametrize("kind", KINDS)
def test_a_call_that_outlasts_the_grace_period(set_scene, gate, kind):
    scene = set_scene(kind, "--grace-period", 0.1)
    held = scene.hold(scene.direct)
    scene.server.process.terminate()
    eventually(lambda: scene.server.find_in_log("ending the calls"))
    gate.unlink()
    assert held.status() == StatusCode.UNAVAILABLE
    assert scene.server.stop() == 0
    assert scene.server.find_in_log("stopped, with 0 B")


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {*AWAIT_THE_SERVER, "lease", "watch"}))
def test_a_client_that_stalls_is_cut_off(set_scene, gate, kind):
    scene = set_scene(kind, "--idle-timeout", 1.5)
    held = scene.hold(scene.direct)
    scene.check_all_returns(gate)
    is_reading = kind in ("stream unread", "buffer read")
    assert held.status() == (StatusCode.CANCELLED if is_reading else StatusCode.DEADLINE_EXCEEDED)
    eventually(lambda: scene.server.find_in_log("the client was too slow"))


def test_waiting_for_the_server_is_not_idling(serve, connect, gate):
    channel = connect(serve("--idle-timeout", 1, faulty=True).address)
    calls = [OpenCall(channel, "Sort", sort_of_zeros(WAITS_AT_THE_GATE)) for _ in range(LANES + 1)]
    calls += [OpenCall(channel, "StreamSort", header(WAITS_AT_THE_GATE), chunk(WAITS_AT_THE_GATE))]
    calls += [open_buffer(channel)]
    time.sleep(2.5)
    gate.unlink()
    assert {call.close().status() for call in calls} == {StatusCode.OK}


@pytest.mark.parametrize(("step", "status"), [(100, StatusCode.DEADLINE_EXCEEDED), (MIB, StatusCode.OK)])
def test_a_trickle_is_cut_off_and_a_slow_stream_is_not(serve, connect, step, status):
    server = serve("--idle-timeout", 1)
    stream = OpenCall(connect(server.address), "StreamSort", header(12 * step))
    for _ in range(12):
        stream.send(chunk(step))
        time.sleep(0.2)
    assert stream.close().status() == status
    assert server.memory_in_use() == 0


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_a_client_frozen_with_its_socket_full_is_cut_off(serve, connect, gate, listen):
    with tempfile.TemporaryDirectory() as folder:
        server = serve("--listen", listen.format(folder), "--idle-timeout", 2, faulty=True)
        relay = Relay(server.address)
        rows = [chunk(WAITS_AT_THE_GATE)] * 800
        stream = OpenCall(
            connect(relay.address, 64 * MIB), "StreamSort", header(WAITS_AT_THE_GATE, 800), *rows
        )
        stream.close()
        # Its four slabs are then all in.
        eventually(lambda: server.metrics()['queue_depth{device="cpu"}'] == 1)
        relay.freeze()
        gate.unlink()
        eventually(lambda: server.memory_in_use() == 0)
        assert server.stop() == 0
        relay.cut()
