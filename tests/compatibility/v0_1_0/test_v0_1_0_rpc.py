"""A stock gRPC client. It runs with today's messages, and again with the release's own."""

import queue
import struct

import grpc
import pytest
from google.protobuf import json_format
from sortwire.v1 import buffers_pb2, data_pb2, service_pb2

KEYS = struct.pack("<3f", 3, 1, 2)
FLOATS = [{"data": {"floats": [3, 1, 2]}}]
RAW = {"data": {"raw": b"\3\1\2"}, "type": "KEY_TYPE_U8"}
NANS = {"data": {"doubles": [1, float("nan")]}, "direction": "DIRECTION_DESCENDING"}
# In the results, bytes are in base64 and 64-bit integers are text, as grpcurl prints them.
UNARY = [
    ("Sort", {"keys": FLOATS}, {"keys": [{"floats": [1, 2, 3]}]}),
    (
        "Sort",
        {"keys": [RAW], "values": [{"data": {"raw": b"ccaabb"}, "width": 2}]},
        {"keys": [{"raw": "AQID"}], "values": [{"raw": "YWFiYmNj"}]},
    ),
    (
        "Sort",
        {"keys": FLOATS, "outputs": {"keys": False, "indices": True, "index_type": "INDEX_TYPE_I64"}},
        {"indices": {"int64s": ["1", "2", "0"]}},
    ),
    ("Argsort", {"keys": FLOATS}, {"indices": {"uint32s": [1, 2, 0]}}),
    ("Argsort", {"keys": [NANS | {"nan_order": "NAN_ORDER_GREATEST"}]}, {"indices": {"uint32s": [1, 0]}}),
    (
        "TopK",
        {"keys": [{"data": {"int64s": [1, 2, 4, 3]}}], "row_length": 2, "k": 1},
        {"keys": [{"int64s": ["2", "4"]}], "indices": {"uint32s": [1, 0]}},
    ),
    (
        "TopK",
        {"keys": FLOATS, "row_offsets": {"uint64s": [0, 1, 3]}, "row_k": {"uint64s": [0, 1]}},
        {"keys": [{"floats": [2]}], "indices": {"uint32s": [1]}, "row_offsets": {"uint64s": ["0", "0", "1"]}},
    ),
]


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.address) as channel:
        yield channel


def call(channel, method, requests):
    """Sends the requests, given as their fields, and returns an iterator over the replies."""
    messages = buffers_pb2 if method.endswith("Buffer") else service_pb2
    request, response = getattr(messages, f"{method}Request"), getattr(messages, f"{method}Response")
    stub = channel.stream_stream(f"/sortwire.v1.SortService/{method}", None, response.FromString)
    return stub((request(**fields).SerializeToString() for fields in requests), timeout=60)


def status_of(channel, method, request):
    with pytest.raises(grpc.RpcError) as refusal:
        list(call(channel, method, [request]))
    return refusal.value.code().name


@pytest.mark.parametrize(("method", "fields", "expected"), UNARY)
def test_unary_calls(channel, method, fields, expected):
    [reply] = call(channel, method, [fields])
    assert json_format.MessageToDict(reply.result, preserving_proto_field_name=True) == expected
    assert reply.report.devices == ["cpu"]


def test_stream_sort(channel):
    header = {"argsort": {"keys": [{"data": {"streamed_bytes": 12}, "type": data_pb2.KEY_TYPE_F32}]}}
    chunks = [{"chunk": {"array": data_pb2.ARRAY_KIND_KEYS, "data": part}} for part in (KEYS[:5], KEYS[5:])]
    first, *middle, last = call(channel, "StreamSort", [header, *chunks])
    assert first.header.indices.streamed_bytes == 12
    assert {reply.chunk.array for reply in middle} == {data_pb2.ARRAY_KIND_INDICES}
    assert b"".join(reply.chunk.data for reply in middle) == struct.pack("<3I", 1, 2, 0)
    assert last.summary.devices == ["cpu"]


def test_buffers(channel):
    outbox = queue.SimpleQueue()
    outbox.put({"open": {"size_bytes": 24, "kind": buffers_pb2.BUFFER_KIND_REMOTE}})
    replies = call(channel, "OpenBuffer", iter(outbox.get, None))
    try:
        lease = next(replies).lease
        assert lease.heartbeat_interval.ToNanoseconds() > 0
        for _ in range(2):
            outbox.put({"heartbeat": {}})
            assert next(replies).HasField("heartbeat")
        source, target, beyond = (
            {"buffer_id": lease.buffer_id, "offset": n, "length": 12} for n in (0, 12, 24)
        )
        list(call(channel, "WriteBuffer", [{"buffer_id": lease.buffer_id, "offset": 0, "data": KEYS}]))
        keys = {"data": {"buffer": source}, "type": "KEY_TYPE_F32", "destination": target}
        list(call(channel, "Sort", [{"keys": [keys]}]))
        parts = call(channel, "ReadBuffer", [{"range": target}])
        assert b"".join(part.data for part in parts) == struct.pack("<3f", 1, 2, 3)
        assert status_of(channel, "ReadBuffer", {"range": beyond}) == "OUT_OF_RANGE"
    finally:
        outbox.put(None)
    list(replies)
    assert status_of(channel, "ReadBuffer", {"range": target}) == "NOT_FOUND"


def test_a_malformed_request(channel):
    assert status_of(channel, "Sort", {"keys": [RAW | {"type": "KEY_TYPE_F32"}]}) == "INVALID_ARGUMENT"


def test_server_info(channel):
    [info] = call(channel, "GetServerInfo", [{}])
    assert info.version
    assert info.max_message_bytes >= 4 << 20
    assert ([device.name for device in info.devices], info.shared_socket) == (["cpu"], "")


@pytest.mark.parametrize("service", [b"", b"readiness", b"liveness", b"sortwire.v1.SortService"])
def test_health(channel, service):
    check = channel.unary_unary("/grpc.health.v1.Health/Check")
    request = b"\n%c%s" % (len(service), service)
    assert check(request, timeout=60) == b"\x08\x01"  # SERVING
