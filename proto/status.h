// The one mapping between exceptions and gRPC statuses.
#pragma once

#include <grpcpp/support/status.h>

#include <exception>

namespace sortwire::wire {

grpc::Status to_status(const std::exception_ptr& error);

void throw_unless_ok(const grpc::Status& status);

}  // namespace sortwire::wire
