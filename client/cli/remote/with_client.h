#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/private_server.h"

namespace sortwire::cli {

struct ServerChoice {
  // It is empty for a private server.
  std::string addresses;
  Credentials credentials;
};

inline std::vector<std::string> transport_names(const Report& report) {
  std::vector<std::string> names;
  std::ranges::transform(report.transports, std::back_inserter(names),
                         [](Transport used) { return name_of(used); });
  return names;
}

// Calls function(client) for the named server, or else for a private one.
template <typename Function>
auto with_client(const ServerChoice& server, ClientOptions options, const Function& function) {
  if (server.addresses.empty()) {
    const PrivateServer own;
    return function(Client(own.address(), options));
  }
  options.credentials = server.credentials;
  return function(Client(server.addresses, options));
}

}  // namespace sortwire::cli
