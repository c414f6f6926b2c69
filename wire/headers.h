// The headers that a call carries beside its messages.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sortwire::wire {

using Metadata = std::vector<std::pair<std::string, std::string>>;

inline constexpr const char* kAuthorizationKey = "authorization";
// This is also a trailer of every status that a server gives.
inline constexpr const char* kRequestIdKey = "x-request-id";
// How long a job may wait for the server's memory before it is refused.
inline constexpr const char* kLongestWaitKey = "sortwire-max-wait-ms";

// Whether a server would adopt the id: up to 64 letters, digits, dots, dashes and underscores.
bool is_request_id(std::string_view id);
std::string make_request_id();

}  // namespace sortwire::wire
