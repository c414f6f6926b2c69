#include "server/rpc/call_log.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "server/monitoring/log.h"
#include "wire/status.h"

namespace sortwire::server {
namespace {

spdlog::level::level_enum level_of(grpc::StatusCode code) {
  switch (code) {
    // These are routine, and come in floods.
    case grpc::OK:
    case grpc::CANCELLED:
    case grpc::NOT_FOUND:
    case grpc::UNAVAILABLE: return spdlog::level::debug;
    case grpc::INTERNAL: return spdlog::level::err;
    default: return spdlog::level::info;
  }
}

}  // namespace

std::string request_id_of(const grpc::ServerContext& context) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  const auto& headers = context.client_metadata();
  if (const auto found = headers.find(wire::kRequestIdKey); found != headers.end()) {
    const grpc::string_ref id = found->second;
    if (!id.empty() && id.size() <= 64 && std::ranges::all_of(id, is_plain)) return {id.begin(), id.end()};
  }
  thread_local std::mt19937_64 random(std::random_device{}());
  return fmt::format("{:016x}", random());
}

void log_call(const grpc::ServerContext& context, const std::string& request_id, const char* method,
              const grpc::Status& status, std::chrono::duration<double, std::milli> time) {
  const grpc::StatusCode code = status.error_code();
  if (!spdlog::should_log(level_of(code))) return;
  // This one's message can quote a request's offsets.
  const std::string cause = code == grpc::INVALID_ARGUMENT ? "" : status.error_message();
  log_with_fields(level_of(code), cause.empty() ? "call ended" : "call ended: " + cause,
                  {{"request_id", request_id},
                   {"method", method},
                   {"status", wire::name_of(code)},
                   {"peer", context.peer()},
                   {"ms", std::round(1000 * time.count()) / 1000}});
}

}  // namespace sortwire::server
