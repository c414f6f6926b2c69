// Standard health. gRPC's own would bring a second pool of threads, which would take over the sockets.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "server/rpc/call.h"

namespace sortwire::server {

class HealthCheckCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;
};

class HealthListCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;
};

class HealthWatchCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;

 private:
  // Sends the status if it has changed, or ends the call if the server is exiting.
  void update();

  std::string service_;
  std::mutex mutex_;
  int last_sent_ = 0;
  bool is_writing_ = false;
  // The call has no operation under way to keep this alive, so it keeps itself until the call ends.
  std::shared_ptr<Handler> self_;
  std::shared_ptr<ServerState::Watcher> watcher_;
  std::optional<std::stop_callback<ServerState::Watcher>> on_end_;
};

bool is_ready(const Resources& resources);

// Asks the server at an address without TLS whether it is ready, and says on standard error why not.
bool probe(const std::string& address);

}  // namespace sortwire::server
