#pragma once

#include <grpcpp/server.h>

namespace sortwire::server {

// Stops listening, and tells each connection's client to make its new calls elsewhere. Calls that are in
// progress or already on their way are still served, whereas Server::Shutdown would answer the latter with
// CANCELLED.
void send_goaway(grpc::Server& server);

}  // namespace sortwire::server
