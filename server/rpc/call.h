// What all calls have in common.
#pragma once

#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <exception>
#include <memory>
#include <utility>

#include "proto/limits.h"
#include "proto/status.h"
#include "server/host_job.h"
#include "server/rpc/decode.h"
#include "server/rpc/resources.h"

namespace sortwire::server {

using RawStreamReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

// The status that a call ends with. `error` is null on success.
inline grpc::Status final_status(const std::exception_ptr& error) {
  if (!error) return grpc::Status::OK;
  const grpc::Status status = wire::to_status(error);
  spdlog::log(status.error_code() == grpc::INTERNAL ? spdlog::level::err : spdlog::level::debug,
              "call ended with status {}: {}", static_cast<int>(status.error_code()), status.error_message());
  return status;
}

// Returns what the function threw, or null. No exception may reach gRPC or a lane.
template <typename Function>
std::exception_ptr error_of(const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

// Takes the request's buffers, so that the job alone keeps them.
inline std::shared_ptr<HostJob> admit(DecodedRequest& request, Resources& resources) {
  // A unary call holds the request and the reply. A stream holds no more.
  return std::make_shared<HostJob>(request.shape, std::exchange(request.buffers, {}), 2 * wire::kMaxMessageBytes,
                                   resources.admission, resources.pool);
}

}  // namespace sortwire::server
