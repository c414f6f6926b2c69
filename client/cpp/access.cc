#include "client/cpp/access.h"

#include "proto/credentials.h"
#include "proto/runtime.h"

namespace sortwire::client {

Access::Access(const Credentials& credentials) : server_name_(credentials.tls_server_name) {
  wire::keep_grpc_running();
  if (!credentials.token_file.empty())
    authorization_ = "Bearer " + wire::read_tokens(credentials.token_file).front();
  if (credentials.tls_client_cert.empty() != credentials.tls_client_key.empty())
    throw InvalidArgument("mutual TLS needs both a client certificate and its key");
  const grpc::SslCredentialsOptions files{wire::read_pem(credentials.tls_ca),
                                          wire::read_pem(credentials.tls_client_key),
                                          wire::read_pem(credentials.tls_client_cert)};
  if (credentials.tls || !files.pem_root_certs.empty() || !files.pem_cert_chain.empty() ||
      !server_name_.empty())
    tls_ = grpc::SslCredentials(files);
}

std::shared_ptr<grpc::Channel> Access::open_channel(const std::string& address) const {
  grpc::ChannelArguments arguments;
  // Otherwise all channels to one address would share a socket.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // By default a channel that failed to connect fails every call for the next second, retries included.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  // gRPC's own retries would keep a copy of what has been sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A name may stand for several servers, which come and go.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 500);
  if (address.starts_with("dns:")) arguments.SetLoadBalancingPolicyName("round_robin");
  for (const auto& [name, value] : wire::kChannelArguments) arguments.SetInt(name, value);
  if (!tls_ || !wire::takes_tls(address))
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  if (!server_name_.empty()) arguments.SetSslTargetNameOverride(server_name_);
  return grpc::CreateCustomChannel(address, tls_, arguments);
}

void Access::authorize(grpc::ClientContext& context) const {
  if (!authorization_.empty()) context.AddMetadata(wire::kAuthorizationKey, authorization_);
}

}  // namespace sortwire::client
