#include "server/rpc/goaway.h"

#include <grpcpp/alarm.h>

#include <future>
#include <memory>

// gRPC's library exports these two, in 1.51 as in 1.83, but its installed headers lack them. A grpc_server is
// one of these objects.
namespace grpc_core {
class Server {
 public:
  void StopListening();  // NOLINT(readability-identifier-naming)
  void SendGoaways();    // NOLINT(readability-identifier-naming)
};
}  // namespace grpc_core

namespace sortwire::server {

void send_goaway(grpc::Server& server) {
  auto* const core = reinterpret_cast<grpc_core::Server*>(server.c_server());
  const auto done = std::make_shared<std::promise<void>>();
  // They need the context that gRPC sets up on its own threads.
  grpc::Alarm alarm;
  alarm.Set(gpr_now(GPR_CLOCK_MONOTONIC), [core, done](bool /*is_ok*/) {
    core->StopListening();
    core->SendGoaways();
    done->set_value();
  });
  done->get_future().wait();
}

}  // namespace sortwire::server
