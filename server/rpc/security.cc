#include "server/rpc/security.h"

#include <absl/strings/match.h>
#include <grpc/grpc_security.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "kernels/core/error.h"
#include "wire/addresses.h"

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

namespace sortwire::server {
namespace {

// gRPC's C++ layer takes a certificate once. Its C layer asks before each handshake, and keeps the last good
// one while a new certificate and its key do not yet match.
class CertificateSource {
 protected:
  explicit CertificateSource(const wire::Rotated<wire::TlsFiles>& files) : files_(files) {}

  grpc_server_credentials* make_credentials() {
    const auto demand = files_.get()->ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                                 : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(demand, fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status fetch(void* source,
                                                         grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<CertificateSource*>(source);
    const std::shared_ptr<const wire::TlsFiles> files = self.files_.get();
    if (std::exchange(self.given_, files) == files) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{files->key.c_str(), files->cert.c_str()};
    // gRPC insists on CAs even where it asks no client for a certificate.
    const std::string& ca = files->ca.empty() ? files->cert : files->ca;
    *config = grpc_ssl_server_certificate_config_create(ca.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const wire::Rotated<wire::TlsFiles>& files_;
  std::shared_ptr<const wire::TlsFiles> given_;
};

// For one address.
class RotatedCredentials final : CertificateSource, public grpc::ServerCredentials {
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 64
 public:
  explicit RotatedCredentials(const wire::Rotated<wire::TlsFiles>& files)
      : CertificateSource(files), ServerCredentials(make_credentials()) {}
#else
 public:
  explicit RotatedCredentials(const wire::Rotated<wire::TlsFiles>& files) : CertificateSource(files) {}
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*unused*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* const credentials = make_credentials();
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }
#endif
};

auto log_changes_to(const char* subject) {
  return [subject](const std::string& trouble) {
    trouble.empty() ? spdlog::info("read the new {}", subject)
                    : spdlog::warn("keeping the old {}: {}", subject, trouble);
  };
}

// Its time does not depend on how much of the guess is right.
bool is_token(absl::string_view guess, std::string_view token) {
  size_t difference = guess.size() ^ token.size();
  for (size_t i = 0; i < guess.size(); ++i)
    difference |= static_cast<unsigned char>(guess[i] ^ token[i % token.size()]);
  return difference == 0;
}

}  // namespace

Security::Security(const Settings& settings) {
  if (!settings.token_file.empty()) {
    tokens_.emplace(
        std::vector{settings.token_file}, [](const auto& paths) { return wire::read_tokens(paths[0]); },
        log_changes_to("tokens"));
  }
  if (!settings.tls_cert.empty()) {
    tls_.emplace(std::vector{settings.tls_client_ca, settings.tls_key, settings.tls_cert},
                 wire::TlsFiles::read, log_changes_to("certificates"));
  }
  for (const std::string& address : settings.addresses) {
    if (wire::is_loopback(address)) continue;
    if (!tokens_ && settings.tls_client_ca.empty()) {
      spdlog::warn("{} has no authentication, so anyone who reaches it can use it; see --token-file",
                   address);
    } else if (!tls_) {
      spdlog::warn("{} has no TLS, so tokens and data cross the network in the clear; see --tls-cert",
                   address);
    }
  }
  const bool is_open = !std::ranges::all_of(settings.addresses, wire::is_loopback) ||
                       !(settings.health_address.empty() || wire::is_loopback(settings.health_address));
  if (kGrpcHasKnownFaults && is_open) {
    spdlog::warn(
        "this server is built on gRPC {}, which a burst of connections or one huge message can put out of "
        "service; beyond loopback, use a build on gRPC 1.83 or later",
        GRPC_CPP_VERSION_STRING);
  }
}

std::shared_ptr<grpc::ServerCredentials> Security::credentials_for(const std::string& address) const {
  if (!tls_ || !wire::takes_tls(address)) return grpc::InsecureServerCredentials();
  return std::make_shared<RotatedCredentials>(*tls_);
}

void Security::check_token(const grpc::ServerContext& context) const {
  if (!tokens_) return;
  constexpr absl::string_view kScheme = "Bearer ";
  const auto& headers = context.client_metadata();
  const auto found = headers.find(wire::kAuthorizationKey);
  if (found == headers.end())
    throw Unauthenticated("this server needs a bearer token, and the call has none");
  const absl::string_view value(found->second.data(), found->second.size());
  const auto is_among = [&](const std::shared_ptr<const std::vector<std::string>>& tokens) {
    return absl::StartsWithIgnoreCase(value, kScheme) && std::ranges::any_of(*tokens, [&](const auto& token) {
             return is_token(value.substr(kScheme.size()), token);
           });
  };
  // A token that was removed works for a second at most, and a new one works at once.
  if (!is_among(tokens_->get(std::chrono::seconds(1))) && !is_among(tokens_->get()))
    throw Unauthenticated("the call's bearer token is not one of this server's");
}

}  // namespace sortwire::server
