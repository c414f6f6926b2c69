#pragma once

#include <memory>

#include "server/jobs/admitted_job.h"
#include "server/rpc/call.h"
#include "server/rpc/decode.h"
#include "server/rpc/encode.h"

namespace sortwire::server {

// Serves a call that carries one job.
class JobHandler : public Handler {
 public:
  using Handler::Handler;

 protected:
  // Calls begin() now or when the job's turn has come. It takes the request's buffers, so that the job alone
  // keeps them. The call holds `call_bytes` beside the job's own memory.
  void admit(DecodedRequest& request, uint64_t call_bytes);
  virtual void begin(std::shared_ptr<AdmittedJob> job) = 0;
};

class UnaryJobCall : public JobHandler {
 public:
  using JobHandler::JobHandler;

 protected:
  void run(DecodedRequest request, wire::Payload& payload);

 private:
  void begin(std::shared_ptr<AdmittedJob> job) override;
  void fill(const HostArray& array, const wire::Payload& payload);
  void end(Report report, std::exception_ptr error);

  DecodedRequest request_;
  // It is let go as soon as its data has been copied.
  std::unique_ptr<const wire::Payload> payload_;
  ValueTexts texts_;
  std::shared_ptr<AdmittedJob> job_;
};

template <typename Request>
class JobCall final : public UnaryJobCall {
 public:
  using UnaryJobCall::UnaryJobCall;

  void start() override {
    read_request<Request>([this](const Request& request, wire::Payload& payload) {
      run(decode(request, {Delivery::kInline, resources_.buffers, payload}), payload);
    });
  }
};

}  // namespace sortwire::server
