// A client's credentials, read from their files once.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

#include "client/cpp/client.h"

namespace sortwire::client {

class Access {
 public:
  explicit Access(const Credentials& credentials);

  std::shared_ptr<grpc::Channel> open_channel(const std::string& address) const;
  void authorize(grpc::ClientContext& context) const;

 private:
  // Null without TLS.
  std::shared_ptr<grpc::ChannelCredentials> tls_;
  std::string server_name_;
  std::string authorization_;
};

}  // namespace sortwire::client
