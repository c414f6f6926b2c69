#include "wire/status.h"

#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

namespace sortwire::wire {
namespace {

constexpr const char* kDeviceFaultKey = "sortwire-device-fault";
constexpr const char* kCutOffKey = "sortwire-cut-off";

// A limit of the server's process is no fault of the server.
grpc::StatusCode code_of(const std::system_error& error) {
  switch (error.code().value()) {
    case EFBIG: return grpc::RESOURCE_EXHAUSTED;
    case EAGAIN:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC: return grpc::UNAVAILABLE;
    default: return grpc::INTERNAL;
  }
}

}  // namespace

Ending Ending::of(const std::exception_ptr& error) {
  if (!error) return {};
  try {
    std::rethrow_exception(error);
  } catch (const InvalidArgument& cause) {
    return {{grpc::INVALID_ARGUMENT, cause.what()}};
  } catch (const TooLarge& cause) {
    return {{grpc::RESOURCE_EXHAUSTED, cause.what()}};
  } catch (const Unavailable& cause) {
    return {{grpc::UNAVAILABLE, cause.what()}};
  } catch (const NotFound& cause) {
    return {{grpc::NOT_FOUND, cause.what()}};
  } catch (const AlreadyExists& cause) {
    return {{grpc::ALREADY_EXISTS, cause.what()}};
  } catch (const OutOfRange& cause) {
    return {{grpc::OUT_OF_RANGE, cause.what()}};
  } catch (const DeadlineExceeded& cause) {
    return {{grpc::DEADLINE_EXCEEDED, cause.what()}};
  } catch (const Cancelled& cause) {
    return {{grpc::CANCELLED, cause.what()}};
  } catch (const Unauthenticated& cause) {
    return {{grpc::UNAUTHENTICATED, cause.what()}};
  } catch (const Unimplemented& cause) {
    return {{grpc::UNIMPLEMENTED, cause.what()}};
  } catch (const DeviceFault& cause) {
    return {.status = {grpc::UNAVAILABLE, cause.what()}, .is_device_fault = true};
  } catch (const OutOfDeviceMemory& cause) {
    return {
        {grpc::UNAVAILABLE, concat(cause.what(), "; another process may have taken the device's memory")}};
  } catch (const std::bad_alloc&) {
    return {{grpc::UNAVAILABLE, "the server's machine is out of memory"}};
  } catch (const std::system_error& cause) {
    return {{code_of(cause), cause.what()}};
  } catch (const std::exception& cause) {
    return {{grpc::INTERNAL, cause.what()}};
  }
}

Ending Ending::of(grpc::Status status, const grpc::ClientContext& context) {
  if (status.ok()) return {};
  const auto& trailers = context.GetServerTrailingMetadata();
  return {std::move(status), trailers.contains(kRequestIdKey), trailers.contains(kDeviceFaultKey),
          trailers.contains(kCutOffKey)};
}

Metadata Ending::trailers(const grpc::ServerContext& context) const {
  Metadata trailers;
  if (was_cut_off) trailers.emplace_back(kCutOffKey, "1");
  if (is_device_fault) trailers.emplace_back(kDeviceFaultKey, "1");
  // This stops a stock client's retries, which would carry a request that breaks devices to every replica.
  if (is_device_fault && context.client_metadata().contains("grpc-previous-rpc-attempts"))
    trailers.emplace_back("grpc-retry-pushback-ms", "-1");
  return trailers;
}

void Ending::throw_unless_ok() const {
  if (status.ok()) return;
  if (is_device_fault) throw DeviceFault(status.error_message());
  // gRPC's own words seldom say that a handshake failed.
  if (is_out_of_reach()) {
    throw Unavailable(status.error_message(),
                      "; check the address, that both ends use TLS or neither, and any certificate and key");
  }
  switch (status.error_code()) {
    case grpc::INVALID_ARGUMENT: throw InvalidArgument(status.error_message());
    case grpc::RESOURCE_EXHAUSTED: throw TooLarge(status.error_message());
    case grpc::UNAVAILABLE: throw Busy(status.error_message(), was_cut_off);
    case grpc::NOT_FOUND: throw NotFound(status.error_message());
    case grpc::ALREADY_EXISTS: throw AlreadyExists(status.error_message());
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
