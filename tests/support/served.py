"""A running server as an operator sees it, and a stock client's calls to it."""

import contextlib
import os
import queue
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.request

import grpc
from sortwire.v1 import data_pb2, service_pb2

# Row lengths that sortwire-faulty-server acts on.
BREAKS_THE_DEVICE, FINDS_NO_MEMORY, WAITS_AT_THE_GATE = 66_601, 66_602, 66_603
# Short enough to run on the thread that received it.
HOLDS_A_CALL_THREAD = 3603
SERVICE = "/sortwire.v1.SortService/"
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return outcome


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextlib.contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def replace_file(path, contents):
    path.with_suffix(".new").write_bytes(contents)
    path.with_suffix(".new").replace(path)


class Served:
    def __init__(self, program, *flags, environment=None):
        defaults = {
            "SORTWIRE_LISTEN": "127.0.0.1:0",
            "SORTWIRE_HEALTH_LISTEN": "127.0.0.1:0",
            "SORTWIRE_METRICS_LISTEN": "127.0.0.1:0",
            "SORTWIRE_DEVICES": "cpu",
            "SORTWIRE_DEVICE_MEMORY": "1GiB",
        }
        self.process = subprocess.Popen(
            [program, *map(str, flags)],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | defaults | (environment or {}),
        )
        self.log = []
        self._reader = threading.Thread(target=lambda: any(map(self.log.append, self.process.stderr)))
        self._reader.start()

        def addresses():
            starts = ("listening on", "answering probes on", "serving metrics at")
            return [self.find_in_log(f'(?<={words} )[^"\\s]+') for words in starts]

        eventually(lambda: all(addresses()[:2]) or not self._reader.is_alive(), 60)
        assert all(addresses()[:2]), self.log
        self.address, self.probe_address, self.metrics_url = addresses()

    def find_in_log(self, pattern):
        return next((found[0] for line in self.log if (found := re.search(pattern, line))), None)

    def stop(self):
        """Returns the exit status."""
        self.process.terminate()
        status = self.process.wait(60)
        self._reader.join()
        self.process.stderr.close()
        return status

    def metrics(self):
        return read_metrics(self.metrics_url)

    def settle(self):
        """Waits until every call is in the metrics. One ends, and is counted, after its reply has left."""
        eventually(lambda: self.metrics()["calls_in_progress"] == 0)

    def memory_in_use(self):
        return self.metrics()['memory_in_use_bytes{pool="host"}']

    def health(self, service=""):
        with grpc.insecure_channel(self.probe_address) as channel:
            return check_health(channel, service)


def read_metrics(url):
    with urllib.request.urlopen(url, timeout=30) as page:
        samples = [line.rpartition(" ") for line in page.read().decode().splitlines() if line[0] != "#"]
    return {name.removeprefix("sortwire_"): float(value) for name, _, value in samples}


def check_health(channel, service=""):
    request = b"\n%c%s" % (len(service), service.encode())
    return channel.unary_unary("/grpc.health.v1.Health/Check")(request, timeout=30)


class OpenCall:
    """Any method, as a stream that sends what it is told to and reads when it is told to."""

    def __init__(self, channel, method, *messages, **options):
        self._outbox = queue.SimpleQueue()
        path = method if method.startswith("/") else SERVICE + method
        self.call = channel.stream_stream(path)(iter(self._outbox.get, None), **options)
        self.call.add_callback(self.close)
        self.send(*messages)

    def send(self, *messages):
        for message in messages:
            self._outbox.put(message if isinstance(message, bytes) else message.SerializeToString())

    def close(self):
        self._outbox.put(None)
        return self

    def read(self):
        return next(self.call)

    def status(self):
        """Reads to the end."""
        with contextlib.suppress(grpc.RpcError):
            for _ in self.call:
                pass
        return self.call.code()


def sort_of_zeros(length):
    keys = data_pb2.KeyColumn(type=data_pb2.KEY_TYPE_U8, data=data_pb2.Array(raw=bytes(length)))
    return service_pb2.SortRequest(keys=[keys])


def header(length, rows=1):
    keys = data_pb2.KeyColumn(type=data_pb2.KEY_TYPE_U8, data=data_pb2.Array(streamed_bytes=rows * length))
    return service_pb2.StreamSortRequest(sort=service_pb2.SortRequest(keys=[keys], row_length=length))


def chunk(length):
    return service_pb2.StreamSortRequest(
        chunk=data_pb2.Chunk(array=data_pb2.ARRAY_KIND_KEYS, data=bytes(length))
    )


def hold_memory(server, channel, length=5 << 18, **options):
    """Starts a sort of u64 that sends no keys. It takes some 50 MiB by default."""
    before, request = server.memory_in_use(), header(length)
    request.sort.keys[0].type, request.sort.keys[0].data.streamed_bytes = data_pb2.KEY_TYPE_U64, 8 * length
    call = OpenCall(channel, "StreamSort", request, **options)
    eventually(lambda: server.memory_in_use() > before)
    return call


class Relay:
    """Carries connections, until they are frozen or cut. It listens on the server's kind of socket."""

    def __init__(self, address):
        if address.startswith("unix:"):
            self._target = address[5:]
            self._listener = socket.create_server(address[5:] + "-relay", family=socket.AF_UNIX)
            self.address = address + "-relay"
        else:
            self._target = ("127.0.0.1", int(address.rpartition(":")[2]))
            self._listener = socket.create_server(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._is_frozen = False
        self._sockets = []
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket(self._listener.family)
                far.connect(self._target)
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and not self._is_frozen:
                target.sendall(data)
        if not self._is_frozen:
            self.cut([source, target])

    def freeze(self):
        self._is_frozen = True

    def cut(self, sockets=None):
        for end in sockets or list(self._sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def buffer_bytes(server):
    return server.metrics()['memory_in_use_bytes{pool="buffers"}']


def calls_of(server, method):
    return sum(
        n for name, n in server.metrics().items() if name.startswith(f'calls_total{{method="{method}"')
    )
