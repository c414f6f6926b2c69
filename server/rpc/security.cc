#include "server/rpc/security.h"

#include <absl/strings/match.h>
#include <grpc/grpc_security.h>
#include <spdlog/fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "kernels/core/error.h"
#include "server/rpc/call_log.h"
#include "wire/addresses.h"
#include "wire/headers.h"

#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

namespace sortwire::server {
namespace {

// 16 hexadecimal digits take 2^63 guesses.
constexpr size_t kShortestToken = 16;
// A token that was removed works for about twice this long at most.
constexpr std::chrono::milliseconds kGreatestAge(200);

// gRPC's C++ layer takes a certificate once. Its C layer asks before each handshake.
class CertificateSource {
 protected:
  explicit CertificateSource(const TlsFiles& files) : files_(files) {}

  grpc_server_credentials* make_credentials() {
    const auto demand = files_.client_authorities ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                                  : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(demand, fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status fetch(void* source,
                                                         grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<CertificateSource*>(source);
    const TlsFiles& files = self.files_;
    const Given fresh = {files.pair.get(),
                         files.client_authorities ? files.client_authorities->get() : nullptr};
    if (std::exchange(self.given_, fresh) == fresh) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const auto& [own, authorities] = fresh;
    const grpc_ssl_pem_key_cert_pair pair{own->key.c_str(), own->chain.pem.c_str()};
    const std::string trusted = files.unused_authority + (authorities ? authorities->pem : "");
    *config = grpc_ssl_server_certificate_config_create(trusted.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  using Given = std::pair<std::shared_ptr<const wire::KeyPair>, std::shared_ptr<const wire::Certificates>>;

  const TlsFiles& files_;
  Given given_;
};

// Each address has its own.
class RotatedCredentials final : CertificateSource, public grpc::ServerCredentials {
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 64
 public:
  explicit RotatedCredentials(const TlsFiles& files)
      : CertificateSource(files), ServerCredentials(make_credentials()) {}
#else
 public:
  explicit RotatedCredentials(const TlsFiles& files) : CertificateSource(files) {}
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

// Its time does not depend on how much of the guess is right.
bool is_token(std::string_view guess, std::string_view token) {
  size_t difference = guess.size() ^ token.size();
  for (size_t i = 0; i < guess.size(); ++i)
    difference |= static_cast<unsigned char>(guess[i] ^ token[i % token.size()]);
  return difference == 0;
}

// Returns null unless the call has one of the tokens.
const wire::Token* find_token(const grpc::ServerContext& context, const std::vector<wire::Token>& tokens) {
  constexpr absl::string_view kScheme = "Bearer ";
  const std::string_view value = header_of(context, wire::kAuthorizationKey);
  if (!absl::StartsWithIgnoreCase({value.data(), value.size()}, kScheme)) return nullptr;
  const auto found = std::ranges::find_if(
      tokens, [&](const wire::Token& token) { return is_token(value.substr(kScheme.size()), token.secret); });
  return found == tokens.end() ? nullptr : &*found;
}

}  // namespace

Security::Security(const Settings& settings) {
  if (!settings.token_file.empty()) {
    tokens_.emplace(wire::Paths{settings.token_file}, [](const wire::Paths& path, auto& tokens) {
      wire::read_tokens(path[0], kShortestToken, tokens);
    });
  }
  if (!settings.tls_cert.empty())
    tls_.reset(new TlsFiles{{wire::Paths{settings.tls_cert, settings.tls_key}, wire::read_key_pair}});
  if (!settings.tls_client_ca.empty())
    tls_->client_authorities.emplace(wire::Paths{settings.tls_client_ca}, wire::read_authorities);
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

std::string Security::identify(const grpc::ServerContext& context) const {
  if (tokens_) {
    if (header_of(context, wire::kAuthorizationKey).empty())
      throw Unauthenticated("this server needs a bearer token, and the call has none");
    auto tokens = tokens_->get(kGreatestAge);
    const wire::Token* token = find_token(context, *tokens);
    // A new token works at once.
    if (token == nullptr) token = find_token(context, *(tokens = tokens_->get()));
    if (token == nullptr) throw Unauthenticated("the call's bearer token is not one of this server's");
    if (!token->name.empty()) return token->name;
  }
  if (!tls_ || !tls_->client_authorities) return {};
  const auto identity = context.auth_context();
  if (!identity) return {};
  const auto subjects = identity->FindPropertyValues(GRPC_X509_SUBJECT_PROPERTY_NAME);
  return subjects.empty() ? "" : std::string(subjects[0].begin(), subjects[0].end());
}

bool Security::still_admits(const grpc::ServerContext& context) const {
  return !tokens_ || find_token(context, *tokens_->get(kGreatestAge)) != nullptr ||
         find_token(context, *tokens_->get()) != nullptr;
}

template <typename Contents>
std::shared_ptr<const Contents> Security::review_file(const wire::Rotated<Contents>& file,
                                                      const char* setting, const char* consequence,
                                                      Metrics& metrics) {
  const std::shared_ptr<const Contents> contents = file.get(kGreatestAge);
  const std::string trouble = file.trouble();
  metrics.set_reload_failing(setting, !trouble.empty());
  Seen& seen = seen_[setting];
  if (!trouble.empty() && trouble != seen.trouble)
    spdlog::error("--{}: {}; {}", setting, trouble, consequence);
  if (trouble.empty() && seen.contents && (contents != seen.contents || trouble != seen.trouble))
    spdlog::info("read the new --{}", setting);
  seen.contents = contents;
  seen.trouble = trouble;
  return contents;
}

void Security::review_expiry(const wire::Certificates& certificates, const char* setting, Metrics& metrics) {
  using Clock = std::chrono::system_clock;
  if (certificates.expiry == Clock::time_point()) return;
  metrics.set_expiry(setting, certificates.expiry);
  const Clock::duration left = certificates.expiry - Clock::now();
  if (left > std::chrono::days(14)) return;
  const bool has_expired = left <= Clock::duration();
  const std::string warning =
      fmt::format("--{}: a certificate {} at {:%FT%TZ}", setting, has_expired ? "expired" : "expires",
                  fmt::gmtime(Clock::to_time_t(certificates.expiry)));
  if (std::exchange(seen_[setting].expiry_warning, warning) != warning)
    spdlog::log(has_expired ? spdlog::level::err : spdlog::level::warn, "{}", warning);
}

void Security::review(Metrics& metrics) {
  if (tokens_) review_file(*tokens_, "token-file", "only its good lines admit anyone", metrics);
  if (!tls_) return;
  review_expiry(review_file(tls_->pair, "tls-cert", "keeping the old certificate and key", metrics)->chain,
                "tls-cert", metrics);
  if (auto& authorities = tls_->client_authorities) {
    review_expiry(*review_file(*authorities, "tls-client-ca", "only its good CAs are trusted", metrics),
                  "tls-client-ca", metrics);
  }
}

}  // namespace sortwire::server
