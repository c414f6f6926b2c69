#pragma once

#include "proto/chunks.h"
#include "server/rpc/decode.h"
#include "server/rpc/job_call.h"
#include "sortwire/v1/service.pb.h"

namespace sortwire::server {

using StreamReactor = grpc::ServerBidiReactor<v1::StreamSortRequest, v1::StreamSortResponse>;

// StreamSort: reads the whole request, runs the job, and writes the result.
class StreamCall final : public JobCall<StreamReactor> {
 public:
  explicit StreamCall(Resources resources);

  void OnReadDone(bool has_message) override;
  void OnWriteDone(bool was_sent) override;

 private:
  DecodedRequest decode_header() const;
  void accept_header();
  void accept_chunk();
  void plan_once_rows_are_known();
  void reply(const Report& report) override;
  void write_next();

  v1::StreamSortRequest incoming_;
  v1::StreamSortResponse outgoing_;
  wire::ChunkReader reader_;
  wire::ChunkWriter writer_;
  bool is_planned_ = false;
  Report report_;
};

}  // namespace sortwire::server
