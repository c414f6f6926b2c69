// One attempt at a job, over either kind of call.
#pragma once

#include "client/cpp/request.h"
#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::client {

bool fits_unary_call(const Request& request);

Result call_unary(v1::SortService::Stub& stub, grpc::ClientContext& context, const Request& request);
Result call_stream(v1::SortService::Stub& stub, grpc::ClientContext& context, const Request& request);

}  // namespace sortwire::client
