#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "proto/limits.h"
#include "proto/runtime.h"
#include "server/rpc/services.h"

namespace sortwire::server {
namespace {

using Clock = std::chrono::steady_clock;

// A job whose result is in a buffer is not over until its client has read it.
void await_last_reads(Resources& resources, Clock::time_point end) {
  constexpr std::chrono::seconds kQuiet(1);
  resources.last_read = Clock::now();
  while (resources.admission.buffer_bytes_in_use() > 0 &&
         Clock::now() < std::min(end, resources.last_read.load() + kQuiet))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (const auto& [name, value] : wire::kChannelArguments) builder.AddChannelArgument(name, value);
}

}  // namespace

Server::Server(const std::vector<std::string>& addresses, Resources& resources)
    : resources_(resources), services_(std::make_unique<Services>()) {
  wire::keep_grpc_running();
  wire::turn_off_lock_checks();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  configure(builder);
  services_->add_to(builder);
  loop_ = std::make_unique<EventLoop>(builder.AddCompletionQueue());
  std::vector<int> ports(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i)
    builder.AddListeningPort(addresses[i], grpc::InsecureServerCredentials(), &ports[i]);
  server_ = builder.BuildAndStart();
  if (!server_) {
    throw Error(
        fmt::format("cannot listen on {}: expected HOST:PORT or unix:PATH, of this machine and not in use",
                    fmt::join(addresses, " and ")));
  }
  loop_->start(resources.busy_poll);
  services_->serve(resources, *loop_);
  for (size_t i = 0; i < addresses.size(); ++i) {
    const std::string& address = addresses[i];
    spdlog::info("listening on {}",
                 address.ends_with(":0") ? concat(address.substr(0, address.size() - 1), ports[i]) : address);
  }
}

Server::~Server() {
  resources_.exiting.request_stop();
  constexpr std::chrono::milliseconds kTimeToSendLastReplies(500);
  server_->Shutdown(std::chrono::system_clock::now() + kTimeToSendLastReplies);
  loop_->stop();
}

// gRPC's own grace period would answer new calls with CANCELLED, and one open health watch would use all of
// it.
void Server::drain(std::chrono::milliseconds grace) {
  const Clock::time_point end = Clock::now() + grace;
  resources_.draining.request_stop();
  if (!resources_.admission.drain(grace)) spdlog::warn("cancelling the jobs that are still in progress");
  await_last_reads(resources_, end);
}

}  // namespace sortwire::server
