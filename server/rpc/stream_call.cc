#include "server/rpc/stream_call.h"

#include <algorithm>

#include "server/rpc/encode.h"

namespace sortwire::server {
namespace {

DecodedRequest decode_header(const v1::StreamSortRequest& header, Sources sources) {
  if (header.has_sort()) return decode(header.sort(), sources);
  if (header.has_argsort()) return decode(header.argsort(), sources);
  if (header.has_top_k()) return decode(header.top_k(), sources);
  if (header.has_group()) return decode(header.group(), sources);
  if (header.has_rank()) return decode(header.rank(), sources);
  throw InvalidArgument(
      "the stream's first message is not a header; expected sort, argsort, top_k, group or rank");
}

}  // namespace

void StreamCall::start() {
  read_request<v1::StreamSortRequest>(
      [this](const v1::StreamSortRequest& header, const wire::Payload& payload) {
        DecodedRequest request = decode_header(header, {Delivery::kStreamed, resources_.buffers, payload});
        admit(request, 0);
      });
}

void StreamCall::begin(std::shared_ptr<AdmittedJob> job) {
  job_ = std::move(job);
  const std::exception_ptr error = error_of([&] {
    for (const HostArray& array : job_->inputs()) {
      if (array.buffer == nullptr) reader_.expect(array, array.memory.data());
    }
    advance();
  });
  if (error || (execution_ && execution_->has_failed())) stop_accepting(error);
  const std::lock_guard lock(mutex_);
  if (!is_finished_) read_next();
}

void StreamCall::read_next() {
  call_->read(then([this](grpc::ByteBuffer* received) { on_read(received); }));
}

void StreamCall::on_read(grpc::ByteBuffer* received) {
  const bool has_message = received != nullptr;
  if (is_accepting_) {
    const std::exception_ptr error =
        error_of([&] { has_message ? accept_chunk(*received) : reader_.check_complete(); });
    if (error || !has_message || (execution_ && execution_->has_failed())) stop_accepting(error);
  }
  const std::lock_guard lock(mutex_);
  if (has_message && !is_finished_) read_next();
}

void StreamCall::accept_chunk(const grpc::ByteBuffer& received) {
  v1::StreamSortRequest message;
  const wire::Payload data(received, message, resources_.settings.max_columns);
  const v1::Chunk& chunk = message.chunk();
  if (!message.has_chunk())
    throw InvalidArgument("a message after the header is not a chunk; a stream carries one job");
  if (!execution_ && !wire::array_of(chunk).describes_rows()) {
    throw InvalidArgument("a chunk of ", wire::array_of(chunk).name(),
                          " came too soon; expected all of row_offsets and row_k first, and of lengths");
  }
  reader_.accept(chunk, data);
  advance();
}

void StreamCall::advance() {
  // A job that cannot run is thus refused before its keys are sent.
  if (!execution_ && reader_.has_all_of(kRowOffsets) && reader_.has_all_of(kRowK) &&
      reader_.has_all_of(kLengths))
    start_run();
  if (execution_) execution_->submit(reader_.whole_count(), call_->at_work());
}

void StreamCall::start_run() {
  Execution::Listener listener{
      .on_done =
          [this, self = shared_from_this()](Report report, const std::exception_ptr& error) {
            report.queue_time += time_waited_;
            resources_.metrics.job_ran(report);
            update([&] {
              report_ = report;
              if (!error_) error_ = error;
            });
          },
      .on_progress =
          [this](uint64_t count) { update([&] { ready_count_ = std::max(ready_count_, count); }); },
  };
  execution_ =
      std::make_shared<Execution>(resources_.pool, job_->plan(), call_->stop_token(), std::move(listener));
}

void StreamCall::stop_accepting(const std::exception_ptr& error) {
  is_accepting_ = false;
  update([&] {
    if (!error_) error_ = error;
    if (!execution_) report_.emplace();
  });
  if (error && execution_) execution_->fail(error);
  execution_.reset();
}

template <typename Change>
void StreamCall::update(const Change& change) {
  const std::lock_guard lock(mutex_);
  change();
  if (is_writing_ || is_finished_) return;
  std::optional<grpc::ByteBuffer> message;
  if (!error_) error_ = error_of([&] { message = next_message(); });
  if (message) {
    is_writing_ = true;
    return call_->write(*message, then([this](bool was_sent) { on_written(was_sent); }));
  }
  if (!report_) return;
  job_.reset();  // This comes before the client hears, so that its next job finds the memory free.
  is_finished_ = true;
  call_->finish(error_);
}

void StreamCall::on_written(bool was_sent) {
  update([&] {
    is_writing_ = false;
    if (!was_sent && !error_) error_ = std::make_exception_ptr(Cancelled("the client went away"));
  });
}

std::optional<grpc::ByteBuffer> StreamCall::next_message() {
  if ((ready_count_ == 0 && !report_) || has_sent_summary_) return std::nullopt;
  v1::StreamSortResponse message;
  if (!std::exchange(has_sent_header_, true)) {
    // A job with text or groups has no progress until it has run.
    job_->trim_results();
    encode_streamed_result(*job_, *message.mutable_header(), writer_);
    return wire::serialize(message);
  }
  if (auto chunk = writer_.next(call_->may_borrow() ? job_ : nullptr, ready_count_); chunk || !report_)
    return chunk;
  has_sent_summary_ = true;
  encode_report(*report_, *message.mutable_summary());
  return wire::serialize(message);
}

}  // namespace sortwire::server
