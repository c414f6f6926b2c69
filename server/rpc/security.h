// Who may call. The files that say so are followed as they change.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>
#include <grpcpp/version_info.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/settings.h"
#include "wire/credentials.h"

namespace sortwire::server {

// It stops accepting connections for good once it has run out of descriptors (CVE-2023-4785), or holds a
// message of any size before it refuses it. 1.83 is the first release that is known to do neither.
inline constexpr bool kGrpcHasKnownFaults = GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 83;

class Security {
 public:
  // Reads the files, and warns of each address that is open to the network.
  explicit Security(const Settings& settings);

  // They must not outlive this.
  std::shared_ptr<grpc::ServerCredentials> credentials_for(const std::string& address) const;

  // Throws Unauthenticated.
  void check_token(const grpc::ServerContext& context) const;

 private:
  std::optional<wire::Rotated<wire::TlsFiles>> tls_;
  std::optional<wire::Rotated<std::vector<std::string>>> tokens_;
};

}  // namespace sortwire::server
