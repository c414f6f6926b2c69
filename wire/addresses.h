// What both ends can tell from a gRPC address.
#pragma once

#include <string_view>

namespace sortwire::wire {

// A Unix socket has its file's permissions in place of TLS.
inline bool takes_tls(std::string_view address) { return !address.starts_with("unix:"); }

// Leaves out any scheme, name server or port.
inline std::string_view host_of(std::string_view address) {
  address.remove_prefix(address.rfind('/') + 1);
  for (const std::string_view scheme : {"dns:", "ipv4:", "ipv6:"}) {
    if (address.starts_with(scheme)) address.remove_prefix(scheme.size());
  }
  return address.substr(0, address.starts_with('[') ? address.find(']') + 1 : address.find(':'));
}

inline bool is_loopback(std::string_view address) {
  const std::string_view host = host_of(address);
  const bool is_number = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return address.starts_with("unix:") || address.starts_with("unix-abstract:") || host == "localhost" ||
         host == "[::1]" || (is_number && host.starts_with("127."));
}

inline bool is_local(std::string_view address) {
  return is_loopback(address) || host_of(address) == "0.0.0.0" || host_of(address) == "[::]";
}

}  // namespace sortwire::wire
