#include "server/rpc/health.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <iostream>

#include "rpc/health.grpc.pb.h"

namespace sortwire::server {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

using enum ServerState::Flag;

constexpr std::array<std::string_view, 4> kServices = {"liveness", "readiness", "",
                                                       "sortwire.v1.SortService"};

bool is_alive(const Resources& resources) {
  return !resources.pool.fault().stop_requested() && !resources.state.is(kStalled);
}

HealthCheckResponse health_of(std::string_view service, const Resources& resources) {
  const bool is_serving = service == "liveness" ? is_alive(resources) : is_ready(resources);
  HealthCheckResponse health;
  health.set_status(is_serving ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING);
  if (std::ranges::count(kServices, service) == 0) health.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  return health;
}

}  // namespace

bool is_ready(const Resources& resources) { return is_alive(resources) && !resources.state.is(kDraining); }

void HealthCheckCall::start() {
  call_->read(then([this](grpc::ByteBuffer* received) {
    const std::exception_ptr error = error_of([&] {
      // HAProxy cannot send the zero bytes that frame an empty request, so none at all counts as one.
      const auto request =
          received == nullptr ? HealthCheckRequest() : wire::parse<HealthCheckRequest>(*received);
      const HealthCheckResponse health = health_of(request.service(), resources_);
      if (health.status() == HealthCheckResponse::SERVICE_UNKNOWN)
        throw NotFound("there is no such service; expected liveness, readiness or none");
      call_->reply(wire::serialize(health));
    });
    if (error) call_->finish(error);
  }));
}

void HealthListCall::start() {
  read_request<grpc::health::v1::HealthListRequest>([this](const auto& /*request*/, auto& /*payload*/) {
    grpc::health::v1::HealthListResponse list;
    for (const std::string_view service : kServices)
      (*list.mutable_statuses())[std::string(service)] = health_of(service, resources_);
    call_->reply(wire::serialize(list));
  });
}

void HealthWatchCall::start() {
  read_request<HealthCheckRequest>([this](const HealthCheckRequest& request, auto& /*payload*/) {
    service_ = request.service().substr(0, 64);
    self_ = shared_from_this();
    watcher_ = std::make_shared<ServerState::Watcher>([this, handler = weak_from_this()] {
      if (const auto self = handler.lock()) update();
    });
    resources_.state.watch(watcher_);
    on_end_.emplace(call_->stop_token(), *watcher_);
    update();
    // gRPC would hold whatever else came, for as long as the watch lasts.
    call_->read(then([this](grpc::ByteBuffer* more) {
      if (more != nullptr)
        call_->finish(std::make_exception_ptr(InvalidArgument("a watch takes one request")));
    }));
  });
}

void HealthWatchCall::update() {
  const std::lock_guard lock(mutex_);
  if (call_->stop_token().stop_requested()) return self_.reset();
  if (is_writing_) return;
  if (const HealthCheckResponse health = health_of(service_, resources_); health.status() != last_sent_) {
    is_writing_ = true;
    last_sent_ = health.status();
    call_->write(wire::serialize(health), then([this](bool /*was_sent*/) {
                   std::unique_lock writing(mutex_);
                   is_writing_ = false;
                   writing.unlock();
                   update();
                 }));
  } else if (resources_.state.is(kExiting)) {
    call_->finish(std::make_exception_ptr(Unavailable("the server is shutting down")));
  }
}

bool probe(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::health::v1::Health::Stub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
  HealthCheckResponse health;
  const grpc::Status status = stub.Check(&context, {}, &health);
  if (health.status() == HealthCheckResponse::SERVING) return true;
  std::cerr << "sortwire-server: " << address << " is not ready: "
            << (status.ok() ? "it is shutting down, or has stalled" : status.error_message()) << '\n';
  return false;
}

}  // namespace sortwire::server
