#include "server/rpc/methods.h"

#include <algorithm>
#include <array>

#include "server/rpc/buffer_calls.h"
#include "server/rpc/health.h"
#include "server/rpc/job_call.h"
#include "server/rpc/lease_call.h"
#include "server/rpc/reflection.h"
#include "server/rpc/stream_call.h"

namespace sortwire::server {
namespace {

v1::GetServerInfoResponse describe(const Resources& resources) {
  v1::GetServerInfoResponse info;
  info.set_version(SORTWIRE_VERSION);
  for (const DeviceStatus& status : resources.pool.statuses()) {
    v1::DeviceInfo& device = *info.add_devices();
    device.set_name(status.name);
    device.set_description(status.description);
    device.set_memory_bytes(status.memory_bytes);
    device.set_memory_in_use_bytes(status.memory_in_use_bytes);
    device.set_allocations(status.allocations);
    device.set_cache_bytes(status.cache_bytes);
  }
  const Admission& admission = resources.admission;
  info.set_host_memory_bytes(admission.limits().memory);
  info.set_host_memory_in_use_bytes(admission.bytes_in_use());
  info.set_max_job_memory_bytes(admission.limits().job_memory);
  info.set_max_message_bytes(wire::kMaxMessageBytes);
  info.set_buffer_memory_bytes(admission.limits().buffer_memory);
  info.set_buffer_memory_in_use_bytes(admission.buffer_bytes_in_use());
  info.set_shared_socket(resources.settings.shared_socket);
  info.set_max_columns(resources.settings.max_columns);
  return info;
}

class InfoCall final : public Handler {
 public:
  using Handler::Handler;

  void start() override {
    read_request<v1::GetServerInfoRequest>([this](const auto& /*request*/, auto& /*payload*/) {
      call_->reply(wire::serialize(describe(resources_)));
    });
  }
};

template <typename Type>
void start(std::shared_ptr<Call> call, Resources& resources) {
  std::make_shared<Type>(std::move(call), resources)->start();
}

using enum Load;

constexpr auto kMethods = std::to_array<Method>({
    {"/sortwire.v1.SortService/Sort", "Sort", kShortSteps, start<JobCall<v1::SortRequest>>},
    {"/sortwire.v1.SortService/Argsort", "Argsort", kShortSteps, start<JobCall<v1::ArgsortRequest>>},
    {"/sortwire.v1.SortService/TopK", "TopK", kShortSteps, start<JobCall<v1::TopKRequest>>},
    {"/sortwire.v1.SortService/Group", "Group", kShortSteps, start<JobCall<v1::GroupRequest>>},
    {"/sortwire.v1.SortService/Rank", "Rank", kShortSteps, start<JobCall<v1::RankRequest>>},
    {"/sortwire.v1.SortService/StreamSort", "StreamSort", kBulk, start<StreamCall>},
    {"/sortwire.v1.SortService/OpenBuffer", "OpenBuffer", kNone, start<LeaseCall>},
    {"/sortwire.v1.SortService/WriteBuffer", "WriteBuffer", kBulk, start<WriteBufferCall>},
    {"/sortwire.v1.SortService/ReadBuffer", "ReadBuffer", kBulk, start<ReadBufferCall>},
    {"/sortwire.v1.SortService/GetServerInfo", "GetServerInfo", kShortSteps, start<InfoCall>},
    {"/grpc.health.v1.Health/Check", "Check", kShortSteps, start<HealthCheckCall>},
    {"/grpc.health.v1.Health/List", "List", kShortSteps, start<HealthListCall>},
    {"/grpc.health.v1.Health/Watch", "Watch", kNone, start<HealthWatchCall>},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", "Reflection", kNone, start<ReflectionCall>},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", "Reflection", kNone,
     start<ReflectionCall>},
});

}  // namespace

std::span<const Method> all_methods() { return kMethods; }

const Method* find_method(std::string_view path) {
  const auto* found = std::ranges::find(kMethods, path, &Method::path);
  return found == kMethods.end() ? nullptr : found;
}

}  // namespace sortwire::server
