#include "wire/status.h"

#include <array>
#include <new>

#include "kernels/core/error.h"

namespace sortwire::wire {

constexpr const char* kDeviceFaultKey = "sortwire-device-fault";

grpc::Status to_status(const std::exception_ptr& error, grpc::ServerContext* context) {
  try {
    std::rethrow_exception(error);
  } catch (const InvalidArgument& cause) {
    return {grpc::INVALID_ARGUMENT, cause.what()};
  } catch (const TooLarge& cause) {
    return {grpc::RESOURCE_EXHAUSTED, cause.what()};
  } catch (const Unavailable& cause) {
    return {grpc::UNAVAILABLE, cause.what()};
  } catch (const NotFound& cause) {
    return {grpc::NOT_FOUND, cause.what()};
  } catch (const OutOfRange& cause) {
    return {grpc::OUT_OF_RANGE, cause.what()};
  } catch (const DeadlineExceeded& cause) {
    return {grpc::DEADLINE_EXCEEDED, cause.what()};
  } catch (const Cancelled& cause) {
    return {grpc::CANCELLED, cause.what()};
  } catch (const Unauthenticated& cause) {
    return {grpc::UNAUTHENTICATED, cause.what()};
  } catch (const Unimplemented& cause) {
    return {grpc::UNIMPLEMENTED, cause.what()};
  } catch (const DeviceFault& cause) {
    if (context != nullptr) context->AddTrailingMetadata(kDeviceFaultKey, "1");
    return {grpc::UNAVAILABLE, cause.what()};
  } catch (const OutOfDeviceMemory& cause) {
    return {grpc::UNAVAILABLE, concat(cause.what(), "; another process may have taken the device's memory")};
  } catch (const std::bad_alloc&) {
    return {grpc::UNAVAILABLE, "the server's machine is out of memory"};
  } catch (const std::exception& cause) {
    return {grpc::INTERNAL, cause.what()};
  }
}

bool is_out_of_reach(const grpc::Status& status, const grpc::ClientContext& context) {
  return status.error_code() == grpc::UNAVAILABLE &&
         !context.GetServerTrailingMetadata().contains(kRequestIdKey);
}

void throw_unless_ok(const grpc::Status& status, const grpc::ClientContext& context) {
  if (status.ok()) return;
  if (context.GetServerTrailingMetadata().contains(kDeviceFaultKey))
    throw DeviceFault(status.error_message());
  // gRPC's own words seldom say that a handshake failed.
  if (is_out_of_reach(status, context)) {
    throw Unavailable(status.error_message(),
                      "; check the address, that both ends use TLS or neither, and any certificate and key");
  }
  throw_error(status);
}

void throw_error(const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::INVALID_ARGUMENT: throw InvalidArgument(status.error_message());
    case grpc::RESOURCE_EXHAUSTED: throw TooLarge(status.error_message());
    case grpc::UNAVAILABLE: throw Unavailable(status.error_message());
    case grpc::NOT_FOUND: throw NotFound(status.error_message());
    case grpc::OUT_OF_RANGE: throw OutOfRange(status.error_message());
    case grpc::DEADLINE_EXCEEDED: throw DeadlineExceeded(status.error_message());
    case grpc::CANCELLED: throw Cancelled(status.error_message());
    case grpc::UNAUTHENTICATED: throw Unauthenticated(status.error_message());
    case grpc::UNIMPLEMENTED: throw Unimplemented(status.error_message());
    default: throw Error(name_of(status.error_code()), ": ", status.error_message());
  }
}

const char* name_of(grpc::StatusCode code) {
  constexpr std::array kNames = {
      "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
      "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
      "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
      "DATA_LOSS", "UNAUTHENTICATED"};
  return static_cast<size_t>(code) < kNames.size() ? kNames.at(code) : "UNKNOWN";
}

}  // namespace sortwire::wire
