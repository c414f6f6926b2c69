// The one mapping between exceptions and gRPC statuses.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>

#include <array>
#include <exception>

namespace sortwire::wire {

// A header, and a trailer of every status that a server gives.
inline constexpr const char* kRequestIdKey = "x-request-id";

inline constexpr std::array kServerStatuses = {
    grpc::OK,        grpc::CANCELLED,          grpc::INVALID_ARGUMENT, grpc::DEADLINE_EXCEEDED,
    grpc::NOT_FOUND, grpc::RESOURCE_EXHAUSTED, grpc::OUT_OF_RANGE,     grpc::UNIMPLEMENTED,
    grpc::INTERNAL,  grpc::UNAVAILABLE,        grpc::UNAUTHENTICATED};

// Also gives the call, if there is one, any trailer that the error has.
grpc::Status to_status(const std::exception_ptr& error, grpc::ServerContext* context = nullptr);
[[noreturn]] void throw_error(const grpc::Status& status);

// These are for a call that has ended.
// Whether the connection failed, as against a server that answered that it is busy.
bool is_out_of_reach(const grpc::Status& status, const grpc::ClientContext& context);
void throw_unless_ok(const grpc::Status& status, const grpc::ClientContext& context);

// Such as "INVALID_ARGUMENT".
const char* name_of(grpc::StatusCode code);

}  // namespace sortwire::wire
