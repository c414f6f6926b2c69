#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <spdlog/fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "proto/limits.h"
#include "proto/runtime.h"
#include "server/rpc/stream_call.h"
#include "server/rpc/unary_call.h"
#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::server {
namespace {

class Service final : public v1::SortService::CallbackService {
 public:
  explicit Service(Resources resources) : resources_(resources) {}

  grpc::ServerUnaryReactor* Sort(grpc::CallbackServerContext* /*context*/, const v1::SortRequest* request,
                                 v1::SortResponse* response) override {
    return UnaryCall::start(resources_, *request, *response);
  }

  grpc::ServerUnaryReactor* Argsort(grpc::CallbackServerContext* /*context*/,
                                    const v1::ArgsortRequest* request,
                                    v1::ArgsortResponse* response) override {
    return UnaryCall::start(resources_, *request, *response);
  }

  grpc::ServerUnaryReactor* TopK(grpc::CallbackServerContext* /*context*/, const v1::TopKRequest* request,
                                 v1::TopKResponse* response) override {
    return UnaryCall::start(resources_, *request, *response);
  }

  StreamReactor* StreamSort(grpc::CallbackServerContext* /*context*/) override {
    return new StreamCall(resources_);
  }

  grpc::ServerUnaryReactor* GetServerInfo(grpc::CallbackServerContext* context,
                                          const v1::GetServerInfoRequest* /*request*/,
                                          v1::GetServerInfoResponse* info) override {
    info->set_version(SORTWIRE_VERSION);
    for (const DeviceStatus& status : resources_.pool.statuses()) {
      v1::DeviceInfo& device = *info->add_devices();
      device.set_name(status.name);
      device.set_description(status.description);
      device.set_memory_bytes(status.memory_bytes);
      device.set_memory_in_use_bytes(status.memory_in_use_bytes);
      device.set_allocations(status.allocations);
    }
    info->set_host_memory_bytes(resources_.admission.budget());
    info->set_host_memory_in_use_bytes(resources_.admission.bytes_in_use());
    info->set_max_job_bytes(resources_.admission.large_job_budget());
    info->set_max_message_bytes(wire::kMaxMessageBytes);
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

 private:
  Resources resources_;
};

void configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A client that vanished would hold its job's memory for two hours. A timeout of 1 s drops healthy clients.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
}

}  // namespace

Server::Server(const std::vector<std::string>& addresses, Admission& admission, Pool& pool)
    : admission_(admission), service_(std::make_unique<Service>(Resources{admission, pool})) {
  wire::keep_grpc_running();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  configure(builder);
  builder.RegisterService(service_.get());
  std::vector<int> ports(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i)
    builder.AddListeningPort(addresses[i], grpc::InsecureServerCredentials(), &ports[i]);
  server_ = builder.BuildAndStart();
  if (!server_) {
    throw Error(
        fmt::format("cannot listen on {}: expected HOST:PORT or unix:PATH, of this machine and not in use",
                    fmt::join(addresses, " and ")));
  }
  server_->GetHealthCheckService()->SetServingStatus(v1::SortService::service_full_name(), true);
  for (size_t i = 0; i < addresses.size(); ++i) {
    const std::string& address = addresses[i];
    spdlog::info("listening on {}",
                 address.ends_with(":0") ? concat(address.substr(0, address.size() - 1), ports[i]) : address);
  }
}

Server::~Server() = default;

// gRPC's own grace period would answer new calls with CANCELLED, and one open health watch would use all of
// it.
void Server::shut_down(std::chrono::milliseconds grace) {
  server_->GetHealthCheckService()->Shutdown();
  if (!admission_.drain(grace)) spdlog::warn("cancelling the jobs that are still in progress");
  constexpr std::chrono::milliseconds kTimeToSendLastReplies(500);
  server_->Shutdown(std::chrono::system_clock::now() + kTimeToSendLastReplies);
}

}  // namespace sortwire::server
