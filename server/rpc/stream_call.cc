#include "server/rpc/stream_call.h"

#include "server/rpc/encode.h"

namespace sortwire::server {
namespace {

constexpr wire::ArrayId kRowOffsets{v1::ARRAY_KIND_ROW_OFFSETS};
constexpr wire::ArrayId kRowK{v1::ARRAY_KIND_ROW_K};

}  // namespace

StreamCall::StreamCall(Resources resources) : JobCall(resources) { StartRead(&incoming_); }

void StreamCall::OnReadDone(bool has_message) {
  step([&] {
    if (has_message) {
      is_admitted() ? accept_chunk() : accept_header();
      plan_once_rows_are_known();
      return StartRead(&incoming_);
    }
    if (!is_admitted()) throw InvalidArgument("the stream ended before its header");
    reader_.check_complete();
    start_job();
  });
}

DecodedRequest StreamCall::decode_header() const {
  if (incoming_.has_sort()) return decode(incoming_.sort(), Delivery::kStreamed);
  if (incoming_.has_argsort()) return decode(incoming_.argsort(), Delivery::kStreamed);
  if (incoming_.has_top_k()) return decode(incoming_.top_k(), Delivery::kStreamed);
  throw InvalidArgument("the stream's first message is not a header; expected sort, argsort or top_k");
}

void StreamCall::accept_header() {
  const JobShape shape = decode_header().shape;
  admit(shape);
  if (shape.rows.is_ragged) reader_.expect(kRowOffsets, job().row_offsets());
  if (shape.has_row_k) reader_.expect(kRowK, job().row_k());
  for (size_t i = 0; i < shape.column_count(); ++i)
    reader_.expect(wire::ArrayId::of_column(shape, i), job().input(i));
}

void StreamCall::accept_chunk() {
  if (!incoming_.has_chunk())
    throw InvalidArgument("a message after the header is not a chunk; a stream carries one job");
  const v1::Chunk& chunk = incoming_.chunk();
  if (!is_planned_ && (chunk.array() == v1::ARRAY_KIND_KEYS || chunk.array() == v1::ARRAY_KIND_VALUES)) {
    throw InvalidArgument("a chunk of ", wire::ArrayId{chunk.array(), chunk.column()}.name(),
                          " came too soon; expected all of row_offsets and row_k first");
  }
  reader_.accept(chunk);
}

// A job that cannot run is thus refused before its keys are sent.
void StreamCall::plan_once_rows_are_known() {
  if (is_planned_ || !reader_.has_all_of(kRowOffsets) || !reader_.has_all_of(kRowK)) return;
  job().plan();
  is_planned_ = true;
}

void StreamCall::reply(const Report& report) {
  report_ = report;
  encode_streamed_result(job(), *outgoing_.mutable_header(), writer_);
  StartWrite(&outgoing_);
}

void StreamCall::OnWriteDone(bool was_sent) {
  step([&] {
    if (!was_sent) throw Cancelled("the client went away");
    write_next();
  });
}

void StreamCall::write_next() {
  if (outgoing_.has_summary()) return finish(grpc::Status::OK);
  if (writer_.is_done()) {
    encode_report(report_, *outgoing_.mutable_summary());
  } else {
    writer_.fill_next(*outgoing_.mutable_chunk());
  }
  StartWrite(&outgoing_);
}

}  // namespace sortwire::server
