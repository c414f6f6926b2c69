#include "server/rpc/services.h"

#include "server/rpc/buffer_calls.h"
#include "server/rpc/health.h"
#include "server/rpc/job_call.h"
#include "server/rpc/lease_call.h"
#include "server/rpc/stream_call.h"

namespace sortwire::server {
namespace {

void describe(const Resources& resources, v1::GetServerInfoResponse& info) {
  info.set_version(SORTWIRE_VERSION);
  for (const DeviceStatus& status : resources.pool.statuses()) {
    v1::DeviceInfo& device = *info.add_devices();
    device.set_name(status.name);
    device.set_description(status.description);
    device.set_memory_bytes(status.memory_bytes);
    device.set_memory_in_use_bytes(status.memory_in_use_bytes);
    device.set_allocations(status.allocations);
  }
  const Admission& admission = resources.admission;
  info.set_host_memory_bytes(admission.budget());
  info.set_host_memory_in_use_bytes(admission.bytes_in_use());
  info.set_max_job_bytes(admission.large_job_budget());
  info.set_max_message_bytes(wire::kMaxMessageBytes);
  info.set_buffer_memory_bytes(admission.buffer_budget());
  info.set_buffer_memory_in_use_bytes(admission.buffer_bytes_in_use());
  info.set_shared_socket(resources.shared_socket);
}

class InfoCall final : public UnaryCall<v1::GetServerInfoRequest, v1::GetServerInfoResponse> {
 public:
  using UnaryCall::UnaryCall;

 private:
  void start() override {
    finish(error_of([&] { describe(resources_, response_); }));
  }
};

}  // namespace

void Services::serve(Resources& resources, EventLoop& loop) {
  // This many of each method's calls can start at the same moment. Others wait inside gRPC.
  for (int i = 0; i < 16; ++i) {
    Call::serve<JobCall<v1::SortRequest, v1::SortResponse>>(sort_, &Sort::RequestSort, resources, loop);
    Call::serve<JobCall<v1::ArgsortRequest, v1::ArgsortResponse>>(sort_, &Sort::RequestArgsort, resources,
                                                                  loop);
    Call::serve<JobCall<v1::TopKRequest, v1::TopKResponse>>(sort_, &Sort::RequestTopK, resources, loop);
    Call::serve<StreamCall>(sort_, &Sort::RequestStreamSort, resources, loop);
    Call::serve<LeaseCall>(sort_, &Sort::RequestOpenBuffer, resources, loop);
    Call::serve<WriteBufferCall>(sort_, &Sort::RequestWriteBuffer, resources, loop);
    Call::serve<ReadBufferCall>(sort_, &Sort::RequestReadBuffer, resources, loop);
    Call::serve<InfoCall>(sort_, &Sort::RequestGetServerInfo, resources, loop);
    Call::serve<HealthCheckCall>(health_, &Health::RequestCheck, resources, loop);
    Call::serve<HealthWatchCall>(health_, &Health::RequestWatch, resources, loop);
  }
}

}  // namespace sortwire::server
