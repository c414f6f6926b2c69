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
  explicit ChannelFactory(const Credentials& credentials);

  // With the certificates as they are now.
  std::shared_ptr<grpc::Channel> open_channel(const std::string& address, Pings pings) const;
  void authorize(grpc::ClientContext& context) const;

  // Calls the function, and again whenever a server refuses a token that has since been replaced in its file.
  void with_fresh_token(const std::function<void()>& function) const;

 private:
  std::optional<wire::Rotated<wire::TlsFiles>> tls_;
  std::string server_name_;
  std::optional<wire::Rotated<std::string>> authorization_;
};

}  // namespace sortwire::client
