#pragma once

#include <memory>
#include <optional>
#include <thread>

#include "server/monitoring/watchdog.h"
#include "server/rpc/call_table.h"
#include "server/rpc/resources.h"
#include "server/rpc/security.h"

namespace sortwire::server {

// Serves the protocol, with health and reflection, for as long as it lives.
class Server {
 public:
  Server(Resources& resources, Security& security);
  ~Server();

  // Stops being ready, then sends its clients away, and gives the calls in progress the grace period.
  void drain();
  // Ends all calls but health's with UNAVAILABLE.
  void cut_off_calls();

 private:
  class Listener;
  enum class Audience : uint8_t { kClients, kProbes };

  void start_watchdog();
  void pass_time(std::chrono::milliseconds time);
  void route(const std::shared_ptr<GrpcCall>& call, Audience audience);

  Resources& resources_;
  Security& security_;
  // The tables are apart, so that callers with no token cannot crowd out others.
  CallTable calls_;
  CallTable health_calls_;
  CallTable probes_;
  std::unique_ptr<Listener> for_probes_;
  std::unique_ptr<Listener> for_clients_;
  std::optional<Watchdog> watchdog_;
  std::jthread tick_thread_;
};

}  // namespace sortwire::server
