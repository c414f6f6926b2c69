#include "proto/status.h"

#include <new>

#include "kernels/core/error.h"

namespace sortwire::wire {

grpc::Status to_status(const std::exception_ptr& error) {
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
  } catch (const std::bad_alloc&) {
    return {grpc::UNAVAILABLE, "the server's machine is out of memory"};
  } catch (const std::exception& cause) {
    return {grpc::INTERNAL, cause.what()};
  }
}

void throw_unless_ok(const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::OK: return;
    case grpc::INVALID_ARGUMENT: throw InvalidArgument(status.error_message());
    case grpc::RESOURCE_EXHAUSTED: throw TooLarge(status.error_message());
    case grpc::UNAVAILABLE: throw Unavailable(status.error_message());
    case grpc::NOT_FOUND: throw NotFound(status.error_message());
    case grpc::OUT_OF_RANGE: throw OutOfRange(status.error_message());
    case grpc::DEADLINE_EXCEEDED: throw DeadlineExceeded(status.error_message());
    case grpc::CANCELLED: throw Cancelled(status.error_message());
    default: throw Error("gRPC status ", status.error_code(), ": ", status.error_message());
  }
}

}  // namespace sortwire::wire
