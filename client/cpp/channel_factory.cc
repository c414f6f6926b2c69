#include "client/cpp/channel_factory.h"

#include "client/cpp/fork.h"
#include "wire/addresses.h"
#include "wire/runtime.h"

namespace sortwire::client {

constexpr auto kAnyAge = std::chrono::steady_clock::duration::max();

ChannelFactory::ChannelFactory(const Credentials& credentials) : server_name_(credentials.tls_server_name) {
  if (!credentials.token_file.empty()) {
    authorization_.emplace(std::vector{credentials.token_file},
                           [](const auto& paths) { return "Bearer " + wire::read_tokens(paths[0]).front(); });
  }
  if (credentials.tls_client_cert.empty() != credentials.tls_client_key.empty())
    throw InvalidArgument("mutual TLS needs both a client certificate and its key");
  if (credentials.tls || !credentials.tls_ca.empty() || !credentials.tls_client_cert.empty() ||
      !server_name_.empty()) {
    tls_.emplace(std::vector{credentials.tls_ca, credentials.tls_client_key, credentials.tls_client_cert},
                 wire::TlsFiles::read);
  }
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
  for (const auto& [name, value] : wire::kChannelArguments) {
    if (pings == Pings::kOn || std::string_view(name) != GRPC_ARG_KEEPALIVE_TIME_MS)
      arguments.SetInt(name, value);
  }
  if (!tls_ || !wire::takes_tls(address))
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  if (!server_name_.empty()) arguments.SetSslTargetNameOverride(server_name_);
  const std::shared_ptr<const wire::TlsFiles> files = tls_->get();
  return grpc::CreateCustomChannel(address, grpc::SslCredentials({files->ca, files->key, files->cert}),
                                   arguments);
}

void ChannelFactory::authorize(grpc::ClientContext& context) const {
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
