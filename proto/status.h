// The one mapping between exceptions and gRPC statuses.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>

#include <exception>

namespace sortwire::wire {

// A header, and a trailer of every status that a server gives.
inline constexpr const char* kRequestIdKey = "x-request-id";

// Also gives the call any trailer that the error has.
grpc::Status to_status(const std::exception_ptr& error, grpc::ServerContext& context);

// For a call that has ended.
void throw_unless_ok(const grpc::Status& status, const grpc::ClientContext& context);

// Such as "INVALID_ARGUMENT".
const char* name_of(grpc::StatusCode code);

}  // namespace sortwire::wire
