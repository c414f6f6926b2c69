// Who may call.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <memory>
#include <string>
#include <vector>

#include "server/settings.h"

namespace sortwire::server {

class Security {
 public:
  // Reads the files, and warns of each address that is open to the network.
  explicit Security(const Settings& settings);

  std::shared_ptr<grpc::ServerCredentials> credentials_for(const std::string& address) const;

  // Throws Unauthenticated.
  void check_token(const grpc::ServerContext& context) const;

 private:
  std::shared_ptr<grpc::ServerCredentials> tls_;
  std::vector<std::string> tokens_;
};

}  // namespace sortwire::server
