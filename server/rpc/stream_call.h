#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "server/jobs/admitted_job.h"
#include "server/jobs/execution.h"
#include "server/rpc/job_call.h"
#include "sortwire/v1/service.pb.h"
#include "wire/chunks.h"

namespace sortwire::server {

// StreamSort. Its reading side submits each slab as soon as its rows have come, and its writing side sends
// results as soon as they are in place. Reading never waits for writing, and goes on even after a failure,
// since the client may write everything before it reads.
class StreamCall final : public JobHandler {
 public:
  using JobHandler::JobHandler;
  void start() override;

 private:
  void begin(std::shared_ptr<AdmittedJob> job) override;
  void read_next();
  void on_read(grpc::ByteBuffer* received);
  void accept_chunk(const grpc::ByteBuffer& received);
  // Starts the execution once it can, and submits the rows that have come.
  void advance();
  void start_run();
  void stop_accepting(const std::exception_ptr& error);

  // Makes a change to the state below the mutex, and then starts the next write or finishes the call.
  template <typename Change>
  void update(const Change& change);
  void on_written(bool was_sent);
  std::optional<grpc::ByteBuffer> next_message();

  // Only the reading side uses these.
  wire::ChunkReader reader_;
  std::shared_ptr<Execution> execution_;
  bool is_accepting_ = true;

  std::mutex mutex_;
  // The reading side sets this, and uses it without the lock until it stops accepting.
  std::shared_ptr<AdmittedJob> job_;
  wire::ChunkWriter writer_{wire::kResponseChunkData};
  uint64_t ready_count_ = 0;
  // It is set once neither the reading side nor any worker uses the job.
  std::optional<Report> report_;
  std::exception_ptr error_;
  bool is_writing_ = false;
  bool has_sent_header_ = false;
  bool has_sent_summary_ = false;
  bool is_finished_ = false;
};

}  // namespace sortwire::server
