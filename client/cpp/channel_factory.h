// A client's credentials, which follow their files.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <optional>
#include <string>

#include "client/cpp/client.h"
#include "wire/credentials.h"

namespace sortwire::client {

// Pings tell a server that has vanished from one that is slow, but not from one that is paused.
enum class Pings : uint8_t { kOn, kOff };

class ChannelFactory {
 public:
  ChannelFactory(const Credentials& credentials, Metadata metadata);

  // The channel has the certificates as they are now.
  std::shared_ptr<grpc::Channel> open_channel(const std::string& address, Pings pings) const;
  void add_headers(grpc::ClientContext& context, const Metadata& metadata) const;
  const Metadata& metadata() const { return metadata_; }

  // Calls the function, and again whenever a server refuses a token that has since been replaced in its file.
  void with_fresh_token(const std::function<void()>& function) const;

 private:
  std::shared_ptr<grpc::ChannelCredentials> tls_credentials() const;

  const Metadata metadata_;
  const std::string server_name_;
  const bool uses_tls_;
  std::optional<wire::Rotated<wire::Certificates>> authorities_;
  std::optional<wire::Rotated<wire::KeyPair>> pair_;
  std::optional<wire::Rotated<std::string>> authorization_;
};

}  // namespace sortwire::client
