#pragma once

#include <algorithm>
#include <stop_token>

#include "server/job_run.h"
#include "server/rpc/call.h"
#include "server/rpc/encode.h"

namespace sortwire::server {

// Sort, Argsort or TopK.
class UnaryCall final : public grpc::ServerUnaryReactor {
 public:
  template <typename Request, typename Response>
  UnaryCall(Resources& resources, const Request& request, Response& response)
      : result_(*response.mutable_result()), report_(*response.mutable_report()) {
    const std::exception_ptr error = error_of([&] {
      request_ = decode(request, {Delivery::kInline, resources.buffers});
      start(resources);
    });
    if (error) finish(error);
  }

  void OnCancel() override { stop_.request_stop(); }
  void OnDone() override { delete this; }

 private:
  void start(Resources& resources) {
    job_ = admit(request_, resources);
    std::ranges::copy(request_.row_offsets.data, job_->row_offsets().begin());
    std::ranges::copy(request_.row_k.data, job_->row_k().begin());
    const Plan& plan = job_->plan();
    if (const uint64_t bytes = reply_bytes(*job_); !wire::fits_one_message(bytes, request_.columns.size())) {
      throw TooLarge("the result would take ", bytes, " bytes, too many for one reply of ",
                     format_bytes(wire::kMaxMessageBytes), "; use StreamSort");
    }
    for (size_t i = 0; i < request_.columns.size(); ++i)
      std::ranges::copy(request_.columns[i].data, job_->input(i).bytes().begin());
    const auto on_done = [this](const Report& report, const std::exception_ptr& error) {
      finish(error ? error : error_of([&] {
        encode_result(*job_, request_, result_);
        encode_report(report, report_);
      }));
    };
    std::make_shared<JobRun>(resources.pool, plan, stop_.get_token(), JobRun::Listener{on_done})->submit();
  }

  void finish(const std::exception_ptr& error) {
    job_.reset();  // Before the client hears, so that its next job finds the memory free.
    Finish(final_status(error));
  }

  v1::Result& result_;
  v1::Report& report_;
  DecodedRequest request_;
  std::stop_source stop_;
  std::shared_ptr<HostJob> job_;
};

}  // namespace sortwire::server
