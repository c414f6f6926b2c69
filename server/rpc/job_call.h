// What the unary and the streaming calls have in common: one job, and how the call ends.
#pragma once

#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <stop_token>

#include "proto/limits.h"
#include "proto/status.h"
#include "server/admission.h"
#include "server/host_job.h"
#include "server/pool/pool.h"

namespace sortwire::server {

struct Resources {
  Admission& admission;
  Pool& pool;
};

// A call has one step under way at a time (a read, the job, or a write), and each step starts the next or
// finishes the call. So it needs no lock, and no step may touch the call after it has started the next.
template <typename Reactor>
class JobCall : public Reactor {
 public:
  void OnCancel() override { stop_.request_stop(); }
  void OnDone() override { delete this; }

 protected:
  explicit JobCall(Resources resources) : resources_(resources) {}

  void admit(const JobShape& shape) {
    // A unary call holds the request and the reply, each as bytes and parsed. A stream holds no more.
    const uint64_t message_bytes = 2 * std::min(array_bytes(shape), 2 * wire::kMaxMessageBytes);
    job_ = std::make_unique<HostJob>(shape, message_bytes, resources_.admission, resources_.pool);
  }
  bool is_admitted() const { return job_ != nullptr; }
  HostJob& job() { return *job_; }

  template <typename Function>
  void step(const Function& function) {
    try {
      function();
    } catch (...) {
      finish(wire::to_status(std::current_exception()));
    }
  }

  void start_job() {
    job().start(stop_.get_token(), [this](const Report& report, const std::exception_ptr& error) {
      step([&] { error ? std::rethrow_exception(error) : reply(report); });
    });
  }

  // The step after a job has succeeded.
  virtual void reply(const Report& report) = 0;

  void finish(const grpc::Status& status) {
    job_.reset();  // Before the client hears, so that its next job finds the memory free.
    if (!status.ok()) {
      spdlog::log(status.error_code() == grpc::INTERNAL ? spdlog::level::err : spdlog::level::debug,
                  "call ended with status {}: {}", static_cast<int>(status.error_code()),
                  status.error_message());
    }
    this->Finish(status);
  }

 private:
  Resources resources_;
  std::stop_source stop_;
  std::unique_ptr<HostJob> job_;
};

}  // namespace sortwire::server
