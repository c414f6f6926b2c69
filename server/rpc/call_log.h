// What the log says of a call.
#pragma once

#include <grpcpp/server_context.h>

#include <string>
#include <string_view>

#include "server/monitoring/metrics.h"

namespace sortwire::server {

// Returns the value of the first such header, which is empty if there is none.
std::string_view header_of(const grpc::ServerContext& context, const char* key);

// Returns the client's own if it sent a plain one, and otherwise a new one.
std::string request_id_of(const grpc::ServerContext& context);

void log_call(const grpc::ServerContext& context, const std::string& request_id, const CallRecord& call,
              const grpc::Status& status);

}  // namespace sortwire::server
