#include "server/rpc/security.h"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "kernels/core/error.h"
#include "proto/credentials.h"
#include "proto/runtime.h"

namespace sortwire::server {
namespace {

bool is_local(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  const bool is_number = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return address.starts_with("unix:") || address.starts_with("unix-abstract:") || host == "localhost" ||
         host == "[::1]" || (is_number && host.starts_with("127."));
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
  if (!settings.token_file.empty()) tokens_ = wire::read_tokens(settings.token_file);
  if (!settings.tls_cert.empty()) {
    wire::keep_grpc_running();
    grpc::SslServerCredentialsOptions options(
        settings.tls_client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                       : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    options.pem_key_cert_pairs = {{wire::read_pem(settings.tls_key), wire::read_pem(settings.tls_cert)}};
    options.pem_root_certs = wire::read_pem(settings.tls_client_ca);
    tls_ = grpc::SslServerCredentials(options);
  }
  for (const std::string& address : settings.addresses) {
    if (is_local(address)) continue;
    if (tokens_.empty() && settings.tls_client_ca.empty()) {
      spdlog::warn("{} has no authentication, so anyone who reaches it can use it; see --token-file",
                   address);
    } else if (!tls_) {
      spdlog::warn("{} has no TLS, so tokens and data cross the network in the clear; see --tls-cert",
                   address);
    }
  }
}

std::shared_ptr<grpc::ServerCredentials> Security::credentials_for(const std::string& address) const {
  return tls_ && wire::takes_tls(address) ? tls_ : grpc::InsecureServerCredentials();
}

void Security::check_token(const grpc::ServerContext& context) const {
  if (tokens_.empty()) return;
  constexpr absl::string_view kScheme = "Bearer ";
  const auto& headers = context.client_metadata();
  const auto found = headers.find(wire::kAuthorizationKey);
  if (found == headers.end())
    throw Unauthenticated("this server needs a bearer token, and the call has none");
  const absl::string_view value(found->second.data(), found->second.size());
  const auto matches = [&](const std::string& token) {
    return is_token(value.substr(kScheme.size()), token);
  };
  if (!absl::StartsWithIgnoreCase(value, kScheme) || std::ranges::none_of(tokens_, matches))
    throw Unauthenticated("the call's bearer token is not one of this server's");
}

}  // namespace sortwire::server
