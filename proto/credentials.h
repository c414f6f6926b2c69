// The files that both ends read to secure a connection. No message here quotes their contents.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sortwire::wire {

inline constexpr const char* kAuthorizationKey = "authorization";

// A Unix socket has its file's permissions in place of TLS.
inline bool takes_tls(std::string_view address) { return !address.starts_with("unix:"); }

// Empty for an empty path.
std::string read_pem(const std::string& path);

// One for each line that is not blank, and at least one.
std::vector<std::string> read_tokens(const std::string& path);

}  // namespace sortwire::wire
