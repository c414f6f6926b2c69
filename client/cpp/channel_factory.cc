#include "client/cpp/channel_factory.h"

#include "client/cpp/call_context.h"
#include "client/cpp/fork.h"
#include "wire/addresses.h"
#include "wire/headers.h"
#include "wire/runtime.h"

namespace sortwire::client {

constexpr auto kAnyAge = std::chrono::steady_clock::duration::max();

ChannelFactory::ChannelFactory(const Credentials& credentials, Metadata metadata)
    : metadata_(std::move(metadata)),
      server_name_(credentials.tls_server_name),
      uses_tls_(credentials.tls || !credentials.tls_ca.empty() || !credentials.tls_client_cert.empty() ||
                !server_name_.empty()) {
  check_metadata(metadata_, credentials);
  if (!credentials.token_file.empty()) {
    authorization_.emplace(wire::Paths{credentials.token_file},
                           [](const wire::Paths& path, std::string& header) {
                             std::vector<wire::Token> tokens;
                             wire::read_tokens(path[0], 1, tokens);
                             header = "Bearer " + tokens.front().secret;
                           });
  }
  if (credentials.tls_client_cert.empty() != credentials.tls_client_key.empty())
    throw InvalidArgument("mutual TLS needs both a client certificate and its key");
  if (!credentials.tls_ca.empty())
    authorities_.emplace(wire::Paths{credentials.tls_ca}, wire::read_authorities);
  if (!credentials.tls_client_cert.empty())
    pair_.emplace(wire::Paths{credentials.tls_client_cert, credentials.tls_client_key}, wire::read_key_pair);
}

std::shared_ptr<grpc::ChannelCredentials> ChannelFactory::tls_credentials() const {
  grpc::SslCredentialsOptions options;
  if (authorities_) {
    options.pem_root_certs = authorities_->get()->pem;
    // With none, gRPC would trust the system's.
    if (options.pem_root_certs.empty()) throw Unavailable("no CA is trusted: ", authorities_->trouble());
  }
  if (pair_) {
    const auto pair = pair_->get();
    options.pem_private_key = pair->key;
    options.pem_cert_chain = pair->chain.pem;
  }
  return grpc::SslCredentials(options);
}

std::shared_ptr<grpc::Channel> ChannelFactory::open_channel(const std::string& address, Pings pings) const {
  connected_process = getpid();
  wire::keep_grpc_running();
  grpc::ChannelArguments arguments;
  // Otherwise all channels to one address would share a socket.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (wire::is_local(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC's own retries would keep a copy of what has been sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A name may stand for several servers, which come and go.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 500);
  if (address.starts_with("dns:")) arguments.SetLoadBalancingPolicyName("round_robin");
  for (const auto& [name, value] : wire::kChannelArguments) arguments.SetInt(name, value);
  if (pings == Pings::kOn) arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kPingIntervalMs);
  // A timeout of 1 s drops healthy servers.
  for (const char* name : wire::kPingTimeoutArguments) arguments.SetInt(name, 20'000);
  if (!uses_tls_ || !wire::takes_tls(address))
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  if (!server_name_.empty()) arguments.SetSslTargetNameOverride(server_name_);
  return grpc::CreateCustomChannel(address, tls_credentials(), arguments);
}

void ChannelFactory::add_headers(grpc::ClientContext& context, const Metadata& metadata) const {
  for (const auto& [name, value] : metadata) context.AddMetadata(name, value);
  if (authorization_) context.AddMetadata(wire::kAuthorizationKey, *authorization_->get(kAnyAge));
}

void ChannelFactory::with_fresh_token(const std::function<void()>& function) const {
  while (authorization_) {
    const auto sent = authorization_->get(kAnyAge);
    try {
      return function();
    } catch (const Unauthenticated&) {
      if (authorization_->get() == sent) throw;
    }
  }
  function();
}

}  // namespace sortwire::client
