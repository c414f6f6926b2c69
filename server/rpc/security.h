// Who may call. The files that say so are followed as they change.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>
#include <grpcpp/version_info.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/monitoring/metrics.h"
#include "server/settings/settings.h"
#include "wire/credentials.h"

namespace sortwire::server {

// It stops accepting connections for good once it has run out of descriptors (CVE-2023-4785), or holds a
// message of any size before it refuses it. 1.83 is the first release that is known to do neither.
inline constexpr bool kGrpcHasKnownFaults = GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 83;

struct TlsFiles {
  wire::Rotated<wire::KeyPair> pair;
  std::optional<wire::Rotated<wire::Certificates>> client_authorities = {};
  // gRPC keeps its old CAs unless it is given at least one good one, so it always gets this too.
  std::string unused_authority = wire::make_unused_authority();
};

class Security {
 public:
  // Reads the files, and warns of each address that is open to the network.
  explicit Security(const Settings& settings);

  // They must not outlive this.
  std::shared_ptr<grpc::ServerCredentials> credentials_for(const std::string& address) const;

  // Returns the client's name: that of its token, or else its certificate's subject, or else none. Throws
  // Unauthenticated.
  std::string identify(const grpc::ServerContext& context) const;
  // The call must have been identified earlier.
  bool still_admits(const grpc::ServerContext& context) const;

  // Reads the files again, and reports changes, faults and expiries. Only one thread may call it.
  void review(Metrics& metrics);

 private:
  struct Seen {
    std::shared_ptr<const void> contents;
    std::string trouble;
    std::string expiry_warning;
  };

  template <typename Contents>
  std::shared_ptr<const Contents> review_file(const wire::Rotated<Contents>& file, const char* setting,
                                              const char* consequence, Metrics& metrics);
  void review_expiry(const wire::Certificates& certificates, const char* setting, Metrics& metrics);

  std::unique_ptr<TlsFiles> tls_;
  std::optional<wire::Rotated<std::vector<wire::Token>>> tokens_;
  std::map<std::string, Seen> seen_;
};

}  // namespace sortwire::server
