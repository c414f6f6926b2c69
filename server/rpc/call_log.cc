#include "server/rpc/call_log.h"

#include <algorithm>
#include <cmath>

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

// A W3C traceparent has a version, the trace's id, the caller's own id and flags, all in lower-case
// hexadecimal.
std::string_view trace_id_of(const grpc::ServerContext& context) {
  constexpr std::string_view kForm = "00-00000000000000000000000000000000-0000000000000000-00";
  const std::string_view parent = header_of(context, "traceparent").substr(0, kForm.size());
  const auto fits = [](char letter, char form) {
    return form == '-' ? letter == '-'
                       : std::string_view("0123456789abcdef").find(letter) != std::string_view::npos;
  };
  if (!std::ranges::equal(parent, kForm, fits)) return {};
  const std::string_view id = parent.substr(3, 32);
  return id == kForm.substr(3, 32) ? std::string_view() : id;
}

}  // namespace

std::string_view header_of(const grpc::ServerContext& context, const char* key) {
  const auto& headers = context.client_metadata();
  const auto found = headers.find(key);
  return found == headers.end() ? std::string_view()
                                : std::string_view(found->second.data(), found->second.size());
}

std::string request_id_of(const grpc::ServerContext& context) {
  const std::string_view id = header_of(context, wire::kRequestIdKey);
  return wire::is_request_id(id) ? std::string(id) : wire::make_request_id();
}

void log_call(const grpc::ServerContext& context, const std::string& request_id, const CallRecord& call,
              const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  if (!spdlog::should_log(level_of(code))) return;
  // This one's message can quote a request's offsets.
  const std::string cause = code == grpc::INVALID_ARGUMENT ? "" : status.error_message();
  log_with_fields(level_of(code), cause.empty() ? "call ended" : "call ended: " + cause,
                  {{"request_id", request_id},
                   {"trace_id", trace_id_of(context)},
                   {"client", call.client},
                   {"method", call.method},
                   {"status", wire::name_of(code)},
                   {"peer", context.peer()},
                   {"ms", std::round(1e6 * call.time.count()) / 1000}});
}

}  // namespace sortwire::server
