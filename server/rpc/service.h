#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "server/rpc/resources.h"

namespace sortwire::server {

// sortwire.v1.SortService. It uses gRPC's callback API, so a job in progress holds no thread.
std::unique_ptr<grpc::Service> make_service(Resources& resources);

}  // namespace sortwire::server
