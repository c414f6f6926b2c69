// What the log says of a call.
#pragma once

#include <grpcpp/server_context.h>

#include <chrono>
#include <string>

namespace sortwire::server {

// The client's own if it sent a plain one, and otherwise a new one.
std::string request_id_of(const grpc::ServerContext& context);

void log_call(const grpc::ServerContext& context, const std::string& request_id, const char* method,
              const grpc::Status& status, std::chrono::duration<double, std::milli> time);

}  // namespace sortwire::server
