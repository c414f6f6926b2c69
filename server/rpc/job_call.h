#pragma once

#include <algorithm>
#include <memory>
#include <thread>

#include "server/jobs/job_run.h"
#include "server/rpc/admit.h"
#include "server/rpc/call.h"
#include "server/rpc/encode.h"

namespace sortwire::server {

// Sort, Argsort or TopK.
template <typename Request, typename Response>
class JobCall final : public Handler {
 public:
  using Handler::Handler;

  void start() override {
    read_request<Request>([this](const Request& request) { run(request); });
  }

 private:
  void run(const Request& request) {
    decoded_ = decode(request, {Delivery::kInline, resources_.buffers, resources_.settings.max_columns});
    std::shared_ptr<AdmittedJob> job = admit(decoded_, *call_, resources_);
    const auto fill = [&](bool describes_rows) {
      for (const HostArray& array : job->inputs()) {
        if (array.describes_rows() == describes_rows)
          std::ranges::copy(decoded_.inputs.at(array).data, array.memory.begin());
      }
    };
    fill(true);
    const Plan& plan = job->plan();
    if (decoded_.shape.is_plain()) check_reply_size(*job);
    fill(false);
    job_ = std::move(job);
    const auto on_done = [this, self = shared_from_this(), starter = std::this_thread::get_id()](
                             const Report& report, const std::exception_ptr& error) {
      // Or this caller's next call would count as a second. A job that ended on the spot keeps its demand,
      // since that is how a queue of such jobs shows.
      if (std::this_thread::get_id() != starter) call_->set_load(Load::kNone);
      end(report, error);
    };
    std::make_shared<JobRun>(resources_.pool, plan, call_->stop_token(), JobRun::Listener{on_done})->submit();
  }

  void end(const Report& report, std::exception_ptr error) {
    grpc::ByteBuffer reply;
    if (!error) {
      error = error_of([&] {
        if (!decoded_.shape.is_plain()) check_reply_size(*job_);
        Response response;
        encode_result(*job_, decoded_, *response.mutable_result());
        encode_report(report, *response.mutable_report());
        reply = wire::serialize(response);
      });
    }
    job_.reset();  // Before the client hears, so that its next job finds the memory free.
    error ? call_->finish(error) : call_->reply(reply);
    resources_.metrics.job_ran(report);
  }

  // Its views of the request last only until the job starts.
  DecodedRequest decoded_;
  std::shared_ptr<AdmittedJob> job_;
};

}  // namespace sortwire::server
