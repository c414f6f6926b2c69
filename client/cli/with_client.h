#pragma once

#include <string>

#include "client/cpp/client.h"
#include "client/cpp/private_server.h"

namespace sortwire::cli {

// Calls function(client) for the named server, or else for a private one on `devices`.
template <typename Function>
auto with_client(const std::string& server, const char* devices, const ClientOptions& options,
                 const Function& function) {
  if (!server.empty()) return function(Client(server, options));
  const PrivateServer own({"--devices", devices});
  return function(Client(own.address(), options));
}

}  // namespace sortwire::cli
