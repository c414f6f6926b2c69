"""A device's cache of remote buffers, as a stock client meets it."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from sortwire.v1 import buffers_pb2, data_pb2, service_pb2, service_pb2_grpc

from tests.support.served import WAITS_AT_THE_GATE, OpenCall, eventually

MIB = 1 << 20
NAME = "0123456789abcdef" * 2


@pytest.fixture(params=["small", "0,0"], ids=["stand_in", "gpu"])
def server(request, serve):
    if request.param != "small":
        request.getfixturevalue("gpu")
    return serve("--devices", request.param, "--device-memory", "64MiB", faulty=True)


class Buffer:
    def __init__(self, channel, size, name=""):
        self.stub = service_pb2_grpc.SortServiceStub(channel)
        self.lease = OpenCall(channel, "OpenBuffer")
        self.answer = self.ask(add=buffers_pb2.BufferSpec(size_bytes=size, name=name))
        self.id = self.answer.lease.buffer_id

    def ask(self, **part):
        self.lease.send(buffers_pb2.OpenBufferRequest(**part))
        return buffers_pb2.OpenBufferResponse.FromString(self.lease.read())

    def write(self, keys, first=0):
        data = np.asarray(keys, "u4").tobytes()
        self.stub.WriteBuffer(
            buffers_pb2.WriteBufferRequest(buffer_id=self.id, offset=4 * first + i, data=data[i : i + MIB])
            for i in range(0, len(data), MIB)
        )

    def range(self, count, first=0):
        return data_pb2.BufferRange(buffer_id=self.id, offset=4 * first, length=4 * count)

    def keys(self, count, first=0, **more):
        data = data_pb2.Array(buffer=self.range(count, first))
        return data_pb2.KeyColumn(type=data_pb2.KEY_TYPE_U32, data=data, **more)

    def best(self, count, first=0, **more):
        """The index of the largest key, and the report."""
        reply = self.stub.TopK(service_pb2.TopKRequest(keys=[self.keys(count, first, **more)], k=1))
        return int.from_bytes(reply.result.indices.raw, "little"), reply.report


def total(server, metric):
    return sum(value for name, value in server.metrics().items() if name.startswith(metric))


def test_keys_stay_on_the_device_until_they_are_written_to(server, connect):
    count = MIB
    buffer = Buffer(connect(server.address), 8 * count)
    buffer.write(np.arange(count))
    reports = [buffer.best(count)[1] for _ in range(3)]
    assert [report.cache_hit_bytes for report in reports] == [0, 4 * count, 4 * count]
    assert [report.cache_held_bytes for report in reports] == [4 * count] * 3
    assert total(server, "cache_bytes") == 4 * count
    hits = f'cache_lookups_total{{device="{reports[0].devices[0]}",result="hit"}}'
    assert server.metrics()[hits] == 2
    index, report = buffer.best(count // 2, first=8)
    assert (index, report.cache_hit_bytes) == (count // 2 - 1, 2 * count)

    buffer.write([7], first=count)
    assert buffer.best(count)[1].cache_hit_bytes == 4 * count
    buffer.write([count], first=5)
    assert total(server, "cache_bytes") == 0
    assert buffer.best(count)[0] == 5
    assert buffer.lease.close().status() == grpc.StatusCode.OK
    assert total(server, "cache_bytes") == 0


def test_a_jobs_result_replaces_the_copy_of_its_destination(server, connect):
    count = 100_000
    buffer = Buffer(connect(server.address), 8 * count)
    buffer.write(np.tile(np.arange(count)[::-1], 2))
    assert buffer.best(count, first=count)[0] == 0
    sorted_keys = buffer.keys(count, destination=buffer.range(count, first=count))
    buffer.stub.Sort(service_pb2.SortRequest(keys=[sorted_keys]))
    assert buffer.best(count, first=count)[0] == count - 1


def test_keys_with_nulls_are_cached_too(server, connect):
    count = 1 << 19
    buffer = Buffer(connect(server.address), 5 * count)
    buffer.write([*range(count), *[2**31 - 1] * (count // 32)])
    validity = data_pb2.Array(buffer=buffer.range(count // 32, first=count))
    buffer.best(count, validity=validity)
    index, report = buffer.best(count, validity=validity)
    assert (index, report.cache_hit_bytes) == (count - 2, 4 * count + count // 8)


def test_keys_that_do_not_fit_are_read_from_host_memory(server, connect):
    count = 20 * MIB
    buffer = Buffer(connect(server.address), 4 * count)
    buffer.write([1, 3, 2], first=count - 5)
    where = data_pb2.Condition(comparison=data_pb2.COMPARISON_LESS, constants=data_pb2.Array(int64s=[3]))
    filtered = buffer.stub.TopK(service_pb2.TopKRequest(keys=[buffer.keys(count)], k=1, where=[where]))
    assert int.from_bytes(filtered.result.indices.raw, "little") == count - 3
    index, report = buffer.best(count)
    assert (index, report.cache_held_bytes) == (count - 4, 0)


def test_a_job_goes_to_its_keys_unless_that_device_is_busy(server, connect, gate):
    buffer = Buffer(connect(server.address), 4 * WAITS_AT_THE_GATE)
    gate.unlink()
    assert len({buffer.best(WAITS_AT_THE_GATE)[1].devices[0] for _ in range(10)}) == 1
    gate.touch()
    with ThreadPoolExecutor(12) as callers:
        calls = [callers.submit(buffer.best, WAITS_AT_THE_GATE) for _ in range(12)]
        eventually(lambda: total(server, "queue_depth") >= 4)
        gate.unlink()
    assert len({call.result()[1].devices[0] for call in calls}) == 2


def test_a_sealed_buffer_answers_to_its_name_and_takes_no_write(serve, connect):
    channel = connect(serve().address)
    buffer = Buffer(channel, 12, NAME)
    write = buffers_pb2.WriteBufferRequest(buffer_id=buffer.id, offset=4, data=b"\1")
    assert buffer.ask(write=write).HasField("changed")
    own_id, buffer.id = buffer.id, NAME
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        buffer.best(3)
    rival = Buffer(channel, 12, NAME)
    assert buffer.ask(seal=own_id).HasField("changed")
    assert buffer.best(3)[0] == 1

    refusals = [rival.ask(seal=rival.id), Buffer(channel, 12, NAME).answer]
    refusals += [buffer.ask(write=write), Buffer(channel, 12, "short").answer, buffer.ask(seal=rival.id)]
    codes = (
        [grpc.StatusCode.ALREADY_EXISTS] * 2
        + [grpc.StatusCode.INVALID_ARGUMENT] * 2
        + [grpc.StatusCode.NOT_FOUND]
    )
    assert [answer.refusal.code for answer in refusals] == [code.value[0] for code in codes]
    with pytest.raises(grpc.RpcError, match="sealed"):
        buffer.write([9])
    with pytest.raises(grpc.RpcError, match="sealed"):
        buffer.best(2, destination=buffer.range(1, first=2))

    assert rival.lease.close().status() == grpc.StatusCode.OK
    assert buffer.best(3)[0] == 1
    assert buffer.ask(remove=own_id).HasField("removed")
    assert Buffer(channel, 12, NAME).answer.HasField("lease")
