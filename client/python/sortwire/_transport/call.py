"""A job as messages: one plain call, or one stream."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from sortwire._arrays.job import BYTE, Job, Test, bytes_of
from sortwire._errors import SortwireError
from sortwire._transport.array_slice import ArraySlice, Inflow
from sortwire._transport.call_context import CallContext
from sortwire._transport.connection import Connection
from sortwire._transport.framing import field_prefix, split_off
from sortwire.v1 import data_pb2, service_pb2
from sortwire.v1.data_pb2 import (
    ARRAY_KIND_GROUP_OFFSETS,
    ARRAY_KIND_INDICES,
    ARRAY_KIND_KEYS,
    ARRAY_KIND_LENGTHS,
    ARRAY_KIND_RANKS,
    ARRAY_KIND_ROW_K,
    ARRAY_KIND_ROW_OFFSETS,
    ARRAY_KIND_TEXT_OFFSETS,
    ARRAY_KIND_VALIDITY,
    ARRAY_KIND_VALUES,
    DIRECTION_ASCENDING,
    DIRECTION_DESCENDING,
    DIRECTION_NONE,
    NAN_ORDER_GREATEST,
    NAN_ORDER_LAST,
    NULL_ORDER_FIRST,
    NULL_ORDER_LAST,
)

_DIRECTIONS = {False: DIRECTION_ASCENDING, True: DIRECTION_DESCENDING, None: DIRECTION_NONE}
# Each method has its request, and that one's field in the header of a stream.
_REQUESTS = {
    "Sort": (service_pb2.SortRequest, "sort"),
    "TopK": (service_pb2.TopKRequest, "top_k"),
    "Group": (service_pb2.GroupRequest, "group"),
    "Rank": (service_pb2.RankRequest, "rank"),
}
_RESULT_FIELDS = {
    ARRAY_KIND_INDICES: "indices",
    ARRAY_KIND_RANKS: "ranks",
    ARRAY_KIND_ROW_OFFSETS: "row_offsets",
    ARRAY_KIND_GROUP_OFFSETS: "group_offsets",
}
_U32, _I32 = np.dtype(np.uint32), np.dtype(np.int32)
_LONGEST_ROW = {_U32: 2**32, _I32: 2**31}


@dataclass(slots=True)
class CallArray:
    kind: data_pb2.ArrayKind
    column: int
    piece: ArraySlice
    # Its place in the request: an input's Array, or the BufferRange for a result.
    field: Any
    is_in_buffer: bool = False
    # Groups often fill little of their room, so such a result takes no buffer, and the reply tells its size.
    may_shrink: bool = False

    def place(self, where: data_pb2.BufferRange) -> None:
        getattr(self.field, "buffer", self.field).CopyFrom(where)
        self.is_in_buffer = True


class Call:
    """Its arrays travel with it, unless they are first placed in buffers. Empty arrays are left out."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.column_count = len(job.columns)
        # A sort with explicit outputs covers argsort too.
        columns, count, ties = job.grouping
        self.method = "TopK" if job.selection.is_top_k else "Group" if columns else "Rank" if ties else "Sort"
        self._request: Any = _REQUESTS[self.method][0]()
        self._reports_sizes = columns != 0 and count is None
        self.inputs: list[CallArray] = []
        self.outputs: list[CallArray] = []
        if self.method != "Group":
            self._add_rows()
        elif count is not None:
            self._request.count = count
        if ties:
            self._request.ties = ties
        self._add_columns()
        self._add_outputs()

    def _add_rows(self) -> None:
        rows, selection, request = self._job.rows, self._job.selection, self._request
        if rows.offsets is None:
            request.row_length = rows.length
        else:
            self._add_counts(ARRAY_KIND_ROW_OFFSETS, rows.offsets, request.row_offsets)
        if selection.lengths is not None:
            self._add_counts(ARRAY_KIND_LENGTHS, selection.lengths, request.lengths)
        if selection.is_top_k:
            request.start, request.unsorted = selection.start, selection.is_unsorted
            request.group_columns = self._job.grouping.columns
            if isinstance(selection.k, int):
                request.k = selection.k
            else:
                self._add_counts(ARRAY_KIND_ROW_K, selection.k, request.row_k)

    def _add_counts(
        self, kind: data_pb2.ArrayKind, counts: Any, field: data_pb2.Array, column: int = 0
    ) -> None:
        self.inputs.append(CallArray(kind, column, ArraySlice(bytes_of(counts)), field))

    def _add_columns(self) -> None:
        keys = self._request.keys
        message: data_pb2.KeyColumn | data_pb2.ValueColumn
        for column in self._job.columns:
            if order := column.order:
                kind, number = ARRAY_KIND_KEYS, len(keys)
                message = keys.add(
                    type=cast(data_pb2.KeyType, order.type),
                    direction=_DIRECTIONS[order.descends],
                    nan_order=NAN_ORDER_GREATEST if order.has_nans_greatest else NAN_ORDER_LAST,
                )
                for test in order.tests:
                    self._add_condition(number, test)
                if column.text_offsets is not None:
                    self._add_counts(
                        ARRAY_KIND_TEXT_OFFSETS, column.text_offsets, message.text_offsets, number
                    )
                if column.validity is not None:
                    message.null_order = NULL_ORDER_FIRST if order.has_nulls_first else NULL_ORDER_LAST
                    self.inputs.append(
                        CallArray(ARRAY_KIND_VALIDITY, number, ArraySlice(column.validity), message.validity)
                    )
            else:
                kind, number = ARRAY_KIND_VALUES, len(self._request.values)
                message = self._request.values.add(width=column.width)
            if len(column.data):
                self.inputs.append(CallArray(kind, number, ArraySlice(column.data), message.data))
            if column.result is not None and len(column.result):
                piece = ArraySlice(column.result)
                self.outputs.append(
                    CallArray(kind, number, piece, message.destination, False, self._reports_sizes)
                )

    def _add_condition(self, column: int, test: Test) -> None:
        where = self._request.where
        condition = where.add(column=column, comparison=test.comparison, constant_type=test.constant_type)
        condition.constants.raw = test.constants.tobytes()
        if test.text_offsets is not None:
            condition.text_offsets.raw = test.text_offsets.tobytes()

    def _add_outputs(self) -> None:
        job, wanted = self._job, self._request.outputs
        wanted.keys = job.columns[0].result is not None
        wanted.indices = job.indices is not None
        if job.indices is not None and len(job.indices):
            wanted.index_type = (
                data_pb2.INDEX_TYPE_I64 if job.indices.itemsize == 8 else data_pb2.INDEX_TYPE_U32
            )
            kind, field = ARRAY_KIND_INDICES, wanted.indices_destination
            if job.grouping.ties:
                kind, field = ARRAY_KIND_RANKS, wanted.ranks_destination
            piece, may_shrink = (
                ArraySlice(job.indices, job.indices.dtype),
                self.method == "TopK" and self._reports_sizes,
            )
            self.outputs.append(CallArray(kind, 0, piece, field, False, may_shrink))
        if job.grouping.columns:
            piece, field = ArraySlice(job.group_results[0]), wanted.group_offsets_destination
            self.outputs.append(
                CallArray(ARRAY_KIND_GROUP_OFFSETS, 0, piece, field, False, self._reports_sizes)
            )
        if job.selection.is_top_k and job.result_rows.offsets is not None:
            # The client knows these already, but the server always sends them.
            offsets = ArraySlice(np.empty(job.result_rows.offsets.nbytes, BYTE))
            self.outputs.append(CallArray(ARRAY_KIND_ROW_OFFSETS, 0, offsets, wanted.row_offsets_destination))

    def narrow_indices(self) -> None:
        """Has indices travel as u32 if they can, which halves their bytes. They are widened on arrival."""
        # The index of an unused slot must widen to -1.
        narrow = _U32 if self._job.selection.lengths is None and not self._job.has_tests else _I32
        for output in self.outputs:
            is_wide = output.piece.wire_type == np.int64
            if is_wide and not output.is_in_buffer and self._job.rows.length < _LONGEST_ROW[narrow] - 1:
                output.piece.wire_type = narrow
                self._request.outputs.index_type = data_pb2.INDEX_TYPE_U32

    def travelling(self) -> tuple[list[CallArray], list[CallArray]]:
        return [a for a in self.inputs if not a.is_in_buffer], [a for a in self.outputs if not a.is_in_buffer]

    def travelling_bytes(self) -> int:
        return sum([a.piece.wire_bytes for a in self.inputs + self.outputs if not a.is_in_buffer])

    def bytes_for_buffer(self) -> int:
        return sum(
            [a.piece.wire_bytes for a in self.inputs + self.outputs if not (a.is_in_buffer or a.may_shrink)]
        )

    def send_unary(self, connection: Connection, context: CallContext) -> None:
        self.accept_reply(connection.call(self.method, self.unary_request(), context))

    def unary_request(self) -> bytes:
        for array in self.inputs:
            if not array.is_in_buffer:
                array.field.raw = array.piece.array.tobytes()
        request: bytes = self._request.SerializeToString()
        return request

    def accept_reply(self, reply: bytes) -> None:
        # All the methods have replies of the same form.
        result = service_pb2.SortResponse.FromString(reply).result
        self._accept_header(result)
        for output in self.outputs:
            if not output.is_in_buffer:
                output.piece.fill_from(_field_of(result, output).raw)
        self._note_sizes()

    def send_stream(self, connection: Connection, context: CallContext) -> None:
        inputs, outputs = self.travelling()
        for array in inputs:
            array.field.streamed_bytes = array.piece.wire_bytes
        inflows = {(output.kind, output.column): Inflow(output.piece) for output in outputs}

        def receive(reply: bytes) -> None:
            rest, chunk = split_off(reply, service_pb2.StreamSortResponse.CHUNK_FIELD_NUMBER)
            if rest and (message := service_pb2.StreamSortResponse.FromString(rest)).HasField("header"):
                self._accept_header(message.header)
            head, data = split_off(chunk, data_pb2.Chunk.DATA_FIELD_NUMBER)
            if data:
                name = data_pb2.Chunk.FromString(head)
                if (name.array, name.column) not in inflows:
                    raise SortwireError("the server returned an array that was not asked for")
                inflows[name.array, name.column].accept(data)

        connection.stream("StreamSort", self._stream_requests(inputs), receive, context)
        for inflow in inflows.values():
            inflow.check_complete()
        self._note_sizes()

    def _note_sizes(self) -> None:
        if self._reports_sizes:
            offsets = self.outputs[-1].piece.array.view(np.int64)
            self._job.group_results[1].view(np.int64)[:] = len(offsets) - 1, offsets[-1]

    def _accept_header(self, result: data_pb2.Result) -> None:
        for output in self.outputs if self._reports_sizes else ():
            if output.may_shrink:
                field, piece = _field_of(result, output), output.piece
                piece.array = piece.array[
                    : (len(field.raw) + field.streamed_bytes) // piece.wire_type.itemsize
                ]
        # An older server ignores the fields that it does not know, and answers another question.
        if result.revision < self._job.revision:
            raise SortwireError(
                "the server is too old for this call, and would give a wrong answer; upgrade it"
            )

    def _stream_requests(self, inputs: list[CallArray]) -> Iterator[bytes]:
        yield service_pb2.StreamSortRequest(**{_REQUESTS[self.method][1]: self._request}).SerializeToString()
        for _, array, data in heapq.merge(*map(_chunks_in_turn, inputs), key=lambda chunk: chunk[0]):
            head = data_pb2.Chunk(array=array.kind, column=array.column).SerializeToString()
            head += field_prefix(data_pb2.Chunk.DATA_FIELD_NUMBER, len(data))
            prefix = field_prefix(service_pb2.StreamSortRequest.CHUNK_FIELD_NUMBER, len(head) + len(data))
            yield b"".join((prefix, head, data))


def _chunks_in_turn(array: CallArray) -> Iterator[tuple[float, CallArray, memoryview]]:
    """What describes rows goes first. Columns then keep abreast, so the server can start on early rows."""
    is_column = array.kind not in (ARRAY_KIND_ROW_OFFSETS, ARRAY_KIND_ROW_K, ARRAY_KIND_LENGTHS)
    for position, data in array.piece.chunks():
        yield position / array.piece.wire_bytes if is_column else -1, array, data


def _field_of(result: data_pb2.Result, output: CallArray) -> data_pb2.Array:
    if output.kind in _RESULT_FIELDS:
        return cast(data_pb2.Array, getattr(result, _RESULT_FIELDS[output.kind]))
    columns = result.keys if output.kind == ARRAY_KIND_KEYS else result.values
    return columns[output.column] if output.column < len(columns) else data_pb2.Array()
