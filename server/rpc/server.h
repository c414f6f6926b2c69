#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "server/rpc/resources.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace sortwire::server {

// Serves the protocol, with health and reflection, from construction until shut_down().
class Server {
 public:
  Server(const std::vector<std::string>& addresses, Resources& resources);
  ~Server();

  // Lets the jobs in progress finish, for up to the grace period.
  void shut_down(std::chrono::milliseconds grace);

 private:
  Resources& resources_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace sortwire::server
