#pragma once

#include <grpcpp/server.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "server/rpc/event_loop.h"
#include "server/rpc/resources.h"

namespace sortwire::server {

class Services;

// Serves the protocol, with health and reflection, for as long as it lives.
class Server {
 public:
  Server(const std::vector<std::string>& addresses, Resources& resources);
  ~Server();

  // Refuses new jobs, and lets those in progress finish, for up to the grace period.
  void drain(std::chrono::milliseconds grace);

 private:
  Resources& resources_;
  const std::unique_ptr<Services> services_;
  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace sortwire::server
