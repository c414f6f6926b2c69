// Standard health. gRPC's own would bring a second pool of threads, which would take over the sockets.
#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "rpc/health.grpc.pb.h"
#include "server/rpc/call.h"

namespace sortwire::server {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

class HealthCheckCall final : public UnaryCall<HealthCheckRequest, HealthCheckResponse> {
 public:
  using UnaryCall::UnaryCall;

 private:
  void start() override;
};

class HealthWatchCall final : public Call {
 public:
  static constexpr int kThreads = 0;
  using Call::Call;

  HealthCheckRequest request;
  grpc::ServerAsyncWriter<HealthCheckResponse> stream{&context_};

 private:
  void start() override;
  // Sends the status if it has changed, or ends the call if the server is exiting.
  void update();

  std::mutex mutex_;
  HealthCheckResponse last_sent_;
  bool is_busy_ = false;
  std::list<std::stop_callback<std::function<void()>>> triggers_;
};

}  // namespace sortwire::server
