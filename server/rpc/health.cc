#include "server/rpc/health.h"

#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::server {
namespace {

HealthCheckResponse::ServingStatus status_of(const std::string& service, const Resources& resources) {
  if (!service.empty() && service != v1::SortService::service_full_name())
    return HealthCheckResponse::SERVICE_UNKNOWN;
  return resources.draining.stop_requested() ? HealthCheckResponse::NOT_SERVING
                                             : HealthCheckResponse::SERVING;
}

}  // namespace

void HealthCheckCall::start() {
  finish(error_of([&] {
    response_.set_status(status_of(request.service(), resources_));
    if (response_.status() == HealthCheckResponse::SERVICE_UNKNOWN)
      throw NotFound("there is no such service");
  }));
}

void HealthWatchCall::start() {
  for (const std::stop_source* source : {&resources_.draining, &resources_.exiting}) {
    triggers_.emplace_back(source->get_token(), [this, call = weak_from_this()] {
      if (const auto self = call.lock()) update();
    });
  }
  update();
}

void HealthWatchCall::update() {
  const std::lock_guard lock(mutex_);
  if (is_busy_) return;
  if (const auto status = status_of(request.service(), resources_); status != last_sent_.status()) {
    is_busy_ = true;
    last_sent_.set_status(status);
    stream.Write(last_sent_, then([this](bool /*was_sent*/) {
                   std::unique_lock writing(mutex_);
                   is_busy_ = false;
                   writing.unlock();
                   update();
                 }));
  } else if (resources_.exiting.stop_requested()) {
    is_busy_ = true;
    stream.Finish({grpc::UNAVAILABLE, "the server is shutting down"}, last_step());
  }
}

}  // namespace sortwire::server
