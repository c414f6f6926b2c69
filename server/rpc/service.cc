#include "server/rpc/service.h"

#include "server/rpc/buffer_calls.h"
#include "server/rpc/lease_call.h"
#include "server/rpc/stream_call.h"
#include "server/rpc/unary_call.h"
#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::server {
namespace {

using Context = grpc::CallbackServerContext;
using Api = v1::SortService;
using WithMessages = Api::WithCallbackMethod_Sort<Api::WithCallbackMethod_Argsort<Api::WithCallbackMethod_TopK<
    Api::WithCallbackMethod_OpenBuffer<Api::WithCallbackMethod_GetServerInfo<Api::Service>>>>>;
// The calls that carry bulk take their messages unparsed: see proto/payload.h.
using Methods = Api::WithRawCallbackMethod_StreamSort<
    Api::WithRawCallbackMethod_WriteBuffer<Api::WithRawCallbackMethod_ReadBuffer<WithMessages>>>;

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

class Service final : public Methods {
 public:
  explicit Service(Resources& resources) : resources_(resources) {}

  grpc::ServerUnaryReactor* Sort(Context* /*context*/, const v1::SortRequest* request,
                                 v1::SortResponse* response) override {
    return new UnaryCall(resources_, *request, *response);
  }

  grpc::ServerUnaryReactor* Argsort(Context* /*context*/, const v1::ArgsortRequest* request,
                                    v1::ArgsortResponse* response) override {
    return new UnaryCall(resources_, *request, *response);
  }

  grpc::ServerUnaryReactor* TopK(Context* /*context*/, const v1::TopKRequest* request,
                                 v1::TopKResponse* response) override {
    return new UnaryCall(resources_, *request, *response);
  }

  StreamCall* StreamSort(Context* /*context*/) override { return StreamCall::start(resources_); }

  LeaseCall* OpenBuffer(Context* /*context*/) override { return new LeaseCall(resources_); }

  WriteBufferCall* WriteBuffer(Context* /*context*/, grpc::ByteBuffer* response) override {
    return new WriteBufferCall(resources_.buffers, *response);
  }

  ReadBufferCall* ReadBuffer(Context* /*context*/, const grpc::ByteBuffer* request) override {
    return new ReadBufferCall(resources_.buffers, *request);
  }

  grpc::ServerUnaryReactor* GetServerInfo(Context* context, const v1::GetServerInfoRequest* /*request*/,
                                          v1::GetServerInfoResponse* info) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(final_status(error_of([&] { describe(resources_, *info); })));
    return reactor;
  }

 private:
  Resources& resources_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_service(Resources& resources) { return std::make_unique<Service>(resources); }

}  // namespace sortwire::server
