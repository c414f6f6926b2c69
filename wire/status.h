// The one mapping between exceptions and gRPC statuses.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>

#include <array>
#include <exception>

#include "kernels/core/error.h"
#include "wire/headers.h"

namespace sortwire::wire {

// A server answered UNAVAILABLE, so it is within reach.
class Busy : public Unavailable {
 public:
  Busy(const std::string& message, bool is_cut_off) : Unavailable(message), was_cut_off(is_cut_off) {}

  // If so, the call's job may still be running.
  bool was_cut_off;
};

inline constexpr std::array kServerStatuses = {
    grpc::OK,        grpc::CANCELLED,          grpc::INVALID_ARGUMENT, grpc::DEADLINE_EXCEEDED,
    grpc::NOT_FOUND, grpc::RESOURCE_EXHAUSTED, grpc::OUT_OF_RANGE,     grpc::UNIMPLEMENTED,
    grpc::INTERNAL,  grpc::UNAVAILABLE,        grpc::UNAUTHENTICATED};

// How a call ended: its status, and what the server's trailers add to that.
struct Ending {
  grpc::Status status;
  // Otherwise the status is gRPC's own, or a proxy's.
  bool is_from_server = true;
  bool is_device_fault = false;
  bool was_cut_off = false;

  // The error is null for a success.
  static Ending of(const std::exception_ptr& error);
  static Ending of(grpc::Status status, const grpc::ClientContext& context);

  // The trailers that a server sends with the status, apart from the request id.
  Metadata trailers(const grpc::ServerContext& context) const;
  bool is_out_of_reach() const { return status.error_code() == grpc::UNAVAILABLE && !is_from_server; }
  void throw_unless_ok() const;
};

// Returns a name such as "INVALID_ARGUMENT".
const char* name_of(grpc::StatusCode code);

}  // namespace sortwire::wire
