#pragma once

#include <algorithm>
#include <memory>
#include <thread>

#include "server/job_run.h"
#include "server/rpc/admit.h"
#include "server/rpc/call.h"
#include "server/rpc/encode.h"

namespace sortwire::server {

// Sort, Argsort or TopK.
template <typename Request, typename Response>
class JobCall final : public UnaryCall<Request, Response> {
 public:
  using UnaryCall<Request, Response>::UnaryCall;

 private:
  void start() override {
    if (const std::exception_ptr error = error_of([&] { run(this->resources_); })) end(error);
  }

  void run(Resources& resources) {
    decoded_ = decode(this->request, {Delivery::kInline, resources.buffers});
    // Planning many rows takes a while, and another thread must serve the other calls meanwhile.
    if (offset_bytes(decoded_.shape) > 64 * kKiB) this->demand_.set(2);
    job_ = admit(decoded_, resources);
    std::ranges::copy(decoded_.row_offsets.data, job_->row_offsets().begin());
    std::ranges::copy(decoded_.row_k.data, job_->row_k().begin());
    const Plan& plan = job_->plan();
    if (const uint64_t bytes = reply_bytes(*job_); !wire::fits_one_message(bytes, decoded_.columns.size())) {
      throw TooLarge("the result would take ", bytes, " bytes, too many for one reply of ",
                     format_bytes(wire::kMaxMessageBytes), "; use StreamSort");
    }
    for (size_t i = 0; i < decoded_.columns.size(); ++i)
      std::ranges::copy(decoded_.columns[i].data, job_->input(i).bytes().begin());
    const auto on_done = [this, self = this->shared_from_this(), starter = std::this_thread::get_id()](
                             const Report& report, const std::exception_ptr& error) {
      // Or this caller's next call would count as a second. A job that ended on the spot keeps its demand,
      // since that is how a queue of such jobs shows.
      if (std::this_thread::get_id() != starter) this->demand_.set(0);
      end(error ? error : error_of([&] {
        encode_result(*job_, decoded_, *this->response_.mutable_result());
        encode_report(report, *this->response_.mutable_report());
      }));
    };
    std::make_shared<JobRun>(resources.pool, plan, this->stop_.get_token(), JobRun::Listener{on_done})
        ->submit();
  }

  void end(const std::exception_ptr& error) {
    job_.reset();  // Before the client hears, so that its next job finds the memory free.
    this->finish(error);
  }

  DecodedRequest decoded_;
  std::shared_ptr<HostJob> job_;
};

}  // namespace sortwire::server
